package nightherd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// ErrWaiting is matched by the error for an execution that has been set aside: for an approval,
// a long wait, or an agent's usage limit. It holds no process, and [Runner.Resume] goes on with it.
var ErrWaiting = errors.New("the execution is waiting")

// An Execution is one run of a workflow, as it stood when it ended or had to wait.
type Execution struct {
	// ID is what [Runner.Resume] and commands such as `nightherd logs` take.
	ID string

	succeeded bool
	items     []any
	nodes     *value.Object // for each, its runs, their outputs and the items of those
	// partial is what is known of the item that the execution has failed on.
	partial any
}

// Decode stores the result of an execution that has succeeded, as json.Unmarshal does. That is the
// items of its last step. A slice takes any number of them, and anything else exactly one.
//
// Under the setting "onError", an item may be a failure. A [CommandResult] or [AgentResult] never
// takes that for success. To go on with the other items, decode into a []json.RawMessage, and then
// each of those.
func (e *Execution) Decode(into any) error {
	if !e.succeeded {
		return fmt.Errorf("execution %s has not succeeded, and so has no result", e.ID)
	}
	return decodeItems("the result", e.items, into)
}

// DecodeNode is [Execution.Decode] for the items that a node gave in its last run, on all its
// outputs. It also works for an execution that has failed further on.
func (e *Execution) DecodeNode(name string, into any) error {
	runs, _ := e.nodes.Get(name).([]any)
	if len(runs) == 0 {
		var ran []string
		for other := range e.nodes.All() {
			ran = append(ran, other)
		}
		return fmt.Errorf("no node named %q has finished%s", name, suggest.Hint(name, ran))
	}
	outputs := value.Each(runs[len(runs)-1], func(items any) []any { return items.([]any) })
	return decodeItems(fmt.Sprintf("the output of node %q", name), slices.Concat(outputs...), into)
}

func decodeItems(what string, items []any, into any) error {
	var from any = append([]any{}, items...)
	if t := reflect.TypeOf(into); t == nil || t.Kind() != reflect.Pointer || t.Elem().Kind() != reflect.Slice || t.Elem() == reflect.TypeFor[json.RawMessage]() {
		if len(items) != 1 {
			return fmt.Errorf("%s has %d items; decode it into a slice", what, len(items))
		}
		from = items[0]
	}
	if err := decode(from, into); err != nil {
		return fmt.Errorf("decode %s: %w", what, err)
	}
	return nil
}

// conclude reads an execution back, and returns the error for how it stands.
func (r *Runner) conclude(ctx context.Context, o execution.Outcome) (*Execution, error) {
	e := &Execution{ID: o.ID}
	report, err := r.executions.Report(context.WithoutCancel(ctx), o.ID)
	if err != nil {
		return e, fmt.Errorf("read execution %s: %w", o.ID, err)
	}
	e.nodes, _ = report.Nodes.Value.(*value.Object)
	if o.FailedItem != nil {
		e.partial = o.FailedItem
	}

	failure := &executionError{text: o.Detail}
	switch own, isOwn := errors.AsType[ownError](o.Cause); {
	case o.Status == execution.Success:
		e.succeeded = true
		e.items, _ = report.Items.Value.([]any)
		return e, nil
	case o.Status == execution.Waiting:
		failure.cause = ErrWaiting
	case ctx.Err() != nil:
		if failure.cause = stopped(ctx); failure.cause != context.Canceled { //nolint:errorlint // that alone says nothing more
			failure.text += ": " + failure.cause.Error()
		}
	case o.Status == execution.Cancelled:
		failure.cause = context.Canceled
	case isOwn:
		failure.cause = own.error
	}
	return e, failure
}

// executionError says what the journal does, which has no secrets.
type executionError struct {
	text  string
	cause error
}

func (e *executionError) Error() string { return e.text }
func (e *executionError) Unwrap() error { return e.cause }
