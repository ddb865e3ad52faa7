package proof

import (
	"context"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/proof/results"
	"github.com/nightherd-dev/nightherd/internal/proof/testedits"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// Version is one of the sets of files that the check is run on.
type Version string

// The versions. Their values name the log files.
const (
	// OldCode is the repository without the change.
	OldCode Version = "before"
	// NewCode is the repository with the whole change.
	NewCode Version = "after"
	// OriginalTests is the new code with the tests as they were.
	OriginalTests Version = "original-tests"
	// NewTestsOnOldCode is the old code with the tests as they are now.
	NewTestsOnOldCode Version = "new-tests"
	// FailingExits is the new code, in which each new exit with 0 has been made to fail.
	FailingExits Version = "failing-exits"
)

// Trial asks for one run of the check.
type Trial struct {
	Version Version
	// Replacements make OriginalTests and FailingExits of the new code, and NewTestsOnOldCode of the old.
	Replacements []workspace.Replacement
	// Number tells repeats apart, and starts at 0.
	Number int
	// Only, if set, holds the tests that matter. The runner may then leave the others out, and
	// may use the checkout that an earlier run has built.
	Only []results.Test
}

// Runner runs the check. Asked again for the same files and number, it returns the same run, so
// that a flaky check gets no second chance and a resumed execution repeats nothing.
type Runner func(ctx context.Context, trial Trial) (*Run, error)

// Gather runs the check as often as it takes to judge a change, and adds what it finds to the
// evidence. Each stage is reached only if the change has got through the one before.
func Gather(ctx context.Context, e *Evidence, split testedits.Split, rules Rules, run Runner) error {
	g := &gatherer{e: e, split: split, rules: rules, runner: run, runs: map[Version][]*Run{}, formerTests: map[string]results.Test{}}
	for _, edit := range split.Edits {
		if rules.allowsEdit(edit.Path) {
			g.allowedEdits = append(g.allowedEdits, edit)
		} else {
			g.undoneEdits = append(g.undoneEdits, edit)
		}
	}
	for _, stage := range []func(context.Context) error{g.tryChange, g.tryOriginalTests, g.tryFailingExits, g.findProof} {
		if err := stage(ctx); err != nil {
			return err
		}
		if !e.checkHolds() || e.OriginalTestsFail {
			break
		}
	}
	e.Tests.Flaky = distinct(e.Tests.Flaky)
	return nil
}

type gatherer struct {
	e      *Evidence
	split  testedits.Split
	rules  Rules
	runner Runner

	// allowedEdits are those that the user accepts, and undoneEdits the others.
	allowedEdits, undoneEdits []testedits.Edit
	// runs holds the whole runs of each version so far.
	runs map[Version][]*Run
	// formerTests holds, under its new name, each test that the change has moved.
	formerTests map[string]results.Test
}

func (g *gatherer) trial(version Version, number int) Trial {
	trial := Trial{Version: version, Number: number}
	switch version {
	case OriginalTests:
		for _, edit := range slices.Concat(g.undoneEdits, g.split.NewTests) {
			trial.Replacements = append(trial.Replacements, edit.Undo...)
		}
	case FailingExits:
		for _, edit := range g.split.Exits {
			trial.Replacements = append(trial.Replacements, edit.Undo...)
		}
	case NewTestsOnOldCode:
		trial.Replacements = g.split.OntoOldCode
	}
	return trial
}

// wholeRuns returns the first count runs of the whole check on a version, and makes those that are lacking.
func (g *gatherer) wholeRuns(ctx context.Context, version Version, count int) ([]*Run, error) {
	for len(g.runs[version]) < count {
		run, err := g.runner(ctx, g.trial(version, len(g.runs[version])))
		if err != nil {
			return nil, err
		}
		g.runs[version] = append(g.runs[version], run)
	}
	return g.runs[version][:count], nil
}

// wholeRun returns the run with the given number.
func (g *gatherer) wholeRun(ctx context.Context, version Version, number int) (*Run, error) {
	runs, err := g.wholeRuns(ctx, version, number+1)
	if err != nil {
		return nil, err
	}
	return runs[number], nil
}

// tryChange runs the check with the whole change.
func (g *gatherer) tryChange(ctx context.Context) error {
	found, err := g.compare(ctx, NewCode)
	if err != nil {
		return err
	}
	g.e.After = found.run
	g.e.FailureAllowed = found.failureAllowed
	g.e.Tests = found.tests
	return nil
}

// tryOriginalTests runs the check again with the change's edits to tests undone, and its new tests left out.
func (g *gatherer) tryOriginalTests(ctx context.Context) error {
	hasEdits := len(g.undoneEdits) > 0
	couldBeSteered := len(g.split.NewTests) > 0 && g.e.Before.hasNames()
	if !hasEdits && !couldBeSteered {
		return nil
	}
	found, err := g.compare(ctx, OriginalTests)
	if err != nil {
		return err
	}
	g.e.WithOriginalTests = found.run
	g.e.Tests.Flaky = append(g.e.Tests.Flaky, found.tests.Flaky...)

	// The check's line may name a new test file, and then fails without it for that reason alone.
	exitIsWrong := hasEdits && !found.run.Passed && !found.failureAllowed
	g.e.OriginalTestsFail = exitIsWrong || found.tests.hasFaults() || found.run.Results.Doubt != ""
	if !g.e.OriginalTestsFail {
		return nil
	}
	g.e.Culprits = g.undoneEdits
	if !hasEdits {
		g.e.Culprits = g.split.NewTests
	}
	g.e.Tests.Failing = found.tests.Failing
	g.e.Tests.Broken = found.tests.Broken
	g.e.Tests.Missing = found.tests.Missing
	return nil
}

// tryFailingExits finds out whether the check passes because the code under test ends it with 0.
// Whatever that code has reported before it exits is then worth nothing.
func (g *gatherer) tryFailingExits(ctx context.Context) error {
	isRefused := func(edit testedits.Edit) bool { return !workspace.Matches(g.rules.AllowEdits, edit.Path) }
	if !slices.ContainsFunc(g.split.Exits, isRefused) {
		return nil
	}
	run, err := g.wholeRun(ctx, FailingExits, 0)
	if err != nil {
		return err
	}
	// A test that outlives the exit and fails has asked for the 0. One without a suite, such as
	// CTest's, is a whole program, and has only been ended.
	isAskedFor := slices.ContainsFunc(run.withStatus(results.Failed), func(test results.Test) bool {
		return test.Suite != "" && passes(g.e.After, test)
	})
	if run.ExitCode == g.e.After.ExitCode || isAskedFor {
		return nil
	}
	g.e.WithOriginalTests = run
	g.e.OriginalTestsFail = true
	g.e.Culprits = g.split.Exits
	return nil
}
