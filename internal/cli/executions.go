package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/suggest"
)

func executionsCommand() *cobra.Command {
	cmd := parentCommand("executions", "List, show and prune recorded executions",
		executionsListCommand(),
		executionsShowCommand(),
		executionsFileCommand(),
		executionsPruneCommand(),
	)
	addServerFlag(cmd)
	return cmd
}

func executionsListCommand() *cobra.Command {
	var filter execution.Filter
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List executions, newest first",
		Args:  cobra.NoArgs,
		RunE: onBackend(func(ctx context.Context, b backend, _ []string) error {
			return listExecutions(ctx, b, filter, asJSON)
		}),
	}
	addJSONFlag(cmd, &asJSON)
	cmd.Flags().StringVar((*string)(&filter.Status), "status", "", "only those with this status")
	cmd.Flags().StringVar(&filter.Workflow, "workflow", "", "only those of this workflow")
	cmd.Flags().IntVar(&filter.Limit, "limit", 1000, "how many at most, or 0 for all")
	return cmd
}

func listExecutions(ctx context.Context, b backend, filter execution.Filter, asJSON bool) error {
	if err := checkStatusFlag(string(filter.Status)); err != nil {
		return badInput(err)
	}
	list, err := b.List(ctx, filter)
	if err != nil {
		return err
	}
	err = printList(list, asJSON, "ID\tSTATUS\tSTARTED\tWORKFLOW\tTITLE\tDETAIL", func(e execution.Execution) []string {
		return []string{e.ID, string(e.Status), formatTime(e.Created), e.Workflow, e.Title, e.Detail}
	})
	if filter.Limit > 0 && len(list) == filter.Limit {
		printNote(fmt.Sprintf("These are the newest %d; --limit 0 lists all.", filter.Limit))
	}
	return err
}

func checkStatusFlag(given string) error {
	var known []string
	for _, status := range execution.Statuses() {
		known = append(known, string(status))
	}
	if given != "" && !slices.Contains(known, given) {
		return fmt.Errorf("--status: unknown status %q%s", given, suggest.Hint(given, known))
	}
	return nil
}

func executionsShowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show an execution and its steps",
		Args:  cobra.ExactArgs(1),
		RunE: onExecution(func(ctx context.Context, b backend, args []string) error {
			report, err := b.Report(ctx, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return printStruct(report)
			}
			return printReport(report)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with every step's items")
	return cmd
}

func printReport(report execution.Report) error {
	printField("id", report.ID)
	printField("workflow", report.Workflow)
	printField("title", report.Title)
	printField("status", string(report.Status))
	printField("detail", report.Detail)
	printField("step", report.Step)
	printField("worker", report.Worker)
	printField("started", formatTime(report.Created))
	printField("finished", formatTime(report.Finished))
	printField("due", formatTime(report.Wake))
	fmt.Println()

	err := printTable(report.Steps, "STEP\tRUN\tTOOK\tITEMS\tERROR", func(step execution.Step) []string {
		took := step.Finished.Sub(step.Started)
		return []string{step.Node, fmt.Sprint(step.Run), took.String(), fmt.Sprint(step.Items), step.Error}
	})
	if err != nil {
		return err
	}
	for _, approval := range report.Approvals {
		text := describeDecision(approval.Decision) + "\n" + approval.Message + "\n" + approval.Details
		fmt.Printf("\nApproval %s, %s\n", approval.ID, progress.Clean(text))
	}
	return nil
}

// printField prints a line of a report, unless its text is empty.
func printField(name, text string) {
	if text != "" {
		fmt.Printf("%-9s %s\n", name+":", progress.Clean(text))
	}
}

func executionsFileCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "file ID NAME",
		Short: "Print one of an execution's files, named by its path below the execution's folder",
		Args:  cobra.ExactArgs(2),
		RunE: onExecution(func(ctx context.Context, b backend, args []string) error {
			err := b.File(ctx, os.Stdout, args[0], args[1])
			return withNotFoundHint(err, "the paths are in `nightherd executions show ID --json`")
		}),
	}
}

func executionsPruneCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "prune",
		Short: "Apply the retention now",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if serverURL(cmd) != "" {
				return badInput(errors.New("a server applies the retention by itself; prune works only on this machine"))
			}
			return withRuntimeOnAnyDisk(cmd.Context(), func(rt *app.Runtime) error {
				pruned, err := rt.Executions.Prune(cmd.Context())
				fmt.Printf("Deleted: %d\n", pruned.Deleted) // Some may have been deleted despite an error.
				if pruned.OverLimit != nil {
					printWarning(pruned.OverLimit.Error())
				}
				return err
			})
		},
	}
}
