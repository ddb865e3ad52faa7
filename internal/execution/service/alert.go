package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

// StartErrorWorkflows starts the error workflow of each execution that has been interrupted, once for
// each interruption. The worker must be serving.
//
// After a failure, the error workflow runs within the execution that has failed. An interrupted one must
// stay as it is until a person decides, so its error workflow is an execution of its own.
func (s *Service) StartErrorWorkflows(ctx context.Context) error {
	rows, err := s.store.Unalerted(ctx, s.worker.Host())
	errs := []error{err}
	for _, row := range rows {
		err := s.startErrorWorkflow(ctx, row.Execution)
		if store.Unreachable(err) || store.Full(err) || ctx.Err() != nil {
			return err // A later sweep tries again.
		}
		if errors.Is(err, execution.ErrBacklog) {
			continue
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("execution %s: %w", row.ID, err))
		}
		errs = append(errs, s.store.SetAlerted(ctx, row.Execution))
	}
	return errors.Join(errs...)
}

func (s *Service) startErrorWorkflow(ctx context.Context, e execution.Execution) error {
	if e.Origin == execution.FromN8N {
		return nil // n8n runs its own.
	}
	handler, err := s.definitions.ErrorWorkflowOf(ctx, e)
	if handler == nil {
		return err
	}
	request := Request{
		Origin:     e.Origin,
		Workflow:   e.Workflow + " > error workflow",
		Definition: handler.Definition,
		StartNode:  handler.StartNode,
		Input:      handler.Input,
		// Several workers may come here at once, and one may die before it has noted that it did.
		DeliveryKey: fmt.Sprint(e.ID, " ", e.Epoch),
	}
	if !e.Origin.Local() {
		_, err = s.Start(ctx, request)
		return err
	}
	_, err = s.Postpone(ctx, request)
	if _, isDuplicate := errors.AsType[*store.DuplicateError](err); isDuplicate {
		return nil
	}
	return err
}
