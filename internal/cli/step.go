package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/n8nstep"
)

func stepCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "step",
		Short: "Run one node for n8n's community package",
		Long: `Run one node for the package n8n-nodes-nightherd, which starts this command by itself.

The request comes on stdin and the answer goes to stdout, both as lines of JSON. The answer says
how the step ended; the exit code is 2 if the request could not be read. SIGTERM cancels the step,
and so does closing stdout.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := cancelOnSignal(cmd.Context())
			defer stop()
			return withRuntime(cmd.Context(), func(rt *app.Runtime) error {
				waitForPruning := pruneInBackground(ctx, rt.Executions)
				defer waitForPruning()
				if err := stepRunner(rt).Run(ctx, os.Stdin, os.Stdout); err != nil {
					return badInput(fmt.Errorf("stdin: %w", err))
				}
				return nil
			})
		},
	}
}

func stepRunner(rt *app.Runtime) *n8nstep.Runner {
	return &n8nstep.Runner{Executions: rt.Executions, Loader: rt.Loader, Dir: rt.Dir}
}
