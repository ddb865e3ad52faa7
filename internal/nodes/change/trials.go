package change

import (
	"context"
	"errors"

	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/proof/check"
	"github.com/nightherd-dev/nightherd/internal/proof/testedits"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// gather runs the check as often as it takes to judge the change.
func (v *verification) gather(ctx context.Context, j *judgement, split testedits.Split, texts *changeTexts) error {
	rules := v.params.rules
	rules.Before = texts.before
	rules.After = texts.after
	// All the trials of a version are about the same files.
	trees := map[proof.Version]string{}
	err := proof.Gather(ctx, &j.Evidence, split, rules, func(ctx context.Context, trial proof.Trial) (*proof.Run, error) {
		if trees[trial.Version] == "" {
			tree, err := v.treeOf(ctx, j.change, trial)
			if err != nil {
				return nil, err
			}
			trees[trial.Version] = tree
		}
		v.reportStart(trial)
		run, err := v.check(ctx, trialRequest(trees[trial.Version], j.change, trial))
		if err != nil {
			return nil, err
		}
		v.reportEnd(trial, run)
		return run, nil
	})
	return errors.Join(err, texts.err)
}

// treeOf builds the files that a trial is about.
func (v *verification) treeOf(ctx context.Context, change *workspace.Change, trial proof.Trial) (string, error) {
	w := v.workspace
	switch trial.Version {
	case proof.OldCode:
		return w.WorkingBase, nil
	case proof.NewCode:
		return change.WorkingTree, nil
	case proof.NewTestsOnOldCode:
		return w.Mix(ctx, w.WorkingBase, change.WorkingTree, trial.Replacements)
	default:
		return w.Mix(ctx, change.WorkingTree, w.WorkingBase, trial.Replacements)
	}
}

func trialRequest(tree string, change *workspace.Change, trial proof.Trial) check.Request {
	request := check.Request{Tree: tree, Number: trial.Number, Only: trial.Only, Name: string(trial.Version)}
	request.Keep = trial.Version == proof.NewCode || trial.Version == proof.NewTestsOnOldCode
	if trial.Version == proof.NewCode && trial.Number == 0 {
		request.Watch = changedPaths(change)
	}
	return request
}

func baselineRequest(w *workspace.Workspace, number int) check.Request {
	return check.Request{Tree: w.WorkingBase, Number: number, Name: string(proof.OldCode)}
}

// planBaselineRepeats has the baseline repeated while the agent works, since proof needs it to fail more than once.
func (v *verification) planBaselineRepeats() {
	isolation.PlanBackgroundWork(v.call, func(ctx context.Context) {
		runner := v.newRunner()
		defer runner.Close()
		for number := range proof.BaselineRuns {
			// The step that needs the run makes it again, and reports what goes wrong.
			request := baselineRequest(v.workspace, number)
			request.InAdvance = true
			if _, err := runner.Run(ctx, request); err != nil {
				return
			}
		}
	})
}

func (v *verification) newRunner() *check.Runner {
	return check.NewRunner(v.sandbox, v.call.Redactor, v.workspace, v.params.check)
}

func (v *verification) check(ctx context.Context, request check.Request) (*proof.Run, error) {
	outcome, err := v.runner.Run(ctx, request)
	if err != nil {
		return nil, err
	}
	return v.runOf(outcome), nil
}

func (v *verification) runOf(outcome *check.Outcome) *proof.Run {
	return &proof.Run{
		Passed:       outcome.Passed(),
		ExitCode:     outcome.Process.ExitCode,
		TimedOut:     outcome.Process.TimedOut,
		InSetup:      outcome.InSetup,
		Limit:        outcome.Process.Limit,
		Duration:     outcome.Process.Duration,
		Output:       outcome.Output,
		LogFile:      outcome.Log,
		RefusedHosts: outcome.Process.Refused,
		Sandbox:      isolation.Report(v.call, outcome.Process),
		Results:      outcome.Results,
		Unopened:     outcome.Unopened,
	}
}

// changedPaths is not nil, even if the change only deletes files.
func changedPaths(change *workspace.Change) []string {
	paths := []string{}
	for _, file := range change.Files {
		if file.Status != workspace.Deleted {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// changeTexts reads the files of a change as they were and as they are.
type changeTexts struct {
	before, after testedits.Reader
	// err is the first error in reading one.
	err error
}

func (v *verification) openTexts(ctx context.Context, change *workspace.Change) (*changeTexts, error) {
	var oldPaths []string
	for _, file := range change.Files {
		oldPaths = append(oldPaths, file.From)
	}
	before, err := v.workspace.Texts(ctx, v.workspace.WorkingBase, oldPaths)
	if err != nil {
		return nil, err
	}
	after, err := v.workspace.Texts(ctx, change.WorkingTree, changedPaths(change))
	if err != nil {
		return nil, err
	}
	texts := &changeTexts{}
	texts.before = texts.reader(ctx, before)
	texts.after = texts.reader(ctx, after)
	return texts, nil
}

func (c *changeTexts) reader(ctx context.Context, texts *workspace.Texts) testedits.Reader {
	return func(path string) (string, bool) {
		text, ok, err := texts.Read(ctx, path)
		if c.err == nil {
			c.err = err
		}
		return text, ok
	}
}

// splitChange tells the change's edits to tests from those to the code.
func (v *verification) splitChange(change *workspace.Change, texts *changeTexts, before *proof.Run) testedits.Split {
	return testedits.Find(testedits.Change{
		Files:      change.Files,
		Before:     texts.before,
		After:      texts.after,
		Check:      v.lineWithSetup(),
		Folder:     v.params.check.Folder,
		Tests:      v.params.tests,
		NamesTests: len(before.Results.Tests) > 0,
	})
}
