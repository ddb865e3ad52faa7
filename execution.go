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

// ErrWaiting is matched by the error for an execution that is waiting: for an approval,
// a later time, or an agent's usage limit. It holds no process, and [Runner.Resume] goes on with it.
var ErrWaiting = errors.New("the execution is waiting")

// An Execution is one run of a workflow, as it stood when it ended or had to wait.
type Execution struct {
	// ID is what [Runner.Resume] and commands such as `nightherd logs` take.
	ID string

	succeeded bool
	items     []any
	// nodes has the items of every step, as nodes[name][run][output].
	nodes *value.Object
	// failedItem is what is known of the item that the execution has failed on, or nil.
	failedItem *value.Object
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
	lastRun := runs[len(runs)-1]
	outputs := value.Each(lastRun, func(items any) []any { return items.([]any) })
	return decodeItems(fmt.Sprintf("the output of node %q", name), slices.Concat(outputs...), into)
}

// decodeItems decodes all the items into a slice, or the only one into anything else. Its errors
// call the items by the given subject.
func decodeItems(subject string, items []any, into any) error {
	var source any
	switch {
	case pointsToList(into):
		source = append([]any{}, items...) // No items must give an empty slice rather than nil.
	case len(items) == 1:
		source = items[0]
	default:
		return fmt.Errorf("%s has %d items; decode it into a slice", subject, len(items))
	}
	if err := decode(source, into); err != nil {
		return fmt.Errorf("decode %s: %w", subject, err)
	}
	return nil
}

// pointsToList reports whether v is a pointer to a slice. A json.RawMessage is a slice too, but holds one value.
func pointsToList(v any) bool {
	t := reflect.TypeOf(v)
	if t == nil || t.Kind() != reflect.Pointer {
		return false
	}
	return t.Elem().Kind() == reflect.Slice && t.Elem() != reflect.TypeFor[json.RawMessage]()
}

// readExecution reads back an execution that has ended or is waiting. The error is nil only if it has succeeded.
func (r *Runner) readExecution(ctx context.Context, outcome execution.Outcome) (*Execution, error) {
	e := &Execution{ID: outcome.ID}
	report, err := r.executions.Report(context.WithoutCancel(ctx), outcome.ID)
	if err != nil {
		return e, fmt.Errorf("read execution %s: %w", outcome.ID, err)
	}
	e.nodes, _ = report.Nodes.Value.(*value.Object)
	e.failedItem = outcome.FailedItem
	if outcome.Status != execution.Success {
		return e, outcomeError(ctx, outcome)
	}
	e.succeeded = true
	e.items, _ = report.Items.Value.([]any)
	return e, nil
}

// outcomeError returns the error for an execution that has not succeeded, with the cause that a
// caller may test for. The context is the one that the execution has run under.
func outcomeError(ctx context.Context, outcome execution.Outcome) error {
	if outcome.Status == execution.Waiting {
		return &executionError{text: outcome.Detail, cause: ErrWaiting}
	}
	if ctx.Err() != nil {
		cause := contextError(ctx)
		if cause == context.Canceled { //nolint:errorlint // Only the bare error adds nothing to the text.
			return &executionError{text: outcome.Detail, cause: cause}
		}
		return &executionError{text: outcome.Detail + ": " + cause.Error(), cause: cause}
	}
	if outcome.Status == execution.Cancelled {
		return &executionError{text: outcome.Detail, cause: context.Canceled}
	}
	if returned, ok := errors.AsType[nodeTypeError](outcome.Cause); ok {
		return &executionError{text: outcome.Detail, cause: returned.error}
	}
	return &executionError{text: outcome.Detail}
}

// executionError has the text that was recorded, in which secrets are masked. It never shows the
// text of its cause, which may hold some.
type executionError struct {
	text  string
	cause error
}

func (e *executionError) Error() string { return e.text }
func (e *executionError) Unwrap() error { return e.cause }
