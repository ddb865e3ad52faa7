package journal_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/executiontest"
	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// segment stands in for the worker.
type segment struct {
	refusal   error
	abandoned atomic.Bool
}

func (s *segment) Admit(*engine.Step) error          { return s.refusal }
func (*segment) Proceed() error                      { return nil }
func (s *segment) Abandon(error)                     { s.abandoned.Store(true) }
func (s *segment) Abandoned() bool                   { return s.abandoned.Load() }
func (*segment) Asked(store.Row, execution.Approval) {}
func (*segment) AwaitRoom() bool                     { return false }
func (*segment) Committed(*node.Response)            {}

// recording is one execution, whose id is "e".
type recording struct {
	*executiontest.Machine
	t     *testing.T
	lease *store.Lease
	// refusal, if set, is what the worker answers when it is asked to admit a step.
	refusal error
}

func newRecording(t *testing.T, yaml string) *recording {
	m := executiontest.NewMachine(t, 0)
	return &recording{Machine: m, t: t, lease: m.NewLease("e", execution.FromCommandLine, m.Load(yaml))}
}

// runSegment runs the workflow under the lease, and stores how that ended.
func (r *recording) runSegment(input ...value.Item) (engine.Result, error) {
	ctx := r.t.Context()
	plan, options, err := r.Definitions.Prepare(ctx, r.lease.StoredDefinition(), r.lease.StartNode)
	if err != nil {
		r.t.Fatal(err)
	}
	options.Redactor = options.Redactor.Child()
	j := executiontest.Must(journal.Open(ctx, journal.Options{
		Store:    r.Store,
		Lease:    r.lease,
		Segment:  &segment{refusal: r.refusal},
		Dir:      r.Dir.Execution("e"),
		Redactor: options.Redactor,
		Input:    input,
	}))
	options.Journal = j
	options.States = j
	options.Observe = j.Observe
	options.Input = j.History().Input
	result := plan.Run(ctx, options)
	change := store.Change{Status: execution.Status(result.Status), Detail: result.Error}
	if result.Status == engine.Paused {
		change.Status = execution.Waiting
	}
	_, err = j.End(ctx, change)
	return result, err
}

func (r *recording) wantSegment(want engine.Status, input ...value.Item) {
	r.t.Helper()
	if result, err := r.runSegment(input...); result.Status != want || err != nil {
		r.t.Fatalf("got %s (%s) and %v, want %s", result.Status, result.Error, err, want)
	}
}

// claim takes the lease, as another process would. Whoever had it can record nothing more.
func (r *recording) claim() (lease *store.Lease) {
	ctx := r.t.Context()
	err := r.Store.Write(ctx, func(tx store.Tx) (err error) {
		lease, err = tx.Claim(ctx, executiontest.Must(tx.LockRow(ctx, "e")), "next", "")
		return err
	})
	return executiontest.Must(lease, err)
}

func TestAStepWithSideEffectsIsStoredAsInDoubtBeforeItBegins(t *testing.T) {
	r := newRecording(t, `nodes:
  - {name: Once, type: effect}
  - {name: Repeatable, type: effect, retryOnFail: true, maxTries: 2}`)
	stored := map[string]store.Row{}
	for _, name := range []string{"Once", "Repeatable"} {
		r.On(name, func(context.Context, *node.Call) error {
			stored[name] = r.Row("e")
			return nil
		})
	}
	r.wantSegment(engine.Success)
	for name, wantDoubt := range map[string]bool{"Once": true, "Repeatable": false} {
		if row := stored[name]; row.Step != name || row.InDoubt != wantDoubt {
			t.Errorf("while %s ran, the stored step was %q and the doubt %t", name, row.Step, row.InDoubt)
		}
	}
}

func TestAStepThatOnlyComputesIsNeverInDoubt(t *testing.T) {
	r := newRecording(t, `nodes: [{name: A, type: compute}]`)
	r.On("A", func(ctx context.Context, call *node.Call) error {
		executiontest.Check(call.Checkpoint.Note(ctx, "to force", "a commit"))
		if row := r.Row("e"); row.Step != "A" || row.InDoubt {
			t.Errorf("the stored step is %q and the doubt %t", row.Step, row.InDoubt)
		}
		return nil
	})
	r.wantSegment(engine.Success)
}

func TestNoStepBeginsOnceTheLeaseIsLost(t *testing.T) {
	r := newRecording(t, `nodes: [{name: A, type: effect}, {name: B, type: effect}]`)
	var next *store.Lease
	r.On("A", func(context.Context, *node.Call) error {
		next = r.claim()
		return nil
	})
	if _, err := r.runSegment(); !errors.Is(err, store.ErrLeaseLost) {
		t.Errorf("got %v, want a lost lease", err)
	}
	r.WantRuns(map[string]int{"A": 1, "B": 0})

	// The result of A was never stored, so the next holder starts it again.
	r.lease = next
	r.On("A", nil)
	r.wantSegment(engine.Success)
	if steps := executiontest.Must(journal.Read(t.Context(), r.Store, "e")).Steps().Steps; steps[0].Attempt != 2 || steps[1].Attempt != 1 {
		t.Errorf("the attempts are %d and %d, want 2 and 1", steps[0].Attempt, steps[1].Attempt)
	}
}

func TestACrashUsesUpATryEvenIfTheStepThenMovesToAnotherWorker(t *testing.T) {
	r := newRecording(t, `nodes: [{name: A, type: effect, retryOnFail: true, maxTries: 2}]`)
	var inDoubt []bool
	var next *store.Lease
	r.On("A", func(context.Context, *node.Call) error {
		inDoubt = append(inDoubt, r.Row("e").InDoubt)
		if len(inDoubt) == 1 {
			return &node.Pause{Reason: node.WaitForUsageLimit} // A wait is no crash, and uses up nothing.
		}
		next = r.claim()
		return nil
	})
	r.wantSegment(engine.Paused)
	for range 2 {
		r.lease = r.claim()
		r.refusal = nil
		if _, err := r.runSegment(); !errors.Is(err, store.ErrLeaseLost) {
			t.Fatalf("got %v, want a lost lease", err)
		}
		r.lease = next
		r.refusal = &node.Pause{Reason: node.WaitForWorker}
		r.wantSegment(engine.Paused)
	}
	if want := []bool{false, false, true}; !slices.Equal(inDoubt, want) {
		t.Errorf("the attempts were in doubt as %v, want %v", inDoubt, want)
	}
}

func TestNotesAndFinishedItemsOutlastAPauseAndAFailure(t *testing.T) {
	r := newRecording(t, `nodes: [{name: A, type: effect}]`)
	r.On("A", func(ctx context.Context, call *node.Call) error {
		c := call.Checkpoint
		if call.Attempt == 1 {
			executiontest.Check(c.Note(ctx, "conversation", "c1"))
			executiontest.Check(c.Finish(ctx, 0, []value.Item{{JSON: value.NewObject("paid", true)}}))
			return &node.Pause{}
		}
		items, done := c.Done(0)
		if _, otherDone := c.Done(1); !done || otherDone || items[0].JSON.Get("paid") != true || c.Noted("conversation") != "c1" {
			t.Errorf("attempt %d has the items %v and the note %v", call.Attempt, items, c.Noted("conversation"))
		}
		if call.Attempt == 2 {
			return errors.New("no")
		}
		return nil
	})
	for _, want := range []engine.Status{engine.Paused, engine.Error, engine.Success} {
		r.wantSegment(want)
		r.lease = r.claim()
	}
}

func TestResumingTakesBackAFailureDownToTheSubWorkflowsStep(t *testing.T) {
	r := newRecording(t, `nodes:
  - {name: Before, type: effect}
  - name: Call
    type: executeWorkflow
    parameters:
      source: parameter
      workflowJson: |
        {"nodes": [
          {"name": "In", "type": "executeWorkflowTrigger", "parameters": {"inputSource": "passthrough"}},
          {"name": "Fine", "type": "effect"},
          {"name": "Flaky", "type": "effect"}
        ]}`)
	r.On("Flaky", func(context.Context, *node.Call) error { return errors.New("no") })
	r.wantSegment(engine.Error)
	r.On("Flaky", nil)
	r.lease = r.claim()
	r.wantSegment(engine.Success)
	r.WantRuns(map[string]int{"Before": 1, "Fine": 1, "Flaky": 2})
	if steps := executiontest.Must(journal.Read(t.Context(), r.Store, "e")).Steps().Steps; len(steps) != 2 || steps[1].Error != "" {
		t.Errorf("the history has %d steps of its own, and the last has the error %q", len(steps), steps[len(steps)-1].Error)
	}
}

func TestPeopleReadASecretMaskedAndAResumedStepExactly(t *testing.T) {
	r := newRecording(t, `nodes: [{name: A, type: compute}]`)
	const token = "a-stored-token-0123"
	r.Loader.Engine.Redactor.Add(token)
	r.wantSegment(engine.Success, value.Item{JSON: value.NewObject("token", token)})

	masked := executiontest.Must(journal.Read(t.Context(), r.Store, "e")).Result()[0].JSON.Get("token")
	exact := executiontest.Must(journal.ReadExact(t.Context(), r.Store, "e")).Result()[0].JSON.Get("token")
	if masked != "[redacted]" || exact != token {
		t.Errorf("got %v masked and %v exactly", masked, exact)
	}
	executiontest.Check(r.Store.Entries(t.Context(), "e", func(entries string) error {
		if strings.Contains(entries, token) {
			t.Errorf("the token is stored in the clear: %s", entries)
		}
		return nil
	}))
}

func TestAnEntryOfAnUnknownKindIsRefused(t *testing.T) {
	r := newRecording(t, `nodes: [{name: A, type: compute}]`)
	executiontest.Check(r.Store.Commit(t.Context(), r.lease, store.Change{Status: execution.Waiting, Entries: `{"novel":1}` + "\n"}))
	if _, err := journal.Read(t.Context(), r.Store, "e"); err == nil || !strings.Contains(err.Error(), `unknown kind "novel"`) {
		t.Errorf("got %v", err)
	}
}
