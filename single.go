package nightherd

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
)

// runSingleNode runs a graph of one node, stays through its waits, and decodes its item. If the
// node has failed and still has a result, it returns both that and the error.
func runSingleNode[Result any](ctx context.Context, r *Runner, n Node) (*Result, error) {
	g := Graph{Name: n.Name, Nodes: []Node{n}}
	words := wordingOf(g)
	words.singleNode = true
	w, err := r.build(ctx, g, words)
	if err != nil {
		return nil, err
	}
	stay := func(context.Context, execution.Execution, *execution.Approval) bool { return true }
	e, runErr := w.run(ctx, nil, service.Options{OnWait: stay})
	if runErr != nil {
		return failedResult[Result](e), runErr
	}
	var result Result
	if err := e.Decode(&result); err != nil {
		return nil, err
	}
	return &result, nil
}

// failedResult returns the item that an execution has failed on, or nil if there is none of that
// type. The execution may be nil.
func failedResult[Result any](e *Execution) *Result {
	if e == nil || e.failedItem == nil {
		return nil
	}
	var result Result
	if err := decode(e.failedItem, &result); err != nil {
		return nil
	}
	return &result
}
