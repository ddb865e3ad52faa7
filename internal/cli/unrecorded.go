package cli

import (
	"context"
	"os"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// unrecordedRun is a run that is not recorded, for a command that is one request to a server.
type unrecordedRun struct {
	app   *app.App
	id    string
	blobs blob.Store
}

func newUnrecordedRun(a *app.App) (*unrecordedRun, error) {
	id := service.NewID()
	// The state folder can only be hidden from steps if it exists.
	return &unrecordedRun{app: a, id: id, blobs: a.Dir.Blobs(id)}, a.Dir.Create()
}

// run runs the plan, which a signal cancels.
func (e *unrecordedRun) run(ctx context.Context, plan *engine.Plan, input []value.Item, observe func(node.Event)) engine.Result {
	ctx, stop := untilSignal(ctx)
	defer stop()
	options := e.app.Loader.Engine
	options.Credentials = e.app.Credentials
	options.ID, options.Input, options.Dir, options.Blobs, options.Journal, options.Observe = e.id, input, e.app.Dir.Execution(e.id), e.blobs, &engine.Memory{}, observe
	return plan.Run(ctx, options)
}

// discardBinary frees the disk of the execution's binary data.
func (e *unrecordedRun) discardBinary() {
	_ = os.RemoveAll(e.app.Dir.Execution(e.id)) // pruning takes what stays
}
