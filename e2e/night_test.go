//go:build moreagents

package e2e

import (
	"net/http"
	"os/exec"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// loginNight is what happens to a login while eight steps work. Its clock is the number of calls
// that the model has answered, which is 40 by the end.
type loginNight struct {
	vendor   *vendor
	typ      string
	answered int

	overloadEnds, limitEnds time.Time
	overloaded, limited     int
}

func (n *loginNight) beforeCall(*http.Request) http.Handler {
	now := time.Now()
	if now.Before(n.overloadEnds) {
		n.overloaded++
		return jsonReply(529, object{"type": "error", "error": object{"type": "overloaded_error", "message": "Overloaded"}})
	}
	if now.Before(n.limitEnds) {
		n.limited++
		return usageLimit(n.typ, n.limitEnds)
	}

	n.answered++
	switch n.answered {
	case 8:
		n.vendor.revoke()
	case 16:
		n.overloadEnds = now.Add(4 * time.Second)
	case 24:
		n.vendor.endAt(now)
	case 32:
		n.limitEnds = now.Add(4 * time.Second).Truncate(time.Second)
	}
	return nil
}

// It takes 20 seconds for each of Claude Code and Codex, so it runs with `make test-agents`.
func TestMoreAgentsNightEndsWithEveryStepFinished(t *testing.T) {
	eachLogin(t, func(t *testing.T, h *testenv.Host, typ string) {
		v := signIn(t, h, time.Now().Add(8*time.Hour))
		runInShell(t, h, typ)
		n := &loginNight{vendor: v, typ: typ}
		v.mu.Lock()
		v.model.Commands = []string{"echo 1", "echo 2", "echo 3", "echo 4"}
		v.beforeCall = n.beforeCall
		v.mu.Unlock()

		// Two processes share the login, as a server and a run by hand would.
		workflow := h.Workflow(step(typ, object{"prompt": "x", "concurrency": 4}))
		var runs []*exec.Cmd
		for range 2 {
			run := h.Command("run", workflow, "--wait", "--input", "[{}, {}, {}, {}]")
			if err := run.Start(); err != nil {
				t.Fatal(err)
			}
			runs = append(runs, run)
		}
		for _, run := range runs {
			items := h.Finish(run).Items()
			wantFields(t, items, object{"[0].output": "Done.", "[1].output": "Done.", "[2].output": "Done.", "[3].output": "Done."})
		}

		v.mu.Lock()
		if n.overloaded == 0 || n.limited == 0 {
			t.Errorf("%d calls met the overload, and %d the limit", n.overloaded, n.limited)
		}
		if v.renewals != 2 || v.refused != 0 {
			t.Errorf("%d renewals, want 2; a spent refresh token was sent %d times", v.renewals, v.refused)
		}
		// In the morning the user's own CLI must still be able to renew its login.
		v.model.Commands = nil
		v.revoke()
		v.mu.Unlock()
		runInShell(t, h, typ)
	})
}
