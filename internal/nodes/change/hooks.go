package change

// This file makes the user's git hooks part of the check, and finds out before an agent is paid whether
// its change could be committed at all.

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/proof/check"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

const withoutHooks = "--no-hooks, or `no_hooks: true` in .nightherd.yaml, leaves your hooks out"

// checkCommitting fails if no change could be committed, unless the user wants the run all the same.
func (v *verification) checkCommitting(ctx context.Context, before *proof.Run) error {
	trials := []func(context.Context) error{v.workspace.CheckSigning}
	// A hook runs after the setup, which the agent may be there to mend.
	if !before.InSetup {
		trials = append(trials, v.tryPreCommit, v.tryTitle)
	}
	for _, try := range trials {
		err := try(ctx)
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return err
		case v.workspace.Project.RunAnyway:
			v.call.Warn("%s", err)
		default:
			return node.Permanent(fmt.Errorf("no change could be committed: %w", err))
		}
	}
	return nil
}

// tryPreCommit runs the hook with nothing staged. It may well fail then, as it does if it runs the tests.
// Only a failure for want of a program or a host is one that no change could mend.
func (v *verification) tryPreCommit(ctx context.Context) error {
	w := v.workspace
	if !w.HasHook(workspace.PreCommit) {
		return nil
	}
	v.reportActivity("trying your pre-commit hook")
	outcome, err := v.runner.RunHook(ctx, check.HookRequest{Name: workspace.PreCommit, Tree: w.WorkingBase})
	if err != nil || outcome.Passed() {
		return err
	}
	const notExecutable, notFound = 126, 127
	lacksProgram := regexp.MustCompile("(?m)(: (command )?|` )not found\\b|No module named '?pre_commit")
	advice := "name the program that it lacks with --program"
	switch code := outcome.Process.ExitCode; {
	case w.Hooks.Python != "" && regexp.MustCompile(`(Initializing|Installing) environment`).MatchString(outcome.Output):
		advice = "run `pre-commit install-hooks` first"
	case len(outcome.Process.Refused) > 0:
		advice = "let it reach its hosts with --allow-host " + strings.Join(outcome.Process.Refused, " --allow-host ")
	case code != notExecutable && code != notFound && !lacksProgram.MatchString(outcome.Output):
		return nil
	}
	return fmt.Errorf("your pre-commit hook cannot run in the sandbox:\n%s\nTo mend that, %s. %s", lastLines(outcome), advice, withoutHooks)
}

// tryTitle asks the commit-msg hook about the first line of the task, which becomes that of the commit.
func (v *verification) tryTitle(ctx context.Context) error {
	w := v.workspace
	if strings.TrimSpace(v.task) == "" || !w.HasHook(workspace.CommitMsg) {
		return nil
	}
	v.reportActivity("trying your commit-msg hook")
	title := message{title: v.call.Redactor.Text(v.task)}.shortened()
	_, _, err := acceptedMessage(ctx, v.runner, w.WorkingBase, title)
	return err
}

// passPreCommit runs the hook on a change, if the user has one. A formatter's edits are taken into the
// change and the hook is run again, as the user would do. It returns the change and the hook's last run.
func (v *verification) passPreCommit(ctx context.Context, change *workspace.Change) (*workspace.Change, *proof.Run, error) {
	w := v.workspace
	if !w.HasHook(workspace.PreCommit) || w.IsEmpty(change) || len(refusalsOf(change)) > 0 || proof.Question(v.turn.output) != "" {
		return change, nil, nil
	}
	v.reportActivity("running your pre-commit hook")
	outcome, err := v.runner.RunHook(ctx, check.HookRequest{Name: workspace.PreCommit, Tree: change.WorkingTree})
	if err != nil {
		return nil, nil, err
	}
	// Work that is only to be judged stays as it is, and so does work that a reviewer has read.
	if len(outcome.HookResult) == 0 || change.Given || v.review != nil {
		return change, v.runOf(outcome), nil
	}
	applied, err := w.ApplyEdits(ctx, v.sandbox, outcome.HookResult)
	if err != nil || !applied {
		return change, v.runOf(outcome), err
	}
	v.log("your pre-commit hook has edited the change")
	change, err = w.Snapshot(ctx, v.sandbox)
	if err != nil {
		return nil, nil, err
	}
	outcome, err = v.runner.RunHook(ctx, check.HookRequest{Name: workspace.PreCommit, Tree: change.WorkingTree})
	if err != nil {
		return nil, nil, err
	}
	return change, v.runOf(outcome), nil
}

// lastLines returns the end of what a hook has printed, indented.
func lastLines(outcome *check.Outcome) string {
	const shown = 15
	lines := strings.Split(strings.TrimSpace(outcome.Output), "\n")
	return markdownBlock(cmp.Or(strings.Join(lines[max(0, len(lines)-shown):], "\n"), fmt.Sprint("exit code ", outcome.Process.ExitCode)))
}
