package definition

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// ErrorWorkflow is an error workflow that is ready to be run as an execution of its own.
type ErrorWorkflow struct {
	Definition *store.Definition
	StartNode  string
	Input      []value.Item
}

// ErrorWorkflowOf returns the error workflow for an interrupted execution, as it was frozen when that
// began. It returns nil if there is none.
func (a *Archive) ErrorWorkflowOf(ctx context.Context, e execution.Execution) (*ErrorWorkflow, error) {
	ready, err := a.runnable(ctx, &store.Definition{Hash: e.Definition})
	if err != nil {
		return nil, err
	}
	plan, err := ready.plan.From(e.StartNode)
	if err != nil {
		return nil, err
	}
	handler, err := plan.FindErrorWorkflow(ready.catalog.clone())
	if handler == nil {
		return nil, err
	}
	d, err := a.Read(ctx, e.Definition)
	if err != nil {
		return nil, err
	}
	d.File = handler.File
	stored, err := a.encode(ctx, d, ready.loader.Engine.Redactor)
	if err != nil {
		return nil, err
	}
	startNode, _ := handler.Start()
	input := plan.InterruptionInput(e.ID, e.Mode, e.Step, "the execution was interrupted: "+e.Detail)
	return &ErrorWorkflow{Definition: stored, StartNode: startNode, Input: input}, nil
}
