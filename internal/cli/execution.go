package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/google/uuid"

	"github.com/nightherd-dev/nightherd/internal/blob"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// execution is one run of a plan in this process.
type execution struct {
	app       *app
	id        string
	blobs     blob.Store
	workflows engine.Workflows
	journal   engine.Memory
}

func (a *app) newExecution() (*execution, error) {
	id := uuid.Must(uuid.NewV7()).String()
	// The state folder can only be hidden from steps if it exists.
	return &execution{app: a, id: id, blobs: a.home.Blobs(id)}, a.home.Create()
}

// run runs the plan, which a signal cancels.
func (e *execution) run(ctx context.Context, plan *engine.Plan, input []value.Item, observe func(node.Event)) engine.Result {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends this process, and the steps with it

	a, states := e.app, e.app.home.States()
	defer states.Close()
	return plan.Run(ctx, engine.Options{
		ID: e.id, Input: input, Dir: a.home.Execution(e.id), Blobs: e.blobs, Journal: &e.journal, Credentials: a.credentials, Workflows: e.workflows,
		Redactor: a.Redactor, Expressions: a.config.Expressions, Observe: observe,
		Variables: a.config.Variables, States: states, Policy: a.grants,
	})
}

// describe returns what `--output full` prints.
func (e *execution) describe(result engine.Result) *value.Object {
	o := value.NewObject("id", e.id, "status", string(result.Status), "error", nil, "nodes", e.journal.Nodes())
	if result.Status != engine.Success {
		o.Set("error", result.Error)
	}
	if files := e.journal.Files(e.blobs); files != nil {
		o.Set("binary", files)
	}
	return o
}

// discardBinary frees the disk of the execution's binary data.
func (e *execution) discardBinary() {
	_ = e.blobs.Remove()                      // what stays only takes up room
	_ = os.Remove(e.app.home.Execution(e.id)) // unless a step kept something there
}
