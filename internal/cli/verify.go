package cli

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

type verifyFlags struct {
	shippedFlags
	checkFlags
	base string
}

func verifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify [REF]",
		Short: "Judge a branch or your working tree test by test, with no agent",
		Long: `Run the project's check without a change and with it, and say which tests the change fixes,
breaks or removes. The verdict is the one that fix gives an agent's change.

The change is all that has happened on REF since it left the main branch. Without REF it is
your working tree, with uncommitted and untracked files. The exit code is 0 only if it passes.`,
		Example:           "  nightherd verify my-branch --require-proof",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return verifyChange(cmd, strings.Join(args, ""), f) },
	}
	cmd.Flags().StringVar(&f.base, "base", "auto", "the branch or commit to compare with")
	f.checkFlags.addTo(cmd)
	f.shippedFlags.addTo(cmd)
	return cmd
}

func verifyChange(cmd *cobra.Command, ref string, f verifyFlags) error {
	ctx := cmd.Context()
	check, err := f.checkFlags.input()
	if err != nil {
		return badInput(err)
	}
	run, err := newShippedRun(cmd, shipped.Verify, f.shippedFlags)
	if err != nil {
		return err
	}
	defer run.app.Close()
	input := shipped.VerifyInput{Repository: f.repository, CheckInput: check, Ref: ref, Base: cmp.Or(f.base, "auto")}

	began := time.Now()
	executions, outcome, err := run.execute(ctx, input.Item())
	if err != nil {
		return err
	}
	item := resultItem(ctx, executions, outcome, shipped.VerifyVerdictNode)
	if item == nil {
		return outcomeError(outcome, shipped.Verify)
	}
	result, err := shipped.ReadVerifyResult(item)
	if err != nil {
		return err
	}
	took := time.Since(began).Round(100 * time.Millisecond)
	result.DurationSeconds = took.Seconds()
	printErr := f.print(result, "\n"+result.Summary+"\n"+proof.Row("Time", took.String()))
	if !result.Passed {
		return errors.Join(errors.New(result.Reason), printErr)
	}
	return printErr
}
