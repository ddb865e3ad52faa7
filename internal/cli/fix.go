package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/nodes/change"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

type fixFlags struct {
	shippedFlags
	verify, issue                                  string
	attempts, bestOf                               int
	protect, include                               []string
	pr, allowTestEdits, allowPackages, uncommitted bool
}

func fixCommand() *cobra.Command {
	var f fixFlags
	cmd := &cobra.Command{
		Use:   "fix TASK --verify COMMAND",
		Short: "Have an agent do a task, and get a branch whose change has passed your check",
		Long: `Have an agent do a task in a private copy of the repository. nightherd then runs the check on
the change, in a fresh sandbox, and sends failures back to the agent.

A change that passes becomes a new branch, nightherd/…; your files, index and current
branch stay as they are. The exit code is 0 only then.`,
		Example:           `  nightherd fix "the date parser drops time zones" --verify "go test ./..."`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return fix(cmd, strings.Join(args, ""), f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.verify, "verify", "", "the check: a shell `COMMAND` that exits with 0 if the task is done")
	flags.IntVar(&f.attempts, "attempts", 3, "how many turns the agent gets")
	flags.IntVar(&f.bestOf, "best-of", 0, "have `N` agents work side by side, and keep the best change (default: one for each --agent)")
	flags.StringVar(&f.issue, "issue", "", "the `URL` of a GitHub issue that describes the task")
	flags.BoolVar(&f.pr, "pr", false, "push the branch to origin, and open a pull request")
	flags.StringArrayVar(&f.protect, "protect", nil, "a `PATTERN` for files that must not change")
	flags.BoolVar(&f.allowTestEdits, "allow-test-edits", false, "accept a pass that depends on edits to tests")
	flags.BoolVar(&f.allowPackages, "allow-packages", false, "let the agent and the check reach your package sources")
	flags.BoolVar(&f.uncommitted, "uncommitted", false, "start from your uncommitted changes")
	flags.StringArrayVar(&f.include, "include", nil, "a `PATTERN` for ignored files to show, such as .env")
	f.addTo(cmd)
	return cmd
}

// check finds bad usage that needs no look at the machine.
func (f fixFlags) check(task string) error {
	leastBestOf := max(1, len(f.agents))
	switch {
	case strings.TrimSpace(task+f.issue) == "":
		return errors.New("say what is to be done, or give --issue")
	case strings.TrimSpace(f.verify) == "":
		return errors.New(`--verify is required: a command that passes once the task is done, such as "make test"`)
	case f.attempts < 1 || f.attempts > change.MaxAttempts:
		return fmt.Errorf("--attempts is from 1 to %d", change.MaxAttempts)
	case f.bestOf != 0 && (f.bestOf < leastBestOf || f.bestOf > change.MaxCopies):
		return fmt.Errorf("--best-of is from %d to %d", leastBestOf, change.MaxCopies)
	}
	for flag, patterns := range map[string][]string{"--protect": f.protect, "--include": f.include} {
		for _, pattern := range patterns {
			if err := workspace.CheckPattern(pattern); err != nil {
				return fmt.Errorf("%s: %w", flag, err)
			}
		}
	}
	return nil
}

// input returns what the flags give the workflow, except for the part that it shares with review.
func (f fixFlags) input(task string) (shipped.FixInput, error) {
	if err := f.check(task); err != nil {
		return shipped.FixInput{}, err
	}
	script, err := shell.Build([]shell.Piece{{Text: f.verify}}, false)
	if err != nil {
		return shipped.FixInput{}, fmt.Errorf("--verify: %w", err)
	}
	issue, err := parseIssueURL(f.issue)
	if err != nil {
		return shipped.FixInput{}, fmt.Errorf("--issue: %w", err)
	}
	return shipped.FixInput{
		Task:           strings.TrimSpace(task),
		Issue:          issue,
		Verify:         f.verify,
		Programs:       script.Programs,
		Attempts:       f.attempts,
		BestOf:         max(f.bestOf, len(f.agents), 1),
		Protect:        f.protect,
		Include:        f.include,
		PullRequest:    f.pr,
		AllowTestEdits: f.allowTestEdits,
		AllowPackages:  f.allowPackages,
		Uncommitted:    f.uncommitted,
	}, nil
}

// parseIssueURL returns nil for "".
func parseIssueURL(url string) (*shipped.Issue, error) {
	if url == "" {
		return nil, nil
	}
	parts := regexp.MustCompile(`^https?://[^/]+/([\w.-]+)/([\w.-]+)/issues/(\d+)/?(?:[#?].*)?$`).FindStringSubmatch(url)
	if parts == nil {
		return nil, fmt.Errorf("expected a URL that ends in /OWNER/REPOSITORY/issues/NUMBER, got %q", url)
	}
	return &shipped.Issue{Owner: parts[1], Repository: parts[2], Number: parts[3]}, nil
}

func fix(cmd *cobra.Command, task string, f fixFlags) error {
	ctx := cmd.Context()
	input, err := f.input(task)
	if err != nil {
		return badInput(err)
	}
	run, err := newShippedRun(cmd, shipped.Fix, f.shippedFlags)
	if err != nil {
		return err
	}
	defer run.app.Close()
	input.CommonInput = run.input
	if input.PullRequest {
		if err := checkPullRequest(ctx, run); err != nil {
			return badInput(fmt.Errorf("--pr: %w", err))
		}
	}

	began := time.Now()
	executions, outcome, err := run.execute(ctx, input.Item())
	if err != nil {
		return err
	}
	item := fixResultItem(ctx, executions, outcome)
	if item == nil {
		for _, patch := range workspace.Patches(run.app.Dir.Execution(outcome.ID)) {
			fmt.Fprintln(os.Stderr, "The change so far is in", patch)
		}
		return verdict(outcome, shipped.Fix)
	}
	result, err := shipped.ReadFixResult(item)
	if err != nil {
		return err
	}
	took := time.Since(began).Round(100 * time.Millisecond)
	result.DurationSeconds = took.Seconds()
	printErr := f.print(result, fixSummary(result, took))
	if outcome.Step == shipped.FixGiveUpNode {
		return errors.Join(errors.New(result.Reason), printErr)
	}
	return errors.Join(verdict(outcome, shipped.Fix), printErr)
}

// checkPullRequest finds what would stop a pull request, before any work is paid for.
func checkPullRequest(ctx context.Context, run *shippedRun) error {
	_, err := run.app.Credentials.Find(credential.GitHub, run.settings.Credentials[credential.GitHub])
	if err != nil {
		return err
	}
	url := run.input.Repository
	if !workspace.IsURL(url) {
		if url, err = workspace.RemoteURL(ctx, run.input.Repository, "origin"); err != nil {
			return err
		}
	}
	_, _, err = change.RepositoryName(url)
	return err
}

// fixResultItem returns the item that a run has ended with. For one that has stopped short, that
// is the change with its verdict, or nil if it did not get so far.
func fixResultItem(ctx context.Context, executions *service.Service, outcome execution.Outcome) *value.Object {
	if outcome.Status == execution.Success {
		return outcome.Items[0].JSON
	}
	record, err := executions.Report(ctx, outcome.ID)
	if err != nil {
		return nil
	}
	// The indexes are those of the node's run, its output and the item.
	given, _ := value.ParsePath(shipped.FixVerdictNode + "[0][0][0]").Get(record.Nodes.Value)
	item, _ := given.(*value.Object)
	return item
}

func fixSummary(result shipped.FixResult, took time.Duration) string {
	rows := []string{"", result.Summary, proof.Row("Time", took.String())}
	switch {
	case result.Branch != nil:
		rows = append(rows, proof.Row("Branch", *result.Branch))
	case proof.Verdict(result.Verdict) != proof.Unchanged:
		rows = append(rows, proof.Row("Patch", result.PatchFile))
	}
	if result.LogFile != "" && !result.Passed {
		rows = append(rows, proof.Row("Log", result.LogFile))
	}
	if result.PullRequest != nil {
		rows = append(rows, proof.Row("Opened", result.PullRequest.URL))
	}
	return strings.Join(rows, "\n")
}
