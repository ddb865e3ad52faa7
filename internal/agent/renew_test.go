package agent

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
)

// accessWithRenewal returns access to a Claude login whose token is "old". The script stands
// in for the CLI, to force the ways in which a renewal can end.
func accessWithRenewal(t *testing.T, script string) (x *access, home string) {
	home = useHome(t, map[string]string{
		".claude/.credentials.json": `{"claudeAiOauth": {"accessToken": "old", "refreshToken": "refresh"}}`,
		"bin/claude":                "#!/bin/sh\necho >> ~/runs\n" + script,
	})
	t.Setenv("PATH", home+"/bin:/usr/bin:/bin")
	if err := os.Chmod(home+"/bin/claude", 0o700); err != nil {
		t.Fatal(err)
	}
	x, err := newAccessRunner(t).chooseAccess(t.Context(), Claude(), &Request{Level: sandbox.Standard})
	if err != nil {
		t.Fatal(err)
	}
	return x, home
}

func TestManyRefusedCallsRenewALoginOnce(t *testing.T) {
	x, home := accessWithRenewal(t, "sed -i s/old/new/ ~/.claude/.credentials.json")
	var calls sync.WaitGroup
	for range 16 {
		calls.Go(func() {
			renewErr := x.renew(t.Context(), bearer("old"))
			header, err := x.authorize(t.Context())
			if renewErr != nil || err != nil || header.Get("Authorization") != "Bearer new" {
				t.Errorf("got %v, with the errors %v and %v", header, renewErr, err)
			}
		})
	}
	calls.Wait()
	if runs, _ := os.ReadFile(filepath.Join(home, "runs")); len(runs) != 1 {
		t.Errorf("the CLI ran %d times", len(runs))
	}
}

func TestARenewalThatWaitingCannotMendIsNoOutage(t *testing.T) {
	for script, want := range map[string]string{
		"echo {} > ~/.claude/.credentials.json":   "has expired",
		"echo The session could not be refreshed": "the vendor has refused its refresh token",
		"echo unknown option >&2; exit 1":         "unknown option",
	} {
		t.Run(want, func(t *testing.T) {
			x, _ := accessWithRenewal(t, script)
			err := x.renew(t.Context(), bearer("old"))
			if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, egress.ErrSignInUnavailable) {
				t.Errorf("got %v", err)
			}
		})
	}
}
