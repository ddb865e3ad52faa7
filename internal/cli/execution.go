package cli

import (
	"context"
	"os"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// execution is a run that is not recorded, for a command that is one request to a server.
type execution struct {
	app   *app.App
	id    string
	blobs blob.Store
}

func newExecution(a *app.App) (*execution, error) {
	id := worker.NewID()
	// The state folder can only be hidden from steps if it exists.
	return &execution{app: a, id: id, blobs: a.Home.Blobs(id)}, a.Home.Create()
}

// run runs the plan, which a signal cancels.
func (e *execution) run(ctx context.Context, plan *engine.Plan, input []value.Item, observe func(node.Event)) engine.Result {
	ctx, stop := untilSignal(ctx)
	defer stop()
	options := e.app.Options()
	options.ID, options.Input, options.Dir, options.Blobs, options.Journal, options.Observe = e.id, input, e.app.Home.Execution(e.id), e.blobs, &engine.Memory{}, observe
	return plan.Run(ctx, options)
}

// discardBinary frees the disk of the execution's binary data.
func (e *execution) discardBinary() {
	_ = os.RemoveAll(e.app.Home.Execution(e.id)) // pruning takes what stays
}
