package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/server/api"
)

// backend is where the executions are. See [service.Service] for what each method does.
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

// onBackend returns the RunE of a command that works on executions.
func onBackend(f func(ctx context.Context, b backend, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if serverOf(cmd) != "" {
			return withServer(cmd, func(c *api.Client) error { return f(ctx, c, args) })
		}
		err := withRuntime(ctx, func(rt *app.Runtime) error {
			// There may be no server to have noticed that a process has died.
			if err := rt.Executions.Recover(ctx); err != nil {
				fmt.Fprintln(os.Stderr, "warning: some that are shown as running may not be:", progress.Clean(err.Error()))
			}
			return f(ctx, rt.Executions, args)
		})
		if errors.Is(err, store.ErrNotFound) && cmd.Name() == "file" {
			return badInput(fmt.Errorf("%w; the paths are in `nightherd executions show ID --json`", err))
		} else if errors.Is(err, store.ErrNotFound) {
			return badInput(fmt.Errorf("%w; see `nightherd executions list`", err))
		}
		return err
	}
}
