package worker_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/executiontest"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestTheNextFreeSlotGoesToTheWorkflowThatHasHadNone(t *testing.T) {
	m := newMachine(t, 0)
	started, finish := make(chan string, 100), make(chan struct{})
	m.On("Work", func(_ context.Context, call *node.Call) error {
		started <- call.Execution
		<-finish
		return nil
	})
	s := m.serve(worker.ServeConfig{Labels: []string{"gpu"}, Backlog: 100})
	defer close(finish)
	submit := func(workflow string, number int) string {
		id := fmt.Sprint(workflow, number)
		m.mustSubmit(s, id, "name: "+workflow+"\nnodes: [{name: Work, type: effect, runsOn: gpu}]")
		return id
	}
	for number := range 2 { // These take both slots.
		submit("busy", number)
		<-started
	}
	for number := 2; number < 8; number++ {
		m.AwaitStatus(submit("busy", number), execution.Queued)
	}
	for number := range 2 {
		m.AwaitStatus(submit("quiet", number), execution.Queued)
	}

	var order []string
	for range 8 {
		finish <- struct{}{}
		order = append(order, <-started)
	}
	if got, want := strings.Join(order, " "), "quiet0 busy2 quiet1 busy3 busy4 busy5 busy6 busy7"; got != want {
		t.Errorf("they started in the order %s, want %s", got, want)
	}
}

func TestAWorkflowThatFillsAllItsSlotsLeavesSomeForAnother(t *testing.T) {
	m := newMachine(t, 0)
	release := m.Block("Slow")
	s := m.serve(worker.ServeConfig{Backlog: 1000})
	defer release()
	busy := m.Load("name: busy\nnodes: [{name: Slow, type: compute}]")
	for number := range 130 {
		executiontest.Must(s.Submit(t.Context(), worker.Submission{Lease: m.NewLease(fmt.Sprint(number), execution.FromAPI, busy)}))
	}
	m.AwaitRuns("Slow", 128)
	m.mustSubmit(s, "quiet", "name: quiet\n"+twoEffects)
	m.AwaitStatus("quiet", execution.Success)
	m.WantRuns(map[string]int{"Slow": 128})
}

func TestDeathsCountAgainstAnExecutionUntilItMakesProgress(t *testing.T) {
	m := newMachine(t, time.Hour)
	m.serve(worker.ServeConfig{})
	// Each is handed over at its last node, since the worker lacks that label.
	for id, want := range map[string]int{"compute": 4, "effect": 0} {
		workflow := m.Load("nodes: [{type: " + id + "}, {name: Last, type: effect, runsOn: gpu}]")
		lease := m.NewLease(id, execution.FromAPI, workflow)
		executiontest.Check(m.Store.Commit(t.Context(), lease, store.Change{
			Status: execution.Queued,
			InTransaction: func(tx store.Tx, row store.Row) error {
				row.Takeovers = 4
				return tx.SetStatus(t.Context(), &row, execution.Queued, "")
			},
		}))
		testenv.Await(t, "the hand-over", func() bool { return len(m.Row(id).Needs) > 0 })
		if got := m.Row(id).Takeovers; got != want {
			t.Errorf("after a step of the type %s and a hand-over, %d deaths count, want %d", id, got, want)
		}
	}
}

func TestASuspectThatHasOverrunItsTurnHoldsUpNoOther(t *testing.T) {
	m := newMachine(t, time.Hour)
	release := m.Block("Slow")
	for id, name := range map[string]string{"1": "Slow", "2": "Quick", "3": "Quick"} {
		lease := m.NewLease(id, execution.FromAPI, m.Load("nodes: [{name: "+name+", type: compute}]"))
		executiontest.Check(m.Store.Commit(t.Context(), lease, store.Change{Status: execution.Waiting, WaitingFor: node.WaitForWorker}))
	}
	executiontest.Must(m.Store.DB().Exec(`UPDATE executions SET takeovers = 3`))
	m.serve(worker.ServeConfig{})
	defer release()
	m.AwaitRuns("Slow", 1)
	if isDue := executiontest.Must(m.Store.SuspectIsDue(t.Context(), store.Suspects{Takeovers: 3, Turn: time.Hour})); isDue {
		t.Error("another suspect is due during the first one's turn")
	}
	m.WantRuns(map[string]int{"Quick": 0})

	executiontest.Must(m.Store.DB().Exec(`UPDATE executions SET turn_began_at = 1 WHERE id = '1'`))
	m.AwaitStatus("3", execution.Success)
	m.WantRuns(map[string]int{"Quick": 2})
}

func TestLargeExecutionsDoNotWaitForEachOthersSideEffects(t *testing.T) {
	m := newMachine(t, 0)
	m.Loader.Engine.Memory = memory.NewPool(memory.Limits{Items: 10, Execution: memory.MinTotal, Total: memory.MinTotal}, nil)
	release := m.Block("A")
	s := m.serve(worker.ServeConfig{})
	defer release()
	input := []value.Item{{JSON: value.NewObject("text", strings.Repeat("x", 1<<20))}}
	for _, id := range []string{"first", "second"} {
		lease := m.NewLease(id, execution.FromAPI, m.Load(twoEffects))
		executiontest.Must(s.Submit(t.Context(), worker.Submission{Lease: lease, Input: input}))
	}
	m.AwaitRuns("A", 2)
}

func TestAPanicFailsOnlyItsStep(t *testing.T) {
	m := newMachine(t, 0)
	m.On("Bug", func(context.Context, *node.Call) error { panic("out of range") })
	m.On("BugInTask", func(ctx context.Context, call *node.Call) error {
		_, err := call.Work(ctx, 1, 1, func(int, node.Args) (node.Task, error) {
			return func(context.Context, string) (*value.Object, error) { panic("out of range") }, nil
		})
		return err
	})
	m.On("BadItem", func(_ context.Context, call *node.Call) error {
		call.Input[0].JSON = value.NewObject("not JSON", time.Second)
		return nil
	})
	w := m.newWorker()
	for _, name := range []string{"Bug", "BugInTask", "BadItem"} {
		outcome := executiontest.Must(m.run(w, name, "nodes: [{name: "+name+", type: effect}]"))
		if outcome.Status != execution.Error || !strings.Contains(outcome.Detail, "panic: ") || outcome.Step != name {
			t.Errorf("%s: got %+v", name, outcome)
		}
	}
	const carryOn = "nodes: [{name: Bug, type: compute, onError: continueRegularOutput}, {name: After, type: effect}]"
	executiontest.Must(m.run(w, "carry on", carryOn))
	m.WantRuns(map[string]int{"After": 1})
}

func TestAPaidResultIsKeptEvenIfItIsTooLarge(t *testing.T) {
	m := newMachine(t, 0)
	limit := func(bytes int64) {
		m.Loader.Engine.Memory = memory.NewPool(memory.Limits{Items: 10, Execution: bytes}, nil)
	}
	m.On("A", func(_ context.Context, call *node.Call) error {
		call.Input[0].JSON = value.NewObject("text", strings.Repeat("x", 100_000))
		return nil
	})
	const workflow = `
nodes: [{name: A, type: effect}, {name: B, type: effect}, {name: Failed, type: errorTrigger}, {name: Tell, type: effect}]
connections: {A: {main: [[{node: B}]]}, Failed: {main: [[{node: Tell}]]}}`
	limit(50_000)
	failed := executiontest.Must(m.run(m.newWorker(), "e", workflow))
	if failed.Status != execution.Error || !strings.Contains(failed.Detail, "memory.executionMB") {
		t.Fatalf("got %+v", failed)
	}
	m.WantRuns(map[string]int{"A": 1, "B": 0, "Tell": 1})

	limit(500_000)
	executiontest.Must(m.newWorker().Resume(t.Context(), failed.Execution, worker.LocalOptions{}))
	m.WantRuns(map[string]int{"A": 1, "B": 1})
}
