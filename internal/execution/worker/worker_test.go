package worker_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/executiontest"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

const twoEffects = `nodes: [{name: A, type: effect}, {name: B, type: effect}]`

type machine struct {
	*executiontest.Machine
	t *testing.T
}

func newMachine(t *testing.T, leaseTime time.Duration) machine {
	return machine{executiontest.NewMachine(t, leaseTime), t}
}

// newWorker returns a worker that stands for a process of its own.
func (m machine) newWorker() *worker.Worker {
	w := worker.New(worker.Options{
		Store: m.Store, Dir: m.Dir, Prepare: m.NewArchive().Prepare, Memory: m.Loader.Engine.Memory, SweepEvery: 10 * time.Millisecond,
	})
	m.t.Cleanup(w.Close)
	return w
}

// server is a worker that is serving. Its drain may be called before the test ends.
type server struct {
	*worker.Worker
	drain func(context.Context)
}

func (m machine) serve(c worker.ServeConfig) server {
	c.Slots = 2
	c.Backlog = max(c.Backlog, 2)
	c.Log = slog.New(slog.DiscardHandler)
	c.Prune = func(context.Context) error { return nil }
	w := m.newWorker()
	if err := w.Serve(m.t.Context(), c); err != nil {
		m.t.Fatal(err)
	}
	var once sync.Once
	drain := func(ctx context.Context) { once.Do(func() { w.Drain(ctx) }) }
	m.t.Cleanup(func() { drain(m.t.Context()) })
	return server{w, drain}
}

func (m machine) submit(s server, id, yaml string) error {
	_, err := s.Submit(m.t.Context(), worker.Submission{Lease: m.NewLease(id, execution.FromAPI, m.Load(yaml))})
	return err
}

func (m machine) mustSubmit(s server, id, yaml string) {
	m.t.Helper()
	if err := m.submit(s, id, yaml); err != nil {
		m.t.Fatal(err)
	}
}

func (m machine) run(w *worker.Worker, id, yaml string) (execution.Outcome, error) {
	return w.Run(m.t.Context(), m.NewLease(id, execution.FromCommandLine, m.Load(yaml)), worker.LocalOptions{})
}

func TestResumingAFailureRepeatsOnlyTheFailedStep(t *testing.T) {
	m := newMachine(t, 0)
	cause := errors.New("out of luck")
	m.On("B", func(context.Context, *node.Call) error { return cause })
	failed := executiontest.Must(m.run(m.newWorker(), "e", twoEffects))
	if failed.Status != execution.Error || failed.Step != "B" || !errors.Is(failed.Cause, cause) {
		t.Fatalf("got %+v", failed)
	}

	m.On("B", nil)
	resumed := executiontest.Must(m.newWorker().Resume(t.Context(), failed.Execution, worker.LocalOptions{}))
	if resumed.Status != execution.Success || len(resumed.Items) != 1 {
		t.Errorf("got %+v", resumed)
	}
	m.WantRuns(map[string]int{"A": 1, "B": 2})
}

func TestAnExecutionThatHasMovedOnIsNotResumedAgain(t *testing.T) {
	m := newMachine(t, 0)
	w := m.newWorker()
	m.On("B", func(context.Context, *node.Call) error { return errors.New("no") })
	failed := executiontest.Must(m.run(w, "e", twoEffects))
	executiontest.Must(w.Resume(t.Context(), failed.Execution, worker.LocalOptions{}))
	if _, err := w.Resume(t.Context(), failed.Execution, worker.LocalOptions{}); !errors.Is(err, execution.ErrConflict) {
		t.Errorf("got %v, want a conflict", err)
	}
	m.WantRuns(map[string]int{"B": 2})
}

func TestAnotherProcessCanCancelARunningStep(t *testing.T) {
	m := newMachine(t, 0)
	m.Block("A")
	m.mustSubmit(m.serve(worker.ServeConfig{}), "e", twoEffects)
	m.AwaitRuns("A", 1)
	executiontest.Must(m.newWorker().Cancel(t.Context(), "e"))
	m.AwaitStatus("e", execution.Cancelled)
	m.WantRuns(map[string]int{"B": 0})
}

func TestAConcurrencyLimitHoldsExecutionsBackUpToTheBacklog(t *testing.T) {
	m := newMachine(t, 0)
	const limited = "settings: {concurrency: {limit: 1}}\n" + twoEffects
	release := m.Block("A")
	s := m.serve(worker.ServeConfig{Backlog: 2})
	m.mustSubmit(s, "e1", limited)
	m.AwaitRuns("A", 1)
	m.mustSubmit(s, "e2", limited)
	m.mustSubmit(s, "e3", limited)
	if err := m.submit(s, "e4", limited); !errors.Is(err, execution.ErrBacklog) {
		t.Errorf("got %v, want a full backlog", err)
	}
	if second := m.Row("e2"); second.Status != execution.Queued || second.Job != 0 {
		t.Errorf("the second execution is %s with the job %d, want it queued with none", second.Status, second.Job)
	}
	release()
	m.AwaitStatus("e3", execution.Success)
	m.WantRuns(map[string]int{"A": 3, "B": 3})
}

func TestAStepWaitsForAWorkerWithItsLabel(t *testing.T) {
	m := newMachine(t, 0)
	plain := m.serve(worker.ServeConfig{Name: "plain"})
	m.mustSubmit(plain, "e", `nodes: [{name: A, type: effect}, {name: B, type: effect, runsOn: [gpu]}]`)
	if row := m.AwaitStatus("e", execution.Queued); !slices.Equal(row.Needs, []string{"gpu"}) || row.WaitingFor != "" {
		t.Errorf("it needs %v and waits for %q", row.Needs, row.WaitingFor)
	}
	m.serve(worker.ServeConfig{Name: "strong", Labels: []string{"gpu"}})
	if row := m.AwaitStatus("e", execution.Success); row.Worker != "strong" {
		t.Errorf("it ended on %q", row.Worker)
	}
	m.WantRuns(map[string]int{"A": 1, "B": 1})
}

func TestADrainFinishesTheRunningStepAndHandsOverTheRest(t *testing.T) {
	m := newMachine(t, 0)
	release := m.Block("A")
	s := m.serve(worker.ServeConfig{})
	m.mustSubmit(s, "e", twoEffects)
	m.AwaitRuns("A", 1)
	var draining sync.WaitGroup
	draining.Go(func() { s.drain(t.Context()) })
	testenv.Await(t, "the drain", func() bool {
		_, free, err := s.Reserve(t.Context(), nil)
		if err == nil {
			free()
		}
		return err != nil
	})
	release()
	draining.Wait()
	m.AwaitStatus("e", execution.Queued)
	m.WantRuns(map[string]int{"A": 1, "B": 0})

	m.serve(worker.ServeConfig{})
	m.AwaitStatus("e", execution.Success)
	m.WantRuns(map[string]int{"A": 1, "B": 1})
}

func TestADrainThatRunsOutOfTimeInterruptsTheStepAndEndsReservations(t *testing.T) {
	m := newMachine(t, 0)
	m.Block("A")
	s := m.serve(worker.ServeConfig{})
	m.mustSubmit(s, "e", twoEffects)
	m.AwaitRuns("A", 1)
	reserved, free, err := s.Reserve(t.Context(), []string{"claude"})
	if err != nil {
		t.Fatal(err)
	}
	context.AfterFunc(reserved, free)

	over, cancel := context.WithCancel(t.Context())
	cancel()
	s.drain(over)
	if row := m.Row("e"); row.Status != execution.Interrupted || !strings.Contains(row.Detail, "is not known") {
		t.Errorf("got %s: %s", row.Status, row.Detail)
	}
}

func TestASweepWakesWhatIsDue(t *testing.T) {
	m := newMachine(t, 0)
	const sleeper = `nodes: [{name: Sleep, type: compute}]`
	for id, origin := range map[string]execution.Origin{"n8n": execution.FromN8N, "local": execution.FromCommandLine} {
		m.PauseOnce("Sleep", time.Now().Add(-time.Minute))
		executiontest.Must(m.newWorker().Run(t.Context(), m.NewLease(id, origin, m.Load(sleeper)), worker.LocalOptions{}))
	}
	resumed := make(chan string, 100)
	s := m.serve(worker.ServeConfig{ResumeLocal: func(id string) error {
		resumed <- id
		return nil
	}})

	m.PauseOnce("Sleep", time.Now().Add(30*time.Millisecond))
	m.mustSubmit(s, "served", sleeper)
	m.AwaitStatus("served", execution.Success)
	// The sweeps that have woken that one have seen the others too.
	if id := <-resumed; id != "local" || len(resumed) > 0 {
		t.Errorf("a process was started for %q and %d more, want one for the local execution", id, len(resumed))
	}
}

func TestAJobThatWasDroppedIsQueuedAgain(t *testing.T) {
	m := newMachine(t, 0)
	withLostJob := func(tx store.Tx, row store.Row) error { return tx.SetJob(t.Context(), row.ID, 12345) }
	lease := m.NewLease("e", execution.FromWebhook, m.Load(twoEffects))
	if err := m.Store.Commit(t.Context(), lease, store.Change{Status: execution.Queued, InTransaction: withLostJob}); err != nil {
		t.Fatal(err)
	}
	m.serve(worker.ServeConfig{})
	m.AwaitStatus("e", execution.Success)
}

func TestAFileErrorFailsAnExecutionAndIsNoOutage(t *testing.T) {
	m := newMachine(t, 0)
	archive := m.NewArchive()
	failing := func(ctx context.Context, d *store.Definition, start string) (*engine.Plan, engine.Options, error) {
		plan, options, _ := archive.Prepare(ctx, d, start)
		_, err := os.ReadFile(filepath.Join(string(m.Dir), "no such key"))
		return plan, options, err
	}
	lease := m.NewLease("e", execution.FromCommandLine, m.Load(twoEffects))
	outcome, err := m.newWorker().Run(t.Context(), lease, worker.LocalOptions{Prepare: failing})
	if err != nil || outcome.Status != execution.Error || !strings.Contains(outcome.Detail, "no such key") {
		t.Errorf("got %+v, %v", outcome, err)
	}
}

// stopListener passes on the executions that have stopped.
type stopListener chan execution.Execution

func (stopListener) Asked(context.Context, execution.Execution, execution.Approval) error { return nil }

func (l stopListener) Stopped(_ context.Context, e execution.Execution) error {
	l <- e
	return nil
}

func TestTheListenerHearsOnceOfAWaitThatIsInterrupted(t *testing.T) {
	m := newMachine(t, 0)
	m.leaveBehind("e", "", execution.FromCommandLine, store.Change{Status: execution.Waiting})
	w, heard := m.newWorker(), make(stopListener, 2)
	w.Listen(heard)
	waiting := m.Row("e").Execution
	for range 2 {
		executiontest.Check(w.Interrupt(t.Context(), waiting, "its folder is gone"))
	}
	w.Close()
	if len(heard) != 1 || (<-heard).Status != execution.Interrupted {
		t.Errorf("the listener has heard of %d executions, or of another status", len(heard))
	}
}
