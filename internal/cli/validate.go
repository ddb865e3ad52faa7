package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/progress"
)

func validateCommand() *cobra.Command {
	var pinned bool
	var access accessFlags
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
			a, err := newApp(cmd.Context(), access)
			if err != nil {
				return err
			}
			defer a.close()
			for _, file := range files {
				workflows := a.catalog(pinned)
				entries := workflows.Load(file)
				foreseen := foresee(workflows, entries)
				for _, e := range entries {
					if e.Plan != nil {
						e.Problems = slices.Concat(e.Problems, foreseen[e], e.Plan.CheckSyntax(cmd.Context(), a.config.Expressions), e.Plan.CheckCredentials(a.credentials))
					}
				}
				if !a.review(entries) {
					failed = &exit{code: exitUsage}
				} else {
					fmt.Println(progress.Clean(file) + ": ok")
				}
			}
			return failed
		},
	}
	cmd.Flags().BoolVar(&pinned, "pinned", false, "check for run --pinned, which asks nothing of the nodes that have pinData")
	access.addTo(cmd)
	return cmd
}
