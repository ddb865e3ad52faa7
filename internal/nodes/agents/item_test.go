package agents

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/agent/hold"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// world stands in for the vendors and for the store of holds.
type world struct {
	hold.Store
	byHand bool
	// results has what each CLI's next turn gives. A CLI without an entry succeeds.
	results map[string]agent.Result
	// unusable names a CLI that is refused before its start.
	unusable string
	// turns has each turn so far, as the CLI's name and the first word of its prompt.
	turns []string
	holds map[string]hold.Hold
	told  map[string]bool
}

func newWorld(results map[string]agent.Result) *world {
	return &world{results: results, holds: map[string]hold.Hold{}, told: map[string]bool{}}
}

type worldRunner struct{ *world }

func (w worldRunner) Holds() (hold.Store, error) { return w.world, nil }

func (w worldRunner) Turn(_ context.Context, a *agent.Adapter, req agent.Request) (*agent.Result, error) {
	if a.Binary == w.unusable {
		return nil, agent.AccessError{Err: errors.New("its provider cannot pass the gateway")}
	}
	w.turns = append(w.turns, a.Binary+" "+strings.Fields(req.Prompt)[0])
	result := w.results[a.Binary]
	result.SessionID = "session"
	req.Started(result.SessionID)
	return &result, nil
}

func (w *world) RunsOnWorkers(context.Context, string) (bool, error) { return !w.byHand, nil }

func (w *world) Holds(context.Context) ([]hold.Hold, error) {
	return slices.Collect(maps.Values(w.holds)), nil
}

func (w *world) OpenHold(_ context.Context, h hold.Hold) error {
	if earlier, isOpen := w.holds[h.Name]; isOpen {
		h.Opened = earlier.Opened
	}
	w.holds[h.Name] = h
	return nil
}

func (w *world) JoinHold(_ context.Context, account string, _ hold.Waiter, _ string) (*hold.Hold, bool, error) {
	isNews := !w.told[account]
	w.told[account] = true
	return new(w.holds[account]), isNews, nil
}

func (w *world) LeaveHold(context.Context, string, hold.Waiter, bool) error { return nil }

func (w *world) ReleaseHold(_ context.Context, account string) error {
	delete(w.holds, account)
	return nil
}

func (w *world) wantTurns(t *testing.T, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, w.turns); diff != "" {
		t.Errorf("the turns (-want +got):\n%s", diff)
	}
}

// notes is a checkpoint in memory.
type notes struct {
	node.NoCheckpoint
	values map[string]any
}

func (n notes) Noted(key string) any { return n.values[key] }

func (n notes) Note(_ context.Context, key string, v any) error {
	n.values[key] = v
	return nil
}

// newItem returns an item of a new execution. Each agent has a key of its own, and the first is the step's.
func (w *world) newItem(adapters ...*agent.Adapter) *itemRun {
	call := &node.Call{
		Node:       &workflow.Node{},
		Workflow:   &workflow.Workflow{},
		Checkpoint: notes{values: map[string]any{}},
		Redactor:   &secret.Redactor{},
		Report:     func(node.Event) {},
	}
	r := &itemRun{runner: worldRunner{w}, call: call, maxWait: time.Hour}
	for _, a := range adapters {
		key := &agent.Key{Secret: "old", Type: a.Credentials("")[0]}
		r.candidates = append(r.candidates, candidate{a, agent.Request{Prompt: "Task", Key: key}})
	}
	return r
}

// runOnce returns the pause, or else the result.
func runOnce(t *testing.T, r *itemRun) (*node.Pause, *agent.Result) {
	t.Helper()
	_, result, err := r.run(t.Context(), "dir")
	pause, paused := errors.AsType[*node.Pause](err)
	if err != nil && !paused {
		t.Fatal(err)
	}
	return pause, result
}

func refused(kind agent.ErrorKind) agent.Result {
	return agent.Result{Kind: kind, Problem: "It was\nrefused", AccountRefused: true}
}

func limited(wait time.Duration) agent.Result {
	return agent.Result{Kind: agent.KindRateLimit, Limit: agent.Limit{Reset: time.Now().Add(wait), Lasting: true}}
}

func TestOneRefusalHoldsLaterItemsAndIsNewsOnce(t *testing.T) {
	w := newWorld(map[string]agent.Result{"claude": refused(agent.KindAuth)})
	first, second := w.newItem(agent.Claude(), agent.Codex()), w.newItem(agent.Claude(), agent.Codex())
	for i, item := range []*itemRun{first, second, first} {
		pause, _ := runOnce(t, item)
		if pause == nil || pause.Reason != node.WaitForAccount || !strings.HasSuffix(pause.Detail, "It was refused") {
			t.Fatalf("run %d gave %+v", i, pause)
		}
		if (pause.Alert != "") != (i == 0) {
			t.Errorf("run %d has the alert %q", i, pause.Alert)
		}
	}
	// The second item has not tried, the first has probed, and a refused login is no reason to fall back.
	w.wantTurns(t, "claude Task", "claude Your")

	w.results = nil
	if pause, _ := runOnce(t, second); pause != nil || len(w.holds) != 0 {
		t.Errorf("a probe that succeeded gave %+v, and left %v", pause, w.holds)
	}
}

func TestAHoldLeavesOtherKeysAndFallbacksAlone(t *testing.T) {
	w := newWorld(map[string]agent.Result{"claude": refused(agent.KindCredit)})
	_, _ = runOnce(t, w.newItem(agent.Claude()))
	if pause, _ := runOnce(t, w.newItem(agent.Claude(), agent.Codex())); pause != nil || len(w.holds) != 1 {
		t.Errorf("with a fallback it gave %+v, and left %v", pause, w.holds)
	}
	renewed := w.newItem(agent.Claude())
	renewed.candidates[0].request.Key.Secret = "new"
	_, _ = runOnce(t, renewed)
	w.wantTurns(t, "claude Task", "codex Task", "claude Task")
}

func TestASpareAgentThatCannotStartIsPassedOver(t *testing.T) {
	w := newWorld(map[string]agent.Result{"claude": limited(time.Minute), "cn": {Kind: agent.KindVersionMismatch}})
	w.unusable = "codex"
	pause, _ := runOnce(t, w.newItem(agent.Claude(), agent.Codex(), agent.Continue()))
	if pause == nil || pause.Reason != node.WaitForUsageLimit {
		t.Errorf("got %+v, want a pause for the first agent's limit", pause)
	}
	if _, _, err := w.newItem(agent.Codex(), agent.Claude()).run(t.Context(), "dir"); err == nil {
		t.Error("the step's own agent was passed over")
	}
	w.wantTurns(t, "claude Task", "cn Task")
}

func TestWhatCannotWaitFailsWithItsRefusal(t *testing.T) {
	for name, change := range map[string]func(*world, *itemRun){
		"a run by hand":           func(w *world, _ *itemRun) { w.byHand = true },
		"no time to wait":         func(_ *world, r *itemRun) { r.maxWait = 0 },
		"a model not in the plan": func(w *world, _ *itemRun) { w.results["claude"] = agent.Result{Kind: agent.KindCredit} },
	} {
		w := newWorld(map[string]agent.Result{"claude": refused(agent.KindCredit)})
		item := w.newItem(agent.Claude())
		change(w, item)
		if pause, result := runOnce(t, item); pause != nil || result.Kind != agent.KindCredit || len(w.holds) != 0 {
			t.Errorf("%s gave %+v and %+v", name, pause, result)
		}
	}
}

func TestTheTaskIsRepeatedOnlyOnceInAConversationThatKeepsIt(t *testing.T) {
	w := newWorld(map[string]agent.Result{"claude": limited(time.Minute), "cn": limited(time.Minute)})
	for _, a := range []*agent.Adapter{agent.Claude(), agent.Continue()} {
		item := w.newItem(a)
		for range 3 {
			_, _ = runOnce(t, item)
		}
	}
	w.wantTurns(t, "claude Task", "claude Your", "claude Go", "cn Task", "cn Your", "cn Your")
}

func TestAnItemWakesWithTheAgentWhoseLimitEndsFirst(t *testing.T) {
	w := newWorld(map[string]agent.Result{"claude": limited(30 * time.Minute), "codex": limited(10 * time.Minute)})
	item := w.newItem(agent.Claude(), agent.Codex())
	pause, _ := runOnce(t, item)
	if pause == nil || pause.Reason != node.WaitForUsageLimit || !pause.Until.Equal(w.results["codex"].Limit.Reset) {
		t.Fatalf("got %+v", pause)
	}
	w.results = nil
	_, _ = runOnce(t, item)
	w.wantTurns(t, "claude Task", "codex Task", "codex Your")
}

func TestALimitIsTriedAgainWhenItEndsButNotInATightLoop(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	for _, c := range []struct {
		limit  agent.Limit
		pauses int
		want   time.Time
	}{
		{agent.Limit{}, 0, time.Time{}},
		{agent.Limit{Lasting: true}, 0, now.Add(limitPoll)},
		{agent.Limit{Reset: now.Add(time.Hour)}, 50, now.Add(time.Hour)},
		{agent.Limit{Reset: now.Add(-time.Hour)}, 2, now.Add(16 * time.Second)},
		{agent.Limit{Reset: now.Add(-time.Hour)}, 50, now.Add(limitPoll)},
	} {
		if got := nextTry(c.limit, c.pauses, now); !got.Equal(c.want) {
			t.Errorf("%+v after %d pauses: got %v, want %v", c.limit, c.pauses, got, c.want)
		}
	}
}
