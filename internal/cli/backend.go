package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/server/api"
)

// backend is where a command finds the executions: the execution service of this machine, or the
// client of a server's API. Package service documents the methods.
type backend interface {
	List(ctx context.Context, f execution.Filter) ([]execution.Execution, error)
	Get(ctx context.Context, id string) (execution.Execution, error)
	Report(ctx context.Context, id string) (execution.Report, error)
	File(ctx context.Context, w io.Writer, id, name string) error
	Log(ctx context.Context, id string, after int64, follow bool, f func(execution.Event) error) error
	Cancel(ctx context.Context, id string) (execution.Execution, error)
	Requeue(ctx context.Context, id string) (execution.Execution, error)
	Approvals(ctx context.Context) ([]execution.Approval, error)
	Decide(ctx context.Context, id string, d node.Decision) (execution.Approval, error)
	Workers(ctx context.Context) ([]execution.Worker, error)
}

// onBackend returns the RunE of a command that works on executions. The command must have --server.
func onBackend(run func(ctx context.Context, b backend, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if serverURL(cmd) != "" {
			return withServer(cmd, func(client *api.Client) error { return run(ctx, client, args) })
		}
		err := withRuntime(ctx, func(rt *app.Runtime) error {
			// There may be no server to have noticed that a process has died.
			if err := rt.Executions.Recover(ctx); err != nil {
				printWarning("some that are shown as running may not be: " + err.Error())
			}
			return run(ctx, rt.Executions, args)
		})
		return withNotFoundHint(err, "see `nightherd executions list`")
	}
}

// withNotFoundHint treats an id or a name that this machine's database lacks as the user's mistake,
// and says where to look it up. Any other error is returned as it is.
func withNotFoundHint(err error, hint string) error {
	if errors.Is(err, store.ErrNotFound) {
		return badInput(fmt.Errorf("%w; %s", err, hint))
	}
	return err
}
