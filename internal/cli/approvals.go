package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

func approvalsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "List the questions that await a decision",
		Args:  cobra.NoArgs,
		RunE: onBackend(func(ctx context.Context, b backend, _ []string) error {
			approvals, err := b.Approvals(ctx)
			if err != nil {
				return err
			}
			return printList(approvals, asJSON, "ID\tASKED\tWORKFLOW\tTITLE\tNODE\tMESSAGE", func(a execution.Approval) []string {
				return []string{a.ID, formatTime(a.Created), a.Workflow, a.Title, a.Node, a.Message}
			})
		}),
	}
	addJSONFlag(cmd, &asJSON)
	addServerFlag(cmd)
	return cmd
}
