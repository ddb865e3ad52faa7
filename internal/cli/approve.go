package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
)

type decisionFlags struct {
	foregroundFlags
	approved bool
	comment  string
	noResume bool
}

func approveCommand() *cobra.Command {
	return decisionCommand("approve ID", "Approve what an execution is asking", decisionFlags{approved: true})
}

func rejectCommand() *cobra.Command {
	return decisionCommand("reject ID", "Reject what an execution is asking", decisionFlags{approved: false})
}

func decisionCommand(use, summary string, flags decisionFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   use,
		Short: summary,
		Long: `Decide what an execution is asking. ID is the execution's, or the approval's.

A server's execution goes on there. A local one, which a command such as run or fix
began on this machine, goes on here, as with resume.`,
		Args: cobra.ExactArgs(1),
		RunE: onBackend(func(ctx context.Context, b backend, args []string) error {
			return decide(ctx, b, args[0], flags)
		}),
	}
	cmd.Flags().StringVar(&flags.comment, "comment", "", "a comment, which the workflow can read")
	cmd.Flags().BoolVar(&flags.noResume, "no-resume", false, "only store the decision")
	flags.addTo(cmd)
	addServerFlag(cmd)
	return cmd
}

func decide(ctx context.Context, b backend, id string, flags decisionFlags) error {
	if err := flags.output.check(); err != nil {
		return err
	}
	id, err := resolveApprovalID(ctx, b, id)
	if err != nil {
		return err
	}
	approval, err := b.Decide(ctx, id, node.Decision{Approved: flags.approved, Comment: flags.comment, By: userName()})
	if err != nil {
		return err
	}
	printNote(approval.Node + ": " + describeDecision(approval.Decision))
	if flags.noResume {
		return nil
	}
	return resumeAfterDecision(ctx, b, approval.Execution, flags.foregroundFlags)
}

// resumeAfterDecision goes on with a waiting execution that began on this machine. A server goes on
// with any other by itself.
func resumeAfterDecision(ctx context.Context, b backend, id string, flags foregroundFlags) error {
	e, err := b.Get(ctx, id)
	if err != nil {
		return err
	}
	executions, isThisMachine := b.(*service.Service)
	if !isThisMachine || !executions.BeganHere(e) || e.Status != execution.Waiting {
		return nil
	}
	err = resumeAndPrint(ctx, b, e, resumeFlags{foregroundFlags: flags})
	if errors.Is(err, execution.ErrConflict) {
		// The command that was waiting for the decision has gone on with it.
		return nil
	}
	if errors.Is(err, definition.ErrForeignType) {
		// The decision is stored, and the Go program that has the node types can go on with it.
		printNote(err.Error())
		return nil
	}
	return err
}

// userName returns the name under which decisions are recorded.
func userName() string {
	current, err := user.Current()
	if err != nil {
		return fmt.Sprint("uid ", os.Getuid())
	}
	return current.Username
}

// describeDecision says how an approval stands. A nil decision is that of an open one.
func describeDecision(decision *node.Decision) string {
	if decision == nil {
		return "open"
	}
	if decision.TimedOut {
		return "timed out"
	}
	verb := "rejected"
	if decision.Approved {
		verb = "approved"
	}
	return labelled(verb+" by "+decision.By, decision.Comment)
}
