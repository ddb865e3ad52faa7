package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
)

func validateCommand() *cobra.Command {
	var pinned bool
	var access definition.Access
	cmd := &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check workflows without running them",
		Long: `Check workflows without running them, and list every problem on stderr.
Their sub-workflows are checked too, unless an expression names them, and so is
the way of untrusted data from every trigger.

The exit code is 2 if any has an error. Warnings alone leave it 0.`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeWorkflows,
		RunE: func(cmd *cobra.Command, files []string) (failed error) {
			a, err := app.New(cmd.Context(), app.Options{Access: access})
			if err != nil {
				return err
			}
			defer a.Close()
			for _, file := range files {
				w := a.Loader.Load(definition.Source{File: file, Pinned: pinned})
				w.Validate(cmd.Context())
				if report(w.Problems...); w.Err() != nil {
					failed = &exit{code: exitUsage}
				} else {
					fmt.Println(progress.Clean(file) + ": ok")
				}
			}
			return failed
		},
	}
	cmd.Flags().BoolVar(&pinned, "pinned", false, "check for run --pinned, which asks nothing of the nodes that have pinData")
	addAccessFlags(cmd, &access)
	return cmd
}
