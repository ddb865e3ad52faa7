package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/progress"
)

func validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check workflows without running them",
		Long: `Check workflows without running them, and list every problem on stderr.

The exit code is 2 if any has an error. Warnings alone leave it 0.`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeWorkflows,
		RunE: func(cmd *cobra.Command, files []string) (failed error) {
			a, err := newApp(cmd.Context())
			if err != nil {
				return err
			}
			defer a.close()
			for _, file := range files {
				plan, problems := a.load(file)
				if plan != nil {
					problems = append(problems, plan.CheckSyntax(cmd.Context(), a.config.Expressions)...)
					problems = append(problems, plan.CheckCredentials(a.credentials)...)
				}
				if a.report(file, problems); problems.Fatal() {
					failed = &exit{code: exitUsage}
				} else {
					fmt.Println(progress.Clean(file) + ": ok")
				}
			}
			return failed
		},
	}
}
