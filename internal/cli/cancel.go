package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

// cancelTimeout is how long the command waits for an execution's steps to stop.
const cancelTimeout = time.Minute

func cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel ID",
		Short: "Cancel an execution, and wait until its steps have stopped",
		Args:  cobra.ExactArgs(1),
		RunE: onExecution(func(ctx context.Context, b backend, args []string) error {
			return cancelExecution(ctx, b, args[0])
		}),
	}
	addServerFlag(cmd)
	return cmd
}

func cancelExecution(ctx context.Context, b backend, id string) error {
	noAnswer := errors.New("the execution has been asked to stop, but its process does not answer; is that suspended?")
	ctx, stop := context.WithTimeoutCause(ctx, cancelTimeout, noAnswer)
	defer stop()
	e, err := b.Cancel(ctx, id)
	if err != nil {
		return err
	}
	if e.Status != execution.Cancelled {
		return fmt.Errorf("the execution had ended first, with the status %s", e.Status)
	}
	printNote(e.Detail)
	return nil
}
