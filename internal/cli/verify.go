package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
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
	check, err := f.checkInput()
	if err != nil {
		return badInput(err)
	}
	run, err := newShippedRun(cmd, shipped.Verify, f.shippedFlags)
	if err != nil {
		return err
	}
	defer run.app.Close()
	input := shipped.VerifyInput{Repository: f.repository, CheckInput: check, Ref: ref, Base: cmp.Or(f.base, "auto")}
	return run.execute(cmd.Context(), input.Item())
}

func (r shippedResult) printVerify(ctx context.Context) error {
	item := r.judgedItem(ctx, shipped.VerifyVerdictNode)
	if item == nil {
		return outcomeError(r.outcome, r.name)
	}
	result, err := shipped.ReadVerifyResult(item)
	if err != nil {
		return err
	}
	if r.outcome.Step == shipped.GiveUpNode {
		releaseWorkspaces(r.outcome.ID)
	}
	result.DurationSeconds = r.took.Seconds()
	printErr := r.printEither(result, verifySummary(result, r.took))
	return errors.Join(r.exitError(result.Judgement), printErr)
}

// releaseWorkspaces removes the copies that a failed execution would keep for resume. After a
// verdict there is nothing to resume, and a hook would leave a copy at every failure.
func releaseWorkspaces(id string) {
	dir, err := config.FindDir()
	if err == nil {
		err = workspace.Release(dir.Execution(id))
	}
	if err != nil {
		printWarning(err.Error())
	}
}

// verifySummary begins with what the failed tests have printed, since whoever reads it has to mend them.
func verifySummary(result shipped.VerifyResult, took time.Duration) string {
	rows := []string{"", result.Summary, proof.Row("Base", fmt.Sprintf("%.12s", result.Base)), proof.Row("Time", took.String())}
	if !result.Passed && result.LogFile != "" {
		rows = append(rows, proof.Row("Log", result.LogFile))
	}
	summary := strings.Join(rows, "\n")
	if result.Passed || result.Failures == "" {
		return summary
	}
	return "\n" + strings.TrimSpace(result.Failures) + "\n" + summary
}
