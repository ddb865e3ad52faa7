package e2e

import (
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// latest returns the newest execution.
func (a *realAgent) latest() object {
	var list []object
	a.Nightherd("executions", "list", "--json").WantCode(0).Decode(&list)
	return list[0]
}

func (a *realAgent) resume() *testenv.Outcome {
	return a.Nightherd("resume", a.latest()["id"].(string))
}

// killAt runs a workflow, and kills nightherd once something has happened.
func (a *realAgent) killAt(t *testing.T, workflow string, happened func() bool) {
	t.Helper()
	cmd := a.Command("run", a.Workflow(workflow))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan *testenv.Outcome, 1)
	go func() { ended <- a.Finish(cmd) }()
	testenv.Await(t, "the moment to kill nightherd", func() bool { return len(ended) > 0 || happened() })
	_ = cmd.Process.Kill() // if it has ended, its exit code shows
	(<-ended).WantCode(-1)
	wantFields(t, a.latest(), object{"status": "interrupted"})
}

// saved reports whether a conversation on disk has some text. The CLIs write with a delay.
func (a *realAgent) saved(text string) bool {
	return exec.Command("grep", "-rqaF", text, a.State+"/conversations").Run() == nil
}

func wantItsConversationContinued(t *testing.T, a *realAgent) {
	marker := "sleep 600." + strings.Map(func(r rune) rune { return '0' + r%10 }, t.Name())
	a.model.Commands = []string{"echo once >> log; echo the heron $((6 * 7))", "touch sleeping; " + marker}
	a.killAt(t, a.step(object{"prompt": "Count the birds."}), func() bool { return a.Exists("sleeping") && a.saved("the heron 42") })
	testenv.Await(t, "the agent's command to die", func() bool { return !testenv.Running(marker) })

	before := len(a.model.Requests())
	a.model.Commands = nil
	outcome := a.resume()
	wantFields(t, outcome.Item(), object{"output": "Done.", "usage.total_tokens": len(a.model.Requests()) * (scripted.InputTokens + scripted.OutputTokens)})
	wantText(t, a.lastSent(), "the heron 42", "was interrupted", "Count the birds.")
	if wantNoText(t, outcome.Stderr, "starts again"); a.Read("log") != "once\n" || len(a.model.Requests()) == before {
		t.Errorf("the log is %q", a.Read("log"))
	}
}

func TestAnAgentKilledMidTurnContinuesItsOwnConversation(t *testing.T) {
	eachAgent(t, "Done.", nil, wantItsConversationContinued)
}

func TestAConversationThatWasNeverSavedStartsAgain(t *testing.T) {
	a := &realAgent{Host: newHost(t)}
	a.Fake("claude", `case "$*" in *--resume*) echo 'No conversation found' >&2; exit 1; esac
		test -e started && { cat > prompt; `+answer("Done.")+`; exit; }
		echo '{"type":"system","session_id":"s-1"}'; echo '{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Nap"}]}}'; touch started; sleep 600`)
	a.killAt(t, step("claudeCode", object{"prompt": "Count the birds."}), func() bool {
		return a.Exists("started") && strings.Contains(a.Nightherd("logs", a.latest()["id"].(string)).Stdout, "Nap")
	})
	wantFields(t, a.resume().WantCode(0, "so it starts again").Item(), object{"output": "Done."})
	if got := a.Read("prompt"); got != "Count the birds." {
		t.Errorf("the prompt was %q", got)
	}
}

func TestABudgetHoldsAcrossARestart(t *testing.T) {
	for _, held := range []string{"execution", "step"} {
		t.Run(held, func(t *testing.T) {
			typ := map[string]string{"execution": "claudeCode", "step": "codex"}[held]
			a := newAgent(t, typ, &scripted.Model{Commands: append([]string{"true", "test -e killed || { touch killed; sleep 600; }"}, manyCommands()...), Answer: "Done."})
			a.Write(a.State+"/config.yaml", fortyCents)
			workflow := a.step(object{"model": "dear", "budget": object{"usd": "1"}})
			if held == "execution" {
				workflow = `{"name": "nightly", "settings": {"budget": {"usd": 1}}, "nodes": [` + a.step(object{"model": "dear"}) + `]}`
			}
			a.killAt(t, workflow, func() bool { return a.Exists("killed") })
			a.wantCalls(t, 2)
			a.resume().WantCode(1, "the "+held+"'s budget of $1.00 is spent ($1.20 so far)")
			a.resume().WantCode(1, "was not started")
			a.wantCalls(t, 3)
			wantFields(t, a.usage("--execution", a.latest()["id"].(string)), object{"[0].workflow": a.latest()["workflow"], "[0].calls": 3, "[0].cost_usd": 1.2})
		})
	}
}

func TestACallThatIsUnderWayAtACrashIsNotForgotten(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{})
	calls := a.intercept(func(int64) http.Handler { return http.HandlerFunc(silence) })
	a.killAt(t, a.step(nil), func() bool { return calls.Load() > 0 })
	row := a.usage()[0]
	if wantFields(t, row, object{"calls": 1, "estimated_calls": 1}); row["input_tokens"].(float64) < 1000 || row["cost_usd"].(float64) == 0 {
		t.Errorf("the estimate is %v", row)
	}
}

func TestAUsageLimitIsWaitedOutAcrossARestart(t *testing.T) {
	eachAgent(t, "Done.", []string{"echo once >> log; echo the heron $((6 * 7))"}, func(t *testing.T, a *realAgent) {
		reset := sync.OnceValue(func() time.Time { return time.Now().Add(12 * time.Second).Truncate(time.Second) })
		calls := a.intercept(func(call int64) http.Handler {
			if call > 1 && time.Now().Before(reset()) {
				return usageLimit(a.typ, reset())
			}
			return nil
		})
		a.Run(a.step(nil, "retryOnFail", true, "onError", "continueRegularOutput")).WantCode(3, "usage limit to reset")
		waiting := a.latest()
		wake, err := time.Parse(time.RFC3339, waiting["wakeAt"].(string))
		if wantFields(t, waiting, object{"status": "waiting"}); err != nil || wake.Before(reset()) || calls.Load() != 2 {
			t.Fatalf("it wakes at %v for a reset at %v, after %d calls: %v", wake, reset(), calls.Load(), err)
		}

		// A resume by hand tries once straight away.
		a.model.Commands = nil
		wantFields(t, a.Nightherd("resume", waiting["id"].(string), "--wait").Item(), object{"output": "Done.", "error_kind": nil, "usage.total_tokens": 240})
		if wantText(t, a.lastSent(), "the heron 42", "was interrupted"); calls.Load() > 4 || a.Read("log") != "once\n" {
			t.Errorf("%d calls, and the log is %q", calls.Load(), a.Read("log"))
		}
	})
}

// An agent that holds its own login is not behind the gateway, and there are only its words.
func TestAUsageLimitIsReadFromTheAgentsWords(t *testing.T) {
	reset := time.Now().UTC().Add(5 * time.Hour).Truncate(time.Hour)
	for typ, events := range map[string]string{
		"claudeCode": `{"type":"result","subtype":"success","is_error":true,"result":"You have hit your limit · resets ` + reset.Format("3pm") + ` (UTC)"}`,
		"codex":      `{"type":"turn.failed","error":{"message":"You have hit your usage limit. Try again at ` + reset.Format("Jan 2, 2006 3:04 PM") + `."}}`,
	} {
		t.Run(typ, func(t *testing.T) {
			a := &realAgent{Host: newHost(t)}
			a.Env = append(a.Env, "TZ=UTC")
			a.Fake(strings.TrimSuffix(typ, "Code"), "echo '"+events+"'; exit 1")
			a.Run(step(typ, object{"prompt": "x", "sandbox": "none"})).WantCode(3)
			wantFields(t, a.latest(), object{"status": "waiting", "wakeAt": reset})
		})
	}
}
