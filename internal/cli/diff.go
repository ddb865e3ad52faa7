package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

func diffCommand() *cobra.Command {
	var number int
	cmd := &cobra.Command{
		Use:   "diff ID",
		Short: "Show the change that an execution has made, whether it has passed or not",
		Long: `Show the change that an execution has made, whether it has passed or not.

On a terminal it goes through the pager that git uses. Otherwise the output is the exact
patch, which git apply takes.`,
		Args: cobra.ExactArgs(1),
		RunE: onExecution(func(ctx context.Context, b backend, args []string) error {
			return showDiff(ctx, b, args[0], number)
		}),
	}
	cmd.Flags().IntVar(&number, "candidate", 1, "which of several to show, by its place `N` in the ranking")
	addServerFlag(cmd)
	return cmd
}

func showDiff(ctx context.Context, b backend, id string, number int) error {
	report, err := b.Report(ctx, id)
	if err != nil {
		return err
	}
	candidate, err := report.Candidate(number)
	if err != nil {
		return badInput(err)
	}
	if count := len(report.Candidates()); count > 1 {
		const note = "This is candidate %d of %d (%s: %s). --candidate chooses another."
		printNote(fmt.Sprintf(note, number, count, candidate.Agent, candidate.Verdict))
	}
	if candidate.Diff == "" {
		printNote("Nothing was changed.")
		return nil
	}
	if !isTerminal(os.Stdout) {
		return b.File(ctx, os.Stdout, id, candidate.PatchFile)
	}
	diff, err := wholeDiff(ctx, b, id, candidate)
	if err != nil {
		return err
	}
	return page(ctx, formatDiff(diff, os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"))
}

// wholeDiff returns the diff for reading, or the patch if that diff was too long to be kept whole.
func wholeDiff(ctx context.Context, b backend, id string, candidate execution.Candidate) (string, error) {
	if !workspace.IsCut(candidate.Diff) {
		return candidate.Diff, nil
	}
	var patch strings.Builder
	err := b.File(ctx, &patch, id, candidate.PatchFile)
	return patch.String(), err
}
