package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

func workflowsCommand() *cobra.Command {
	cmd := parentCommand("workflows", "List and change the workflows of a server",
		workflowsListCommand(),
		workflowsPutCommand(),
		workflowsShowCommand(),
		workflowsActivateCommand("activate ID", "Switch its webhooks and schedules on", true),
		workflowsActivateCommand("deactivate ID", "Switch them off", false),
		workflowsDeleteCommand(),
	)
	addServerFlag(cmd)
	return cmd
}

func workflowsListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List them, with their triggers and problems",
		Args:  cobra.NoArgs,
		RunE: onServer(func(ctx context.Context, client *api.Client, _ []string) error {
			return listWorkflows(ctx, client, asJSON)
		}),
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func listWorkflows(ctx context.Context, client *api.Client, asJSON bool) error {
	workflows, err := client.Workflows(ctx)
	if err != nil {
		return err
	}
	if asJSON {
		return printStruct(workflows)
	}
	err = printTable(workflows, "ID\tSTATE\tTRIGGERS", func(w api.Workflow) []string {
		return []string{w.ID, w.State, describeTriggers(w)}
	})
	for _, w := range workflows {
		printProblems(problemsOf(w))
	}
	return err
}

type putFlags struct {
	id       string
	inactive bool
}

func workflowsPutCommand() *cobra.Command {
	var flags putFlags
	cmd := &cobra.Command{
		Use:               "put FILE",
		Short:             "Add a workflow, or replace the one that has its id",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeWorkflowFiles,
		RunE: onServer(func(ctx context.Context, client *api.Client, args []string) error {
			return putWorkflow(ctx, client, args[0], flags)
		}),
	}
	cmd.Flags().StringVar(&flags.id, "id", "", "its id (default: the file's name, without the extension)")
	cmd.Flags().BoolVar(&flags.inactive, "inactive", false, "leave its webhooks and schedules off")
	return cmd
}

func putWorkflow(ctx context.Context, client *api.Client, file string, flags putFlags) error {
	content, warnings, err := document.ReadWorkflowFile(file)
	if err != nil {
		return badInput(fmt.Errorf("%s: %w", file, err))
	}
	for _, warning := range warnings {
		printProblems([]definition.Problem{{File: file, Text: warning, Warning: true}})
	}
	id := flags.id
	if id == "" {
		id = strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	}
	w, err := client.PutWorkflow(ctx, id, content, !flags.inactive)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	printProblems(problemsOf(w))
	fmt.Println(progress.Clean(labelled(w.ID+" is "+w.State, describeTriggers(w))))
	return nil
}

func workflowsShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Print one as JSON, with its document",
		Args:  cobra.ExactArgs(1),
		RunE: onServer(func(ctx context.Context, client *api.Client, args []string) error {
			w, err := client.Workflow(ctx, args[0])
			if err != nil {
				return err
			}
			return printStruct(w)
		}),
	}
	cmd.Flags().Bool("json", false, "print JSON, as it always does")
	return cmd
}

func workflowsActivateCommand(use, summary string, active bool) *cobra.Command {
	return &cobra.Command{
		Use:   use,
		Short: summary,
		Args:  cobra.ExactArgs(1),
		RunE: onServer(func(ctx context.Context, client *api.Client, args []string) error {
			return client.Activate(ctx, args[0], active)
		}),
	}
}

func workflowsDeleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "delete ID",
		Short: "Delete one. Its executions go on",
		Args:  cobra.ExactArgs(1),
		RunE: onServer(func(ctx context.Context, client *api.Client, args []string) error {
			return client.DeleteWorkflow(ctx, args[0])
		}),
	}
}

func describeTriggers(w api.Workflow) string {
	var triggers []string
	for _, trigger := range w.Triggers {
		switch {
		case trigger.Methods != nil:
			triggers = append(triggers, strings.TrimSpace(strings.Join(trigger.Methods, ",")+" "+trigger.Path))
		case trigger.Next.IsZero():
			triggers = append(triggers, "a schedule")
		default:
			triggers = append(triggers, "next at "+formatTime(trigger.Next))
		}
	}
	return strings.Join(triggers, "; ")
}

// problemsOf returns the problems of a server's workflow, with its id in place of a file's name.
func problemsOf(w api.Workflow) []definition.Problem {
	var problems []definition.Problem
	for _, problem := range w.Problems {
		text := workflow.Problem(problem).String()
		problems = append(problems, definition.Problem{File: w.ID, Text: text, Warning: problem.Warning})
	}
	return problems
}
