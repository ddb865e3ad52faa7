package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
)

func cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use: "cancel ID", Short: "Cancel an execution, and wait until its steps have stopped", Args: cobra.ExactArgs(1),
		RunE: onBackend(func(ctx context.Context, b backend, args []string) error {
			ctx, stop := context.WithTimeoutCause(ctx, time.Minute, errors.New("the execution has been asked to stop, but its process does not answer; is that suspended?"))
			defer stop()
			e, err := b.Cancel(ctx, args[0])
			if err != nil {
				return err
			} else if e.Status != execution.Cancelled {
				return fmt.Errorf("the execution had ended first, with the status %s", e.Status)
			}
			fmt.Fprintln(os.Stderr, progress.Clean(e.Detail))
			return nil
		}),
	}
}

func resumeCommand() *cobra.Command {
	var flags foregroundFlags
	cmd := &cobra.Command{
		Use:   "resume ID",
		Short: "Go on with an execution that was interrupted, has failed or is waiting",
		Long: `Go on with an execution that was interrupted, has failed, was cancelled or is waiting.

No finished step is repeated, and no finished item of a step. The step that was
running or that failed is run again. The output and the exit code are those of run.`,
		Args: cobra.ExactArgs(1),
		RunE: onBackend(func(ctx context.Context, b backend, args []string) error {
			if err := flags.check(); err != nil {
				return err
			}
			e, err := b.Get(ctx, args[0])
			if err != nil || flags.ifDue && !e.Due() {
				return err
			}
			return resume(ctx, b, e, flags)
		}),
	}
	cmd.Flags().BoolVar(&flags.here, "here", false, "run it in this process, whichever machine or worker it belongs to, ignoring labels")
	cmd.Flags().BoolVar(&flags.ifDue, "if-due", false, "do nothing unless the execution is waiting and its time or its decision has come")
	flags.addTo(cmd)
	return cmd
}

func resume(ctx context.Context, b backend, e execution.Execution, flags foregroundFlags) error {
	outcome, err := resumeWhereItBelongs(ctx, b, e, flags)
	if err != nil {
		return err
	}
	return conclude(ctx, b, outcome, e.Workflow, flags.output)
}

func resumeWhereItBelongs(ctx context.Context, b backend, e execution.Execution, flags foregroundFlags) (execution.Outcome, error) {
	if e.Status == execution.Success {
		r, err := b.Report(ctx, e.ID)
		return r.Outcome(), err
	}
	if local, isLocal := b.(*service.Service); isLocal && (flags.here || local.ShouldResumeHere(ctx, e)) {
		return resumeHere(ctx, local, e, flags)
	}
	if _, err := b.Requeue(ctx, e.ID); err != nil {
		return execution.Outcome{}, err
	}
	if queued, err := b.Get(ctx, e.ID); err == nil && queued.Detail != "" {
		fmt.Fprintln(os.Stderr, describeWait(queued)) // It may say that no worker can run it.
	}
	return follow(ctx, b, e.ID)
}

func resumeHere(ctx context.Context, s *service.Service, e execution.Execution, flags foregroundFlags) (execution.Outcome, error) {
	err := enterStartFolder(ctx, s, e)
	if errors.Is(err, definition.ErrForeignType) && !flags.ifDue {
		return execution.Outcome{}, err // It stays as it is, for its own program to resume.
	}
	if err != nil {
		// Otherwise a server would keep trying to resume it.
		return execution.Outcome{}, errors.Join(err, s.Interrupt(ctx, e, err.Error()))
	}
	return inForeground(ctx, s, flags.wait, func(ctx context.Context, o service.Options) (execution.Outcome, error) {
		return s.Resume(ctx, e, o)
	})
}

func enterStartFolder(ctx context.Context, s *service.Service, e execution.Execution) error {
	dir, err := s.StartFolder(ctx, e)
	if err != nil || dir == "" {
		return err
	}
	if err := os.Chdir(dir); err != nil {
		return fmt.Errorf("go back to the folder that the execution began in: %w", err)
	}
	return nil
}

func decideCommand(approve bool) *cobra.Command {
	var flags foregroundFlags
	var comment string
	var noResume bool
	name := map[bool]string{true: "approve", false: "reject"}[approve]
	cmd := &cobra.Command{
		Use:   name + " ID",
		Short: map[bool]string{true: "Approve", false: "Reject"}[approve] + " what an execution is asking",
		Long: `Decide what an execution is asking. ID is the execution's, or the approval's.

A server's execution goes on there. One that was run by hand goes on here, as with resume.`,
		Args: cobra.ExactArgs(1),
		RunE: onBackend(func(ctx context.Context, b backend, args []string) error {
			if err := flags.check(); err != nil {
				return err
			}
			a, err := b.Decide(ctx, args[0], node.Decision{Approved: approve, Comment: comment, By: userName()})
			if err != nil {
				return err
			}
			fmt.Fprintln(os.Stderr, progress.Clean(a.Node+": "+describeDecision(a.Decision)))
			e, err := b.Get(ctx, a.Execution)
			if err != nil || noResume || e.Status != execution.Waiting {
				return err
			}
			if local, isLocal := b.(*service.Service); !isLocal || !local.BeganHere(e) {
				return nil // A server goes on with it.
			}
			if err = resume(ctx, b, e, flags); errors.Is(err, execution.ErrConflict) {
				return nil // whoever was watching it has gone on with it
			} else if errors.Is(err, definition.ErrForeignType) {
				fmt.Fprintln(os.Stderr, progress.Clean(err.Error()))
				return nil
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&comment, "comment", "", "a comment, which the workflow can read")
	cmd.Flags().BoolVar(&noResume, "no-resume", false, "only store the decision")
	flags.addTo(cmd)
	return cmd
}

func approvalsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "approvals", Short: "List the questions that await a decision", Args: cobra.NoArgs,
		RunE: onBackend(func(ctx context.Context, b backend, _ []string) error {
			list, err := b.Approvals(ctx)
			return printList(list, err, asJSON, "ID\tASKED\tWORKFLOW\tNODE\tMESSAGE", func(a execution.Approval) []string {
				return []string{a.ID, clock(a.Created), a.Workflow, a.Node, a.Message}
			})
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
