package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/nodes/change"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

type reviewFlags struct {
	shippedFlags
	agentFlags
	base, failOn string
	reviewers    int
}

func reviewCommand() *cobra.Command {
	var f reviewFlags
	cmd := &cobra.Command{
		Use:   "review",
		Short: "Have agents review your change, and get one report",
		Long: `Have agents review all that has changed since your branch left the main one, uncommitted
changes included. They read a private copy, and can change nothing.`,
		Example:           "  nightherd review --agent claude,codex --fail-on high",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return reviewChange(cmd, f) },
	}
	cmd.Flags().StringVar(&f.base, "base", "auto", "the branch or commit to compare with")
	cmd.Flags().IntVar(&f.reviewers, "reviewers", 2, "how many there are; at least one for each --agent")
	cmd.Flags().StringVar(&f.failOn, "fail-on", "", "exit with 1 for a finding of this `SEVERITY` or above: high, medium or low")
	f.agentFlags.addTo(cmd)
	f.shippedFlags.addTo(cmd)
	return cmd
}

func (f reviewFlags) check() error {
	if f.failOn != "" && !slices.Contains(shipped.Severities(), shipped.Severity(f.failOn)) {
		return fmt.Errorf("--fail-on is high, medium or low, not %q", f.failOn)
	}
	if f.reviewers < 1 || f.reviewers > change.MaxCopies {
		return fmt.Errorf("--reviewers is from 1 to %d", change.MaxCopies)
	}
	return nil
}

func reviewChange(cmd *cobra.Command, f reviewFlags) error {
	if err := f.check(); err != nil {
		return badInput(err)
	}
	run, err := newShippedRun(cmd, shipped.Review, f.shippedFlags)
	if err != nil {
		return err
	}
	defer run.app.Close()
	common, err := run.useAgents(cmd, f.agentFlags)
	if err != nil {
		return badInput(err)
	}
	// An empty base, as from a variable that is not set, would leave nothing to compare.
	input := shipped.ReviewInput{CommonInput: common, Base: cmp.Or(f.base, "auto"), Reviewers: max(f.reviewers, len(f.agents))}
	run.options.failOn = f.failOn
	return run.execute(cmd.Context(), input.Item())
}

func (r shippedResult) printReview() error {
	if err := outcomeError(r.outcome, r.name); err != nil {
		return err
	}
	result, err := shipped.ReadReviewResult(r.outcome.Items[0].JSON)
	if err != nil {
		return err
	}
	if err := r.printEither(result, result.Report); err != nil {
		return err
	}
	if result.HasFinding(shipped.Severity(r.options.failOn)) {
		return fmt.Errorf("there is a finding of %s severity or above", r.options.failOn)
	}
	return nil
}
