package node_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// checkpoint remembers finished items, as the journal does from one attempt to the next.
type checkpoint struct {
	node.NoCheckpoint
	finished map[int][]value.Item
}

func (c checkpoint) Done(index int) ([]value.Item, bool) {
	items, done := c.finished[index]
	return items, done
}

func (c checkpoint) Finish(_ context.Context, index int, result []value.Item) error {
	c.finished[index] = result
	return nil
}

// newCall returns a step with side effects and three input items, which is tried twice.
func newCall(onError workflow.OnError) *node.Call {
	n := &workflow.Node{Name: "N", Parameters: &value.Object{}, OnError: onError, Tries: 2}
	return &node.Call{
		Node:           n,
		Binding:        node.Bind(&node.Type{}, n, &workflow.Problems{}),
		Input:          make([]value.Item, 3),
		HasSideEffects: true,
		Checkpoint:     checkpoint{finished: map[int][]value.Item{}},
		Report:         func(node.Event) {},
	}
}

// work runs a task for each item, of which the second fails with failure. It returns the indexes of
// the tasks that it ran.
func work(t *testing.T, call *node.Call, failure error) (ran []int, _ node.Outputs, _ error) {
	outputs, err := call.Work(t.Context(), len(call.Input), 1, func(index int, _ node.Args) (node.Task, error) {
		return func(context.Context, string) (*value.Object, error) {
			ran = append(ran, index)
			if index == 1 && failure != nil {
				return nil, failure
			}
			return value.NewObject("n", value.Int(index)), nil
		}, nil
	})
	return ran, outputs, err
}

func TestWhatAFailedItemDoesToTheOthers(t *testing.T) {
	ordinary, refusal := errors.New("no"), guard.Refusef("no")
	const goesOn = `[{"n":0},{"error":"no"},{"n":2}]`
	for name, c := range map[string]struct {
		onError       workflow.OnError
		handlesErrors bool
		failure       error
		ran           []int
		want          string
	}{
		"stopping":            {workflow.Stop, false, ordinary, []int{0, 1, 1}, "item 1: no"},
		"permanent":           {workflow.Stop, false, node.Permanent(ordinary), []int{0, 1}, "item 1: no"},
		"continuing":          {workflow.ContinueRegular, false, ordinary, []int{0, 1, 1, 2}, goesOn},
		"paused":              {workflow.ContinueRegular, false, &node.Pause{Detail: "later"}, []int{0, 1}, "later"},
		"refused":             {workflow.ContinueRegular, false, refusal, []int{0, 1}, "item 1: no"},
		"refused and handled": {workflow.ContinueErrorOutput, true, refusal, []int{0, 1, 2}, goesOn},
	} {
		call := newCall(c.onError)
		call.HandlesErrors = c.handlesErrors
		ran, outputs, err := work(t, call, c.failure)
		got := fmt.Sprint(err)
		if err == nil {
			got = value.JSON(value.Bare(outputs[0]))
		}
		if got != c.want || !slices.Equal(ran, c.ran) {
			t.Errorf("%s: got %s after %v, want %s after %v", name, got, ran, c.want, c.ran)
		}
	}
}

func TestAnotherAttemptRunsOnlyTheUnfinishedItems(t *testing.T) {
	call := newCall(workflow.Stop)
	if _, _, err := work(t, call, errors.New("no")); err == nil {
		t.Fatal("the first attempt has succeeded")
	}
	ran, outputs, err := work(t, call, nil)
	if err != nil || !slices.Equal(ran, []int{1, 2}) {
		t.Fatalf("it ran %v, and gave %v", ran, err)
	}
	if got, want := value.JSON(value.Bare(outputs[0])), `[{"n":0},{"n":1},{"n":2}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNoTaskStartsIfALaterOneCannotBePrepared(t *testing.T) {
	_, err := newCall(workflow.Stop).Work(t.Context(), 3, 1, func(index int, _ node.Args) (node.Task, error) {
		if index == 2 {
			return nil, errors.New("no")
		}
		return func(context.Context, string) (*value.Object, error) {
			t.Errorf("item %d has started", index)
			return nil, nil
		}, nil
	})
	if fmt.Sprint(err) != "item 2: no" {
		t.Errorf("got %v", err)
	}
}
