package agent

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestATurnFollowsItsBackgroundCommands(t *testing.T) {
	const (
		started = `{"type": "system", "subtype": "background_tasks_changed", "tasks": [{"description": "Run the tests"}]}`
		ended   = `{"type": "system", "subtype": "background_tasks_changed", "tasks": []}`
	)
	state := &turn{}
	for i, step := range []struct {
		event string
		want  phase
	}{
		{`{"type": "result", "num_turns": 0, "origin": {"kind": "task-notification"}}`, phaseWorking},
		{started, phaseWorking},
		{`{"type": "result", "result": "Wait.", "total_cost_usd": 2, "usage": {"input_tokens": 200}, "structured_output": 1}`,
			phaseWaiting},
		{`{"type": "assistant", "parent_tool_use_id": "a-subagent"}`, phaseWaiting},
		{ended, phaseFinished},
		{`{"type": "system", "subtype": "init"}`, phaseWorking},
		{`{"type": "result", "result": "They pass.", "total_cost_usd": 3, "usage": {"input_tokens": 100}}`, phaseFinished},
		{`{"type": "system", "subtype": "init"}`, phaseWorking},
		{`{"type": "result", "num_turns": 0, "origin": {"kind": "task-notification"}}`, phaseFinished},
	} {
		event, err := value.AsObject(step.event)
		if err != nil {
			t.Fatal(err)
		}
		claudeEvent(event, state)
		if got := state.phase(); got != step.want {
			t.Fatalf("after event %d the phase is %d, want %d", i, got, step.want)
		}
	}
	if state.failed || state.text != "They pass." || state.structured == nil || state.usage.Input != 300 || *state.cost != 3 {
		t.Errorf("the turn ended as %+v, with usage %+v and cost %v", state, state.usage, *state.cost)
	}
}

func TestAFailedTurnDoesNotWaitForItsBackgroundCommands(t *testing.T) {
	state := &turn{final: true, failed: true, background: []string{"Serve"}}
	if got := state.phase(); got != phaseFinished {
		t.Errorf("the phase is %d", got)
	}
}

func TestTimeIsKeptBackForTheClosingTurn(t *testing.T) {
	for left, want := range map[time.Duration]time.Duration{time.Minute: 45 * time.Second, time.Hour: 58 * time.Minute} {
		if got := backgroundWait(left); got != want {
			t.Errorf("with %v left it waits %v, want %v", left, got, want)
		}
	}
}

func TestWaitingForABackgroundCommandIsNotAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &watcher{request: &Request{IdleTimeout: time.Minute}, traffic: &traffic{}, stop: func() {}}
		w.turn = &turn{final: true, background: []string{"Run the tests"}}
		w.followPhase()
		started := time.Now()
		time.AfterFunc(time.Hour+time.Second, func() {
			w.turn.final = false
			w.followPhase()
		})
		if stalled := w.guard(t.Context()); !stalled || time.Since(started) < time.Hour {
			t.Errorf("stalled = %v after %v, want a stall only after the wait", stalled, time.Since(started))
		}
	})
}
