package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/change"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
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

// input returns the fields that the flags give the workflow.
func (f fixFlags) input(task string) (*value.Object, error) {
	if f.bestOf == 0 {
		f.bestOf = max(1, len(f.agents))
	}
	script, err := shell.Build([]shell.Piece{{Text: f.verify}}, false)
	switch {
	case strings.TrimSpace(task+f.issue) == "":
		return nil, errors.New("say what is to be done, or give --issue")
	case strings.TrimSpace(f.verify) == "":
		return nil, errors.New(`--verify is required: a command that passes once the task is done, such as "make test"`)
	case err != nil:
		return nil, fmt.Errorf("--verify: %w", err)
	case f.attempts < 1 || f.attempts > change.MaxAttempts:
		return nil, fmt.Errorf("--attempts is from 1 to %d", change.MaxAttempts)
	case f.bestOf < max(1, len(f.agents)) || f.bestOf > change.MaxCopies:
		return nil, fmt.Errorf("--best-of is from %d to %d", max(1, len(f.agents)), change.MaxCopies)
	}
	for flag, patterns := range map[string][]string{"--protect": f.protect, "--include": f.include} {
		for _, pattern := range patterns {
			if err := workspace.CheckPattern(pattern); err != nil {
				return nil, fmt.Errorf("%s: %w", flag, err)
			}
		}
	}
	input := value.NewObject(
		"task", strings.TrimSpace(task), "verify", f.verify, "programs", value.Strings(script.Programs), "attempts", value.Int(f.attempts), "best_of", value.Int(f.bestOf),
		"protect", value.Strings(f.protect), "include", value.Strings(f.include), "pull_request", f.pr,
		"allow_test_edits", f.allowTestEdits, "allow_packages", f.allowPackages, "uncommitted", f.uncommitted,
	)
	if parts := regexp.MustCompile(`^https?://[^/]+/([\w.-]+)/([\w.-]+)/issues/(\d+)/?(?:[#?].*)?$`).FindStringSubmatch(f.issue); parts != nil {
		input.Set("issue", value.NewObject("owner", parts[1], "repository", parts[2], "number", parts[3]))
	} else if f.issue != "" {
		return nil, fmt.Errorf("--issue: expected a URL that ends in /OWNER/REPOSITORY/issues/NUMBER, got %q", f.issue)
	}
	return input, nil
}

func fix(cmd *cobra.Command, task string, f fixFlags) error {
	input, err := f.input(task)
	if err != nil {
		return badInput(err)
	}
	j, err := newJob(cmd, f.shippedFlags)
	if err != nil {
		return err
	}
	defer j.app.Close()
	j.input.Merge(input)
	if f.issue != "" {
		j.nodes("github")[0].Delete("disabled")
	}
	if f.pr {
		if err := j.checkPullRequest(cmd.Context(), f.repository); err != nil {
			return badInput(fmt.Errorf("--pr: %w", err))
		}
	}
	began := time.Now()
	item, err := j.run(cmd.Context(), "Best")
	if !item.Has("verdict") {
		return err
	}
	took := time.Since(began).Round(100 * time.Millisecond)
	if f.output == "json" {
		return errors.Join(err, printJSON(fixResult(item, took)))
	}
	printLines(fixSummary(item, took))
	return err
}

// checkPullRequest finds what would stop a pull request, before any work is paid for.
func (j *job) checkPullRequest(ctx context.Context, repository string) (err error) {
	if _, err := j.app.Credentials.Find(credential.GitHub, j.nodes("publish")[0].Nested("credentials").Nested(credential.GitHub).String("name")); err != nil {
		return err
	}
	if !workspace.IsURL(repository) {
		if repository, err = workspace.RemoteURL(ctx, repository, "origin"); err != nil {
			return err
		}
	}
	_, _, err = change.RepositoryName(repository)
	return err
}

func fixResult(item node.Args, took time.Duration) *value.Object {
	result := &value.Object{}
	for name := range strings.FieldsSeq(`passed verdict reason branch commit pull_request agent output attempts change patch_file test_edits protected files_left_out
		before after with_original_tests total_cost_usd total_tokens candidates`) {
		result.Set(name, value.OrNull(item.Get(name)))
	}
	result.Set("duration_seconds", value.Float(took.Seconds()))
	return result
}

func fixSummary(item node.Args, took time.Duration) string {
	text := fmt.Sprintf("\n%s\nTime      %v", item.String("summary"), took)
	if item.Has("branch") {
		text += "\nBranch    " + item.String("branch")
	} else if item.String("verdict") != "unchanged" {
		text += "\nPatch     " + item.String("patch_file")
	}
	if log := item.Nested("after").String("log_file"); log != "" && !item.Bool("passed") {
		text += "\nLog       " + log
	}
	if item.Has("pull_request") {
		text += "\nOpened    " + item.Nested("pull_request").String("url")
	}
	return text
}
