package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/server/api"
)

type startFlags struct {
	input   inputFlag
	trigger string
	output  outputFormat
	detach  bool
}

func startCommand() *cobra.Command {
	var flags startFlags
	cmd := &cobra.Command{
		Use:   "start WORKFLOW",
		Short: "Run one of a server's workflows there, and print its result",
		Long: `Run one of a server's workflows there, and follow it. The input, the output and the
exit code are those of run. Ctrl-C ends only the following.`,
		Args: cobra.ExactArgs(1),
		RunE: onServer(func(ctx context.Context, client *api.Client, args []string) error {
			return startOnServer(ctx, client, args[0], flags)
		}),
	}
	cmd.Flags().StringVar((*string)(&flags.input), "input", "", inputUsage)
	cmd.Flags().StringVar(&flags.trigger, "trigger", "", triggerUsage)
	cmd.Flags().BoolVar(&flags.detach, "detach", false, "print the execution's id, and do not follow it")
	flags.output.addTo(cmd)
	addServerFlag(cmd)
	return cmd
}

func startOnServer(ctx context.Context, client *api.Client, workflowID string, flags startFlags) error {
	if err := flags.output.check(); err != nil {
		return err
	}
	request := api.Start{Workflow: workflowID, Trigger: flags.trigger}
	if flags.input != "" {
		content, err := flags.input.read()
		if err != nil {
			return badInput(err)
		}
		request.Input.Value = content
	}
	e, err := client.Start(ctx, request)
	if err != nil {
		return err
	}
	if flags.detach {
		_, err := fmt.Println(progress.Clean(e.ID))
		return err
	}
	printNote("execution " + e.ID)
	outcome, err := followExecution(ctx, client, e.ID)
	if err != nil {
		return err
	}
	return printOutcome(ctx, client, outcome, e.Workflow, flags.output)
}
