package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/nodes/change"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

type fixFlags struct {
	shippedFlags
	agentFlags
	checkFlags
	issue, from      string
	continues        string
	attempts, bestOf int
	pr, uncommitted  bool
	follow           bool
	night            nightFlags
}

func fixCommand() *cobra.Command {
	var f fixFlags
	cmd := &cobra.Command{
		Use:   "fix TASK",
		Short: "Have an agent do a task, and get a branch whose change has passed your tests",
		Long: `Have an agent do a task in a private copy of the repository. nightherd then runs the project's
tests on the change, in a fresh sandbox, and sends failures back to the agent.

A change that passes becomes a new branch, nightherd/…; your files, index and current
branch stay as they are. The exit code is 0 only then.

With --tasks or --label it does that for each task of a list, and prints a report. --budget is
then for all of them together, and the exit code is 0 only if all have passed.`,
		Example: `  nightherd fix "the date parser drops time zones"
  nightherd fix --tasks tonight.md --jobs 3 --budget 40 --until 07:00 --combine --detach`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return fix(cmd, strings.Join(args, ""), f) },
	}
	flags := cmd.Flags()
	flags.IntVar(&f.attempts, "attempts", 3, "how many turns the agent gets")
	flags.IntVar(&f.bestOf, "best-of", 0, "have `N` agents work side by side, and keep the best change (default: one for each --agent)")
	flags.StringVar(&f.issue, "issue", "", "the `URL` of an issue on GitHub, Gitea, Forgejo or GitLab that describes the task")
	flags.BoolVar(&f.pr, "pr", false, "push the branch to origin, and open a pull request")
	flags.BoolVar(&f.follow, "follow", false, "with --pr: stay, and follow the pull request until it is merged or closed")
	flags.BoolVar(&f.uncommitted, "uncommitted", false, "start from your uncommitted changes")
	flags.StringVar(&f.from, "from", "", "the branch, tag or commit `REF` to start from (default: HEAD)")
	flags.StringVar(&f.continues, "continue", "", "go on in the conversation of this `BRANCH`, or of the run with this id")
	flags.StringVar(&f.reviewer, "review", "", "have a second `AGENT` read the change, and send its objections back to the author")
	completeFlag(cmd, "review", agentNames()...)
	f.night.addTo(cmd)
	f.checkFlags.addTo(cmd)
	f.addSwitch(cmd, "run-anyway", "start the agent even if the check fails for a reason that no change seems able to mend")
	f.agentFlags.addTo(cmd)
	f.shippedFlags.addTo(cmd)
	return cmd
}

// check finds bad usage that needs no look at the machine.
func (f fixFlags) check(task string) error {
	leastBestOf := max(1, len(f.agents))
	switch {
	case strings.TrimSpace(task+f.issue) == "" && !f.night.isNight():
		return errors.New("say what is to be done, or give --issue or --tasks")
	case f.uncommitted && f.from != "":
		return errors.New("uncommitted changes belong to HEAD, so give only one of --uncommitted and --from")
	case f.attempts < 1 || f.attempts > change.MaxAttempts:
		return fmt.Errorf("--attempts is from 1 to %d", change.MaxAttempts)
	case f.bestOf != 0 && (f.bestOf < leastBestOf || f.bestOf > change.MaxCopies):
		return fmt.Errorf("--best-of is from %d to %d", leastBestOf, change.MaxCopies)
	}
	return f.checkFollow()
}

// input returns what the flags give the workflow, except for the part that it shares with review.
func (f fixFlags) input(task string) (shipped.FixInput, error) {
	if err := f.check(task); err != nil {
		return shipped.FixInput{}, err
	}
	check, err := f.checkInput()
	if err != nil {
		return shipped.FixInput{}, err
	}
	if _, err := forge.ParseIssueURL(f.issue); err != nil && f.issue != "" {
		return shipped.FixInput{}, fmt.Errorf("--issue: %w", err)
	}
	return shipped.FixInput{
		Task:        strings.TrimSpace(task),
		Issue:       f.issue,
		From:        f.from,
		CheckInput:  check,
		Reviewer:    f.reviewer,
		Attempts:    f.attempts,
		BestOf:      max(f.bestOf, len(f.agents), 1),
		PullRequest: f.pr,
		Uncommitted: f.uncommitted,
	}, nil
}

func fix(cmd *cobra.Command, task string, f fixFlags) error {
	ctx := cmd.Context()
	if err := f.checkNight(cmd, task); err != nil {
		return badInput(err)
	}
	continued, err := findContinuation(cmd, &f)
	if err != nil {
		return err
	}
	input, err := f.input(task)
	if err != nil {
		return badInput(err)
	}
	run, err := newShippedRun(cmd, shipped.Fix, f.shippedFlags)
	if err != nil {
		return err
	}
	defer run.app.Close()
	input.CommonInput, err = run.useAgents(cmd, f.agentFlags)
	if err != nil {
		return badInput(err)
	}
	if input.Issue != "" {
		if err := checkIssue(ctx, run, input.Issue); err != nil {
			return badInput(fmt.Errorf("--issue: %w", err))
		}
	}
	if continued != nil {
		if input, err = continued.input(ctx, run.app, input); err != nil {
			return badInput(fmt.Errorf("--continue: %w", err))
		}
		if continued.earlier != nil {
			run.fingerprint = continued.earlier.Fingerprint
		}
	}
	if input.PullRequest {
		if err := checkPullRequest(ctx, run); err != nil {
			return badInput(fmt.Errorf("--pr: %w", err))
		}
	}
	if f.night.isNight() {
		return run.executeNight(ctx, f.night, input)
	}
	if err := run.execute(ctx, input.Item()); err != nil || !f.follow {
		return err
	}
	return followAfterFix(ctx, run.outcome)
}

func (r shippedResult) printFix(ctx context.Context) error {
	item := r.judgedItem(ctx, shipped.FixVerdictNode)
	if item == nil {
		printPatches(r.outcome.ID)
		return outcomeError(r.outcome, r.name)
	}
	result, err := shipped.ReadFixResult(item)
	if err != nil {
		return err
	}
	result.Execution = r.outcome.ID
	result.DurationSeconds = r.took.Seconds()
	printErr := r.printEither(result, fixSummary(result, r.took))
	return errors.Join(r.exitError(result.Judgement), printErr)
}

// printPatches names the changes that an execution has left on this machine.
func printPatches(id string) {
	dir, err := config.FindDir()
	if err != nil {
		return
	}
	for _, patch := range workspace.Patches(dir.Execution(id)) {
		fmt.Fprintln(os.Stderr, "The change so far is in", patch)
	}
}

func fixSummary(result shipped.FixResult, took time.Duration) string {
	rows := []string{"", result.Summary, proof.Row("Time", took.String())}
	switch {
	case result.Branch != nil:
		rows = append(rows, proof.Row("Branch", *result.Branch))
	case result.Changed:
		rows = append(rows, proof.Row("Patch", result.PatchFile))
	}
	if result.LogFile != "" && !result.Passed {
		rows = append(rows, proof.Row("Log", result.LogFile))
	}
	if result.PullRequest != nil {
		rows = append(rows, proof.Row("Opened", result.PullRequest.URL))
	}
	if !result.Passed {
		rows = append(rows, proof.Row("Go on", "nightherd fix --continue "+execution.ShortID(result.Execution)+` "ANSWER OR HINT"`))
	}
	return strings.Join(rows, "\n")
}
