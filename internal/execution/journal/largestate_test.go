package journal_test

import (
	"context"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/executiontest"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// countUp adds one to a counter in static data that is large.
func countUp(ctx context.Context, call *node.Call) error {
	before := executiontest.Must(call.Scope.State(ctx, expr.WorkflowData))
	after := before.Clone()
	after.Set("ballast", strings.Repeat("x", 20_000))
	after.Set("count", value.Int(value.Whole(before.Get("count"))+1))
	return call.Scope.SaveState(ctx, expr.WorkflowData, before, after)
}

func (r *recording) storedState() *value.Object {
	state, _, err := r.Store.State(r.t.Context(), "id:w", "global")
	return executiontest.Must(state, err)
}

func TestChangesToALargeStateAreStoredWithTheirStepsAndCountOnce(t *testing.T) {
	r := newRecording(t, "id: w\nnodes: [{name: A, type: compute}, {name: B, type: compute}, {name: C, type: compute}]")
	r.On("A", countUp)
	r.On("B", countUp)
	var next *store.Lease
	r.On("C", func(ctx context.Context, call *node.Call) error {
		executiontest.Check(countUp(ctx, call))
		executiontest.Check(call.Checkpoint.Note(ctx, "to force", "a commit"))
		if count := r.storedState().Get("count"); count != value.Int(2) {
			t.Errorf("while the third step is open, the stored count is %v", count)
		}
		next = r.claim() // It is as if the process had died here.
		return nil
	})
	if _, err := r.runSegment(); err == nil {
		t.Fatal("the first segment was stored")
	}

	r.lease = next
	r.On("C", countUp)
	r.wantSegment(engine.Success)
	if count := r.storedState().Get("count"); count != value.Int(3) {
		t.Errorf("the count is %v, want 3", count)
	}
}

func TestChangesToALargeStateKeepThoseOfOtherExecutions(t *testing.T) {
	r := newRecording(t, "id: w\nnodes: [{name: A, type: compute}, {name: B, type: compute}]")
	r.On("A", countUp)
	r.On("B", func(ctx context.Context, call *node.Call) error {
		executiontest.Check(countUp(ctx, call))
		addKey := func(state *value.Object) (*value.Object, error) {
			state.Set("theirs", true)
			return state, nil
		}
		return r.Store.Write(ctx, func(tx store.Tx) error {
			return tx.UpdateState(ctx, store.StateChange{Workflow: "id:w", Key: "global", Update: addKey})
		})
	})
	r.wantSegment(engine.Success)
	if state := r.storedState(); state.Get("count") != value.Int(2) || !state.Has("theirs") {
		t.Errorf("the count is %v, and the other's key is there: %t", state.Get("count"), state.Has("theirs"))
	}
}
