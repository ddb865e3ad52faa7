package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
)

type validateFlags struct {
	access definition.Access
	pinned bool
}

func validateCommand() *cobra.Command {
	var flags validateFlags
	cmd := &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check workflows without running them",
		Long: `Check workflows without running them, and list every problem on stderr.
Their sub-workflows are checked too, unless an expression names them, and so is
the way of untrusted data from every trigger.

The exit code is 2 if any has an error. Warnings alone leave it 0.`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeWorkflowFiles,
		RunE:              func(cmd *cobra.Command, files []string) error { return validateFiles(cmd.Context(), files, flags) },
	}
	cmd.Flags().BoolVar(&flags.pinned, "pinned", false, "check for run --pinned, which asks nothing of the nodes that have pinData")
	addAccessFlags(cmd, &flags.access)
	return cmd
}

func validateFiles(ctx context.Context, files []string, flags validateFlags) error {
	a, err := app.New(ctx, app.Options{Access: flags.access})
	if err != nil {
		return err
	}
	defer a.Close()
	allValid := true
	for _, file := range files {
		w := a.Loader.Load(definition.Source{File: file, Pinned: flags.pinned})
		w.Validate(ctx)
		printProblems(w.Problems)
		if w.Err() != nil {
			allValid = false
			continue
		}
		fmt.Println(progress.Clean(file) + ": ok")
	}
	if !allValid {
		return exitSilently(exitUsage)
	}
	return nil
}
