package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
)

type resumeFlags struct {
	foregroundFlags
	here bool
	// ifDue is what a server gives when it starts this command for a local execution.
	ifDue bool
}

func resumeCommand() *cobra.Command {
	var flags resumeFlags
	cmd := &cobra.Command{
		Use:   "resume ID",
		Short: "Go on with an execution that was interrupted, has failed or is waiting",
		Long: `Go on with an execution that was interrupted, has failed, was cancelled or is waiting.

No finished step is repeated, and no finished item of a step. The step that was
running or that failed is run again. The output and the exit code are those of the
command that began it: run, fix, verify or review.`,
		Args: cobra.ExactArgs(1),
		RunE: onExecution(func(ctx context.Context, b backend, args []string) error {
			if err := flags.output.check(); err != nil {
				return err
			}
			e, err := b.Get(ctx, args[0])
			if err != nil {
				return err
			}
			if flags.ifDue && !e.Due() {
				return nil
			}
			return resumeAndPrint(ctx, b, e, flags)
		}),
	}
	cmd.Flags().BoolVar(&flags.here, "here", false, "run it in this process, whichever machine or worker it belongs to, ignoring labels")
	cmd.Flags().BoolVar(&flags.ifDue, "if-due", false, "do nothing unless the execution is waiting and its time or its decision has come")
	flags.addTo(cmd)
	addServerFlag(cmd)
	return cmd
}

// resumeAndPrint goes on with an execution, and prints its outcome as the command that began it would have.
func resumeAndPrint(ctx context.Context, b backend, e execution.Execution, flags resumeFlags) error {
	outcome, err := resume(ctx, b, e, flags)
	if err != nil {
		return err
	}
	if flags.output != outputUsual {
		return printOutcome(ctx, b, outcome, e.Workflow, flags.output)
	}
	result, err := readShippedResult(ctx, b, outcome)
	if err != nil {
		return err
	}
	if result == nil {
		return printOutcome(ctx, b, outcome, e.Workflow, flags.output)
	}
	return result.print(ctx)
}

// resume chooses between this process and the workers, and returns when the execution has ended or waits.
func resume(ctx context.Context, b backend, e execution.Execution, flags resumeFlags) (execution.Outcome, error) {
	if e.Status == execution.Success {
		return readOutcome(ctx, b, e.ID)
	}
	executions, isThisMachine := b.(*service.Service)
	if isThisMachine && (flags.here || executions.ShouldResumeHere(ctx, e)) {
		return resumeInThisProcess(ctx, executions, e, flags)
	}
	return resumeOnWorkers(ctx, b, e.ID)
}

func resumeOnWorkers(ctx context.Context, b backend, id string) (execution.Outcome, error) {
	if _, err := b.Requeue(ctx, id); err != nil {
		return execution.Outcome{}, err
	}
	// The detail of a queued execution says if no worker can run it.
	if queued, err := b.Get(ctx, id); err == nil && queued.Detail != "" {
		printNote(describeStatus(queued))
	}
	return followExecution(ctx, b, id)
}

func resumeInThisProcess(
	ctx context.Context, executions *service.Service, e execution.Execution, flags resumeFlags,
) (execution.Outcome, error) {
	err := enterStartFolder(ctx, executions, e)
	if errors.Is(err, definition.ErrForeignType) && !flags.ifDue {
		// The execution stays as it is, for the Go program that has its node types to resume.
		return execution.Outcome{}, err
	}
	if err != nil {
		// If the execution were left waiting, a server would keep trying to resume it.
		interruptErr := executions.Interrupt(ctx, e, err.Error())
		return execution.Outcome{}, errors.Join(err, interruptErr)
	}
	options := foregroundOptions{wait: flags.wait, quiet: mayBeOfCommand(e)}
	return inForeground(ctx, executions, options, func(ctx context.Context, o service.Options) (execution.Outcome, error) {
		return executions.Resume(ctx, e, o)
	})
}

// enterStartFolder changes to the folder in which an execution began, from which its relative paths start.
func enterStartFolder(ctx context.Context, executions *service.Service, e execution.Execution) error {
	dir, err := executions.StartFolder(ctx, e)
	if err != nil {
		return err
	}
	if dir == "" {
		return nil
	}
	if err := os.Chdir(dir); err != nil {
		return fmt.Errorf("go back to the folder that the execution began in: %w", err)
	}
	return nil
}
