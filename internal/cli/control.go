package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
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
			} else if e.Status != store.Cancelled {
				return fmt.Errorf("the execution had ended first, with the status %s", e.Status)
			}
			fmt.Fprintln(os.Stderr, progress.Clean(e.Detail))
			return nil
		}),
	}
}

func resumeCommand() *cobra.Command {
	var flags attendFlags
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
			if err != nil || flags.ifDue && (e.Status != store.Waiting || e.Wake.IsZero() || time.Now().Before(e.Wake)) {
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

func resume(ctx context.Context, b backend, e store.Execution, flags attendFlags) (err error) {
	var o worker.Outcome
	id := e.ID
	switch s, here := runsHere(ctx, b, e); {
	case e.Status == store.Success:
		o, err = outcomeOf(ctx, b, id)
	case here || flags.here && s != nil:
		o, err = resumeHere(ctx, s, e, flags)
	default:
		if _, err = b.Resume(ctx, id); err == nil {
			if queued, err := b.Get(ctx, id); err == nil && queued.Detail != "" {
				fmt.Fprintln(os.Stderr, describeWait(queued)) // such as that no worker can run it
			}
			o, err = follow(ctx, b, id)
		}
	}
	if err != nil {
		return err
	}
	return conclude(ctx, b, o, e.Workflow, flags.output)
}

// runsHere reports whether it falls to this process to go on with an execution: it was run by
// hand here, or this is the only machine and it has no worker.
func runsHere(ctx context.Context, b backend, e store.Execution) (*app.Session, bool) {
	s, local := b.(*app.Session)
	if !local || s.Worker.RanHere(e) || s.Store.Shared() {
		return s, local && s.Worker.RanHere(e)
	}
	workers, err := s.Workers(ctx)
	return s, err == nil && len(workers) == 0
}

func resumeHere(ctx context.Context, s *app.Session, e store.Execution, flags attendFlags) (worker.Outcome, error) {
	d, err := s.Definition(ctx, e.Definition)
	if err == nil {
		// Whoever was to resume it when due must not try for ever. Otherwise it stays as it is.
		if err = s.CheckTypes(d); err != nil && !flags.ifDue {
			return worker.Outcome{}, err
		}
	}
	if err == nil && d.Dir != "" {
		if err = os.Chdir(d.Dir); err != nil {
			err = fmt.Errorf("go back to the folder that the execution began in: %w", err)
		}
	}
	if err != nil {
		return worker.Outcome{}, errors.Join(err, s.Worker.Strand(ctx, e, err.Error()))
	}
	return attend(ctx, s, flags.wait, func(ctx context.Context, observe func(node.Event)) (worker.Outcome, error) {
		return s.Worker.Resume(ctx, e, observe)
	})
}

func decideCommand(approve bool) *cobra.Command {
	var flags attendFlags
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
			if _, here := runsHere(ctx, b, e); err != nil || !here || e.Host == "" || noResume || e.Status != store.Waiting {
				return err
			}
			if err = resume(ctx, b, e, flags); errors.Is(err, worker.ErrConflict) {
				return nil // whoever was watching it has gone on with it
			} else if errors.Is(err, app.ErrForeign) {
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
			return printList(list, err, asJSON, "ID\tASKED\tWORKFLOW\tNODE\tMESSAGE", func(a store.Approval) []string {
				return []string{a.ID, clock(a.Created), a.Workflow, a.Node, a.Message}
			})
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
