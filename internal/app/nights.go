package app

import (
	"context"
	"errors"

	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/night"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/tasks"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// nights returns the service for the nights that have one kind of access. The runtime must be open.
func (a *App) nights(loader *definition.Loader, runner *sandbox.Runner) *night.Service {
	reader := night.Reader{Executions: a.executions, Budget: a.Budget}
	return &night.Service{Reader: reader, Dir: a.Dir, Loader: loader, Sandbox: runner}
}

// nightRunner returns the step of the night node. The node types are made before their loader and before
// the runtime, so it looks for those only when it runs.
func (a *App) nightRunner(access definition.Access) tasks.Runner {
	return func(ctx context.Context, call *node.Call, plan tasks.Plan) (*value.Object, error) {
		if a.executions == nil {
			return nil, node.Permanent(errors.New("a night can only be a step of a recorded execution"))
		}
		env, err := a.environmentFor(access)
		if err != nil {
			return nil, err
		}
		return a.nights(env.loader, env.services.Sandbox).Run(ctx, call, plan)
	}
}
