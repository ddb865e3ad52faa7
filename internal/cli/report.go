package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution/night"
)

func reportCommand() *cobra.Command {
	var asJSON, asMarkdown bool
	cmd := &cobra.Command{
		Use:   "report [ID]",
		Short: "Show what the last night has made: what is ready to merge, and what needs you",
		Long: `Show the last night, or the one with an id: what is ready to merge and on what proof, what needs
an answer, what has failed and why, and the cost. Each task has the command to run next.

A night is a run of fix with --tasks or --label. It may still be running.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withRuntime(cmd.Context(), func(rt *app.Runtime) error {
				report, err := readNight(cmd.Context(), rt, args)
				switch {
				case err != nil:
					return err
				case asJSON:
					return printStruct(report)
				case asMarkdown:
					printLines(report.Markdown())
				default:
					printLines(report.Text())
				}
				return nil
			})
		},
	}
	addJSONFlag(cmd, &asJSON)
	cmd.Flags().BoolVar(&asMarkdown, "markdown", false, "print Markdown")
	cmd.MarkFlagsMutuallyExclusive("json", "markdown")
	return cmd
}

// readNight returns the report of the night that the arguments name, or else of the last one.
func readNight(ctx context.Context, rt *app.Runtime, args []string) (night.Report, error) {
	// There may be no server to have noticed that a process has died.
	if err := rt.Executions.Recover(ctx); err != nil {
		printWarning("some that are shown as running may not be: " + err.Error())
	}
	if len(args) == 0 {
		report, err := rt.Nights.Last(ctx)
		if errors.Is(err, night.ErrNoNight) {
			err = fmt.Errorf("%w; start one with `nightherd fix --tasks FILE`", err)
		}
		return report, err
	}
	id, err := resolveID(ctx, rt.Executions, args[0])
	if err != nil {
		return night.Report{}, err
	}
	report, err := rt.Nights.Report(ctx, id)
	if errors.Is(err, night.ErrNoNight) {
		return report, badInput(fmt.Errorf("%w; see `nightherd executions show %s`", err, args[0]))
	}
	return report, withNotFoundHint(err, "see `nightherd executions list --workflow night`")
}
