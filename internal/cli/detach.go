package cli

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/detach"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// startDetached stores a new execution, and leaves it to a process of its own.
func (r *shippedRun) startDetached(ctx context.Context, rt *app.Runtime, request service.Request) error {
	e, err := rt.Executions.Postpone(ctx, request)
	if err != nil {
		return err
	}
	return r.leaveRunning(ctx, rt, e)
}

// leaveRunning gives an execution a process of its own, unless it has one, and prints its id.
func (r *shippedRun) leaveRunning(ctx context.Context, rt *app.Runtime, e execution.Execution) error {
	if !e.Status.Active() {
		if err := detach.Resume(ctx, rt.Executions, rt.Dir, e); err != nil {
			return err
		}
	}
	if r.options.json {
		return printJSON(value.NewObject("id", e.ID))
	}
	_, err := fmt.Println(e.ID)
	return err
}
