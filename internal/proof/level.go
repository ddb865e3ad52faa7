package proof

import (
	"cmp"
	"context"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/proof/results"
)

// Level says how much a passing check shows about a change.
type Level string

// The levels, strongest first.
const (
	// ByTests means that named tests fail without the change and pass with it, and that the others still pass.
	ByTests Level = "tests"
	// ByCheck means that the check fails without the change and passes with it, and names no test as the reason.
	ByCheck Level = "check"
	// None means that the check passes either way, as it does for a refactoring.
	None Level = "none"
)

// findProof looks for what fails without the change and passes with it, and makes sure that neither is luck.
func (g *gatherer) findProof(ctx context.Context) error {
	if err := g.findProvingTests(ctx); err != nil {
		return err
	}
	if err := g.confirmProvingTests(ctx); err != nil {
		return err
	}
	tests := g.e.Tests
	switch {
	case tests.hasFaults():
		return nil
	case len(tests.Fixed)+len(tests.Added) > 0:
		g.e.Level = ByTests
		return nil
	}
	return g.proveByExitCode(ctx)
}

// findProvingTests fills in the tests that pass with the change, and fail every time without it.
func (g *gatherer) findProvingTests(ctx context.Context) error {
	tests := &g.e.Tests
	passing := without(g.e.After.withStatus(results.Passed), tests.Flaky)
	// Where the original tests were run on the new code, that run has the old tests and no others.
	isOld := func(results.Test) bool { return len(g.split.OntoOldCode) == 0 }
	if original := g.e.WithOriginalTests; original != nil {
		isOld = func(test results.Test) bool { return original.status(test.Name) != "" }
	}
	fixed := keep(passing, func(test results.Test) bool {
		old := g.former(test)
		return g.e.Before.status(old.Name) == results.Failed || isOld(test) && g.e.Before.fails(old)
	})
	if len(fixed) > 0 {
		baseline, err := g.wholeRuns(ctx, OldCode, BaselineRuns)
		if err != nil {
			return err
		}
		var lucky []results.Test
		lucky, fixed = partition(fixed, func(test results.Test) bool {
			return slices.ContainsFunc(baseline, func(run *Run) bool { return passes(run, g.former(test)) })
		})
		tests.Flaky = append(tests.Flaky, withOutputIn(g.e.Before, lucky)...)
	}
	fixed = withOutputIn(g.e.Before, fixed)
	tests.Fixed = fixed
	if len(g.split.OntoOldCode) == 0 || len(passing) == 0 {
		return nil
	}

	onOldCode, err := g.wholeRun(ctx, NewTestsOnOldCode, 0)
	if err != nil {
		return err
	}
	// A test that an allowed edit has made to pass says nothing about the code.
	if len(g.allowedEdits) > 0 {
		tests.Fixed = keep(fixed, func(test results.Test) bool { return !passes(onOldCode, test) })
	}
	return g.findAddedTests(ctx, without(without(passing, fixed), tests.Flaky), onOldCode)
}

// findAddedTests picks the new and extended tests that fail on the old code.
func (g *gatherer) findAddedTests(ctx context.Context, candidates []results.Test, onOldCode *Run) error {
	added := keep(candidates, func(test results.Test) bool {
		// An old test does not become proof because a new one keeps its package from building.
		isNew := g.e.Before.status(g.former(test).Name) == ""
		return onOldCode.status(test.Name) == results.Failed || isNew && onOldCode.fails(test)
	})
	lucky, err := g.inconstant(ctx, NewTestsOnOldCode, added, BaselineRuns, (*Run).fails)
	if err != nil {
		return err
	}
	g.e.Tests.Added = withOutputIn(onOldCode, without(added, lucky))
	g.e.Tests.Flaky = append(g.e.Tests.Flaky, withOutputIn(onOldCode, lucky)...)
	return nil
}

// withOutputIn gives tests that have passed what they, or else their suites, printed in a run in which they failed.
func withOutputIn(failing *Run, tests []results.Test) []results.Test {
	outputs := map[string]string{}
	for _, failure := range failing.failures() {
		outputs[failure.Name] = failure.Output
	}
	tests = slices.Clone(tests)
	for i, test := range tests {
		tests[i].Output = cmp.Or(outputs[test.Name], outputs[test.Suite])
	}
	return tests
}

// confirmProvingTests repeats the proving tests with the change. One that fails now and then is
// the change's fault, unless it does so on the old code too.
func (g *gatherer) confirmProvingTests(ctx context.Context) error {
	tests := &g.e.Tests
	unreliable, err := g.inconstant(ctx, NewCode, slices.Concat(tests.Fixed, tests.Added), passingRuns, passes)
	if err != nil || len(unreliable) == 0 {
		return err
	}
	flaky, err := g.flakyOnOldCode(ctx, keep(unreliable, func(test results.Test) bool { return ran(g.e.Before, test) }))
	if err != nil {
		return err
	}
	tests.Fixed = without(tests.Fixed, unreliable)
	tests.Added = without(tests.Added, unreliable)
	tests.Flaky = append(tests.Flaky, flaky...)
	tests.Failing = without(unreliable, flaky)
	g.e.Intermittent = len(tests.Failing) > 0
	return nil
}

// proveByExitCode is for a check whose failure without the change has no test's name on it.
func (g *gatherer) proveByExitCode(ctx context.Context) error {
	g.e.Level = None
	// With new tests or allowed edits, it is the new tests that must fail on the old code.
	version := OldCode
	if len(g.split.OntoOldCode) > 0 && (g.e.Before.Passed && !g.e.After.hasNames() || len(g.allowedEdits) > 0) {
		version = NewTestsOnOldCode
	}
	old, err := g.wholeRun(ctx, version, 0)
	if err != nil {
		return err
	}
	if old.Passed || len(old.withStatus(results.Failed)) > 0 || !g.e.After.Passed {
		return nil
	}

	failed, err := g.firstContraryRun(ctx, NewCode, passingRuns, true)
	if err != nil {
		return err
	}
	if failed != nil && !g.failedByFlakyTests(failed) {
		g.e.After = failed
		g.e.Intermittent = true
		return nil
	}
	passed, err := g.firstContraryRun(ctx, version, BaselineRuns, false)
	if err != nil {
		return err
	}
	g.e.BaselineVaries = passed != nil
	if passed == nil {
		g.e.Level = ByCheck
	}
	return nil
}

func (g *gatherer) failedByFlakyTests(run *Run) bool {
	return !run.stoppedOutsideTests() && len(without(run.failures(), g.e.Tests.Flaky)) == 0
}
