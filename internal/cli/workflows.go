package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// onServer returns the RunE of a command that only a server can answer.
func onServer(f func(ctx context.Context, c *api.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return withServer(cmd, func(c *api.Client) error { return f(cmd.Context(), c, args) })
	}
}

func workflowsCommand() *cobra.Command {
	var asJSON bool
	list := &cobra.Command{
		Use: "list", Short: "List them, with their triggers and problems", Args: cobra.NoArgs,
		RunE: onServer(func(ctx context.Context, c *api.Client, _ []string) error {
			workflows, err := c.Workflows(ctx)
			err = printList(workflows, err, asJSON, "ID\tSTATE\tTRIGGERS", func(w api.Workflow) []string { return []string{w.ID, w.State, describeTriggers(w)} })
			for i := 0; i < len(workflows) && !asJSON; i++ {
				reportServed(workflows[i])
			}
			return err
		}),
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")

	var id string
	var inactive bool
	put := &cobra.Command{
		Use: "put FILE", Short: "Add a workflow, or replace the one that has its id", Args: cobra.ExactArgs(1), ValidArgsFunction: completeWorkflows,
		RunE: onServer(func(ctx context.Context, c *api.Client, args []string) error {
			content, err := document.ReadFile(args[0])
			if err != nil {
				return badInput(fmt.Errorf("%s: %w", args[0], err))
			}
			w, err := c.PutWorkflow(ctx, cmp.Or(id, strings.TrimSuffix(filepath.Base(args[0]), filepath.Ext(args[0]))), content, !inactive)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			reportServed(w)
			fmt.Println(progress.Clean(strings.TrimSuffix(w.ID+" is "+w.State+": "+describeTriggers(w), ": ")))
			return nil
		}),
	}
	put.Flags().StringVar(&id, "id", "", "its id (default: the file's name, without the extension)")
	put.Flags().BoolVar(&inactive, "inactive", false, "leave its webhooks and schedules off")

	byID := func(name, short string, f func(ctx context.Context, c *api.Client, id string) error) *cobra.Command {
		return &cobra.Command{
			Use: name + " ID", Short: short, Args: cobra.ExactArgs(1),
			RunE: onServer(func(ctx context.Context, c *api.Client, args []string) error { return f(ctx, c, args[0]) }),
		}
	}
	show := byID("show", "Print one as JSON, with its document", func(ctx context.Context, c *api.Client, id string) error {
		w, err := c.Workflow(ctx, id)
		if err != nil {
			return err
		}
		return printStruct(w)
	})
	show.Flags().Bool("json", false, "print JSON, as it always does")

	cmd := group("workflows", "List and change the workflows of a server")
	cmd.AddCommand(list, put, show,
		byID("activate", "Switch its webhooks and schedules on", func(ctx context.Context, c *api.Client, id string) error { return c.Activate(ctx, id, true) }),
		byID("deactivate", "Switch them off", func(ctx context.Context, c *api.Client, id string) error { return c.Activate(ctx, id, false) }),
		byID("delete", "Delete one. Its executions go on", func(ctx context.Context, c *api.Client, id string) error { return c.DeleteWorkflow(ctx, id) }),
	)
	return cmd
}

func describeTriggers(w api.Workflow) string {
	var triggers []string
	for _, t := range w.Triggers {
		switch {
		case t.Methods != nil:
			triggers = append(triggers, strings.TrimSpace(strings.Join(t.Methods, ",")+" "+t.Path))
		case t.Next.IsZero():
			triggers = append(triggers, "a schedule")
		default:
			triggers = append(triggers, "next at "+clock(t.Next))
		}
	}
	return strings.Join(triggers, "; ")
}

func reportServed(w api.Workflow) {
	for _, p := range w.Problems {
		severity := "error"
		if p.Warning {
			severity = "warning"
		}
		fmt.Fprintln(os.Stderr, progress.Clean(fmt.Sprintf("%s: %s: %s", w.ID, severity, workflow.Problem(p))))
	}
}

func startCommand() *cobra.Command {
	var request api.Start
	var input, output string
	var detach bool
	cmd := &cobra.Command{
		Use:   "start WORKFLOW",
		Short: "Run one of a server's workflows there, and print its result",
		Long: `Run one of a server's workflows there, and follow it. The input, the output and the
exit code are those of run. Ctrl-C ends only the following.`,
		Args: cobra.ExactArgs(1),
	}
	cmd.RunE = onServer(func(ctx context.Context, c *api.Client, args []string) (err error) {
		if err := (&foregroundFlags{output: output}).check(); err != nil {
			return err
		}
		if request.Workflow = args[0]; input != "" {
			if _, request.Input.Value, err = readContent(input); err != nil {
				return badInput(err)
			}
		}
		e, err := c.Start(ctx, request)
		if err != nil {
			return err
		} else if detach {
			_, err = fmt.Println(progress.Clean(e.ID))
			return err
		}
		fmt.Fprintln(os.Stderr, "execution", progress.Clean(e.ID))
		outcome, err := follow(ctx, c, e.ID)
		if err != nil {
			return err
		}
		return conclude(ctx, c, outcome, e.Workflow, output)
	})
	cmd.Flags().StringVar(&input, "input", "", "the first items: a JSON object or array of objects, @FILE, or - for stdin; for a webhook, the body")
	cmd.Flags().StringVar(&request.Trigger, "trigger", "", "the name of the trigger to start at, if there are several")
	cmd.Flags().StringVar(&output, "output", "items", "items for the last node's items, or full for the status and every node's")
	cmd.Flags().BoolVar(&detach, "detach", false, "print the execution's id, and do not follow it")
	return cmd
}
