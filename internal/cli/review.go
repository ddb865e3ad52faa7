package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/change"
	"github.com/nightherd-dev/nightherd/internal/value"
)

type reviewFlags struct {
	shippedFlags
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
	f.addTo(cmd)
	return cmd
}

func reviewChange(cmd *cobra.Command, f reviewFlags) error {
	severities := []string{"high", "medium", "low"}
	fatal := severities[:slices.Index(severities, f.failOn)+1]
	if f.failOn != "" && len(fatal) == 0 {
		return badInput(fmt.Errorf("--fail-on is high, medium or low, not %q", f.failOn))
	} else if f.reviewers < 1 || f.reviewers > change.MaxCopies {
		return badInput(fmt.Errorf("--reviewers is from 1 to %d", change.MaxCopies))
	}
	j, err := newJob(cmd, f.shippedFlags)
	if err != nil {
		return err
	}
	defer j.app.Close()
	j.input.Merge(value.NewObject("base", f.base, "reviewers", value.Int(max(f.reviewers, len(f.agents)))))
	item, err := j.run(cmd.Context(), "Report")
	if err != nil {
		return err
	}
	if f.output == "json" {
		err = printJSON(item.Object)
	} else {
		printLines(item.String("report"))
	}
	if slices.ContainsFunc(item.Objects("findings"), func(finding node.Args) bool { return slices.Contains(fatal, finding.String("severity")) }) {
		return fmt.Errorf("there is a finding of %s severity or above", f.failOn)
	}
	return err
}
