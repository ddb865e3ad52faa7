package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func executionsCommand() *cobra.Command {
	cmd := group("executions", "List, show and prune recorded executions")
	cmd.AddCommand(listCommand(), showCommand(), &cobra.Command{
		Use: "file ID NAME", Short: "Print one of an execution's files, named by its path below the execution's folder", Args: cobra.ExactArgs(2),
		RunE: onBackend(func(ctx context.Context, b backend, args []string) error {
			return b.File(ctx, os.Stdout, args[0], args[1])
		}),
	}, &cobra.Command{
		Use: "prune", Short: "Apply the retention now", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if serverOf(cmd) != "" {
				return badInput(errors.New("a server applies the retention by itself; prune works only on this machine"))
			}
			return withRuntime(cmd.Context(), func(rt *app.Runtime) error {
				deleted, err := rt.Executions.Prune(cmd.Context())
				fmt.Printf("Deleted: %d\n", deleted)
				return err
			})
		},
	})
	return cmd
}

func listCommand() *cobra.Command {
	var filter execution.Filter
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List executions, newest first", Args: cobra.NoArgs,
		RunE: onBackend(func(ctx context.Context, b backend, _ []string) error {
			if filter.Status != "" && !slices.Contains(execution.Statuses(), filter.Status) {
				known := value.Each(value.List(execution.Statuses(), func(s execution.Status) any { return string(s) }), value.Text)
				return badInput(fmt.Errorf("--status: unknown status %q%s", filter.Status, suggest.Hint(string(filter.Status), known)))
			}
			list, err := b.List(ctx, filter)
			if err == nil && filter.Limit > 0 && len(list) == filter.Limit {
				defer fmt.Fprintf(os.Stderr, "These are the newest %d; --limit 0 lists all.\n", filter.Limit)
			}
			return printList(list, err, asJSON, "ID\tSTATUS\tSTARTED\tWORKFLOW\tDETAIL", func(e execution.Execution) []string {
				return []string{e.ID, string(e.Status), clock(e.Created), e.Workflow, e.Detail}
			})
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar((*string)(&filter.Status), "status", "", "only those with this status")
	cmd.Flags().StringVar(&filter.Workflow, "workflow", "", "only those of this workflow")
	cmd.Flags().IntVar(&filter.Limit, "limit", 1000, "how many at most, or 0 for all")
	return cmd
}

func showCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "show ID", Short: "Show an execution and its steps", Args: cobra.ExactArgs(1),
		RunE: onBackend(func(ctx context.Context, b backend, args []string) error {
			r, err := b.Report(ctx, args[0])
			if err != nil {
				return err
			} else if asJSON {
				return printStruct(r)
			}
			for _, line := range [][2]string{
				{"id", r.ID}, {"workflow", r.Workflow}, {"status", string(r.Status)}, {"detail", r.Detail}, {"step", r.Step}, {"worker", r.Worker},
				{"started", clock(r.Created)}, {"finished", clock(r.Finished)}, {"due", clock(r.Wake)},
			} {
				if line[1] != "" {
					fmt.Printf("%-9s %s\n", line[0]+":", progress.Clean(line[1]))
				}
			}
			fmt.Println()
			err = printList(r.Steps, nil, false, "STEP\tRUN\tTOOK\tITEMS\tERROR", func(s execution.Step) []string {
				return []string{s.Node, fmt.Sprint(s.Run), s.Finished.Sub(s.Started).String(), fmt.Sprint(s.Items), s.Error}
			})
			for _, a := range r.Approvals {
				fmt.Printf("\nApproval %s, %s\n", a.ID, progress.Clean(describeDecision(a.Decision)+"\n"+a.Message+"\n"+a.Details))
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with every step's items")
	return cmd
}

func describeDecision(d *node.Decision) string {
	switch {
	case d == nil:
		return "open"
	case d.TimedOut:
		return "timed out"
	}
	return strings.TrimSuffix(map[bool]string{true: "approved", false: "rejected"}[d.Approved]+" by "+d.By+": "+d.Comment, ": ")
}

func logsCommand() *cobra.Command {
	var follow, asJSON bool
	cmd := &cobra.Command{
		Use: "logs ID", Short: "Print an execution's log", Args: cobra.ExactArgs(1),
		RunE: onBackend(func(ctx context.Context, b backend, args []string) error {
			lines := json.NewEncoder(escapeC1{os.Stdout})
			return b.Log(ctx, args[0], 0, follow, func(e execution.Event) error {
				if asJSON {
					return lines.Encode(e)
				}
				return printEvent(os.Stdout, e)
			})
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the execution ends or waits")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each event")
	return cmd
}

func printEvent(w io.Writer, e execution.Event) error {
	text := e.Text
	switch e.Kind {
	case node.Transcript.String(): // its activities are the short form
		return nil
	case node.Started.String():
		text = fmt.Sprintf("items in: %d", e.Items)
	case node.Finished.String():
		text = fmt.Sprintf("items out: %d, after %v", e.Items, time.Duration(e.Milliseconds)*time.Millisecond)
	}
	line := strings.TrimSuffix(e.Node+string(e.Status)+": "+text, ": ")
	_, err := fmt.Fprintf(w, "%s %-8s %s\n", clock(e.At), progress.Clean(e.Kind), progress.Clean(line))
	return err
}
