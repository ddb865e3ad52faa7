package proof

import (
	"context"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/proof/results"
)

// maxRunsForACleanOne is how often the check is run in the hope that no flaky test fails.
const maxRunsForACleanOne = 8

// comparison is how a version of the new code does, beside the old code.
type comparison struct {
	// run is the one that counts: the first in which no flaky test got in the way.
	run   *Run
	tests Tests
	// failureAllowed is set if the run has failed, but only as the user has allowed.
	failureAllowed bool
}

// compare runs the check on a version of the new code, and sorts its failures.
//
// A flaky test can stop a runner, or the rest of the check's line, from running. So it is not
// enough to overlook its failure: the check is repeated until there is a run without one.
func (g *gatherer) compare(ctx context.Context, version Version) (comparison, error) {
	var c comparison
	// unlucky holds the tests that have failed in an earlier run, and may be flaky.
	var unlucky []results.Test
	for number := range maxRunsForACleanOne {
		run, err := g.wholeRun(ctx, version, number)
		if err != nil {
			return c, err
		}
		c = comparison{run: run}
		var failures []results.Test
		c.tests.Excused, failures = partition(run.failures(), func(test results.Test) bool { return g.mayFail(test, version) })
		c.tests.Flaky = without(unlucky, failures)
		if len(failures) == 0 {
			return c, g.completeCleanRun(ctx, &c, version)
		}

		flaky, err := g.flakyAmong(ctx, failures, run)
		if err != nil {
			return c, err
		}
		c.tests.Flaky = append(c.tests.Flaky, flaky...)
		c.tests.Broken, c.tests.Failing = partition(without(failures, flaky), g.passedBefore)
		// A test that has only ever passed on the old code may still fail once in a while.
		failsTwice := len(without(c.tests.Broken, unlucky)) < len(c.tests.Broken)
		if len(c.tests.Failing) > 0 || failsTwice || run.TimedOut {
			return c, nil
		}
		unlucky = distinct(slices.Concat(unlucky, failures))
	}
	c.tests.Broken = append(c.tests.Broken, c.tests.Flaky...)
	c.tests.Flaky = nil
	return c, nil
}

func (g *gatherer) mayFail(test results.Test, version Version) bool {
	// A test that is marked as an expected failure fails once it is mended, until an edit takes the mark off.
	if version == OriginalTests && g.e.Before.status(test.Name) == results.Skipped {
		return passes(g.e.After, test)
	}
	return g.e.Before.status(test.Name) == results.Failed && MatchesName(g.rules.AllowFailing, test.Name)
}

// passedBefore is also true of a suite that had passing tests.
func (g *gatherer) passedBefore(test results.Test) bool {
	before := g.e.Before
	if test.Name != test.Suite {
		return before.status(test.Name) == results.Passed
	}
	inSuite := func(other results.Test) bool {
		return other.Status == results.Passed && sameSuite(test.Name, other.Suite)
	}
	return before.status(test.Name) == "" && slices.ContainsFunc(before.Results.Tests, inSuite)
}

// flakyAmong returns the failures that come and go on the old code too. It looks harder only
// where that could change the verdict.
func (g *gatherer) flakyAmong(ctx context.Context, failures []results.Test, run *Run) ([]results.Test, error) {
	before := g.e.Before
	for _, test := range failures {
		if status := before.status(test.Name); test.Name == test.Suite || status != results.Passed && status != results.Failed {
			return nil, nil
		}
	}
	stillFailing := keep(failures, before.fails)
	madeProgress := slices.ContainsFunc(run.withStatus(results.Passed), func(test results.Test) bool {
		return before.status(test.Name) != results.Passed
	})
	if len(stillFailing) == 0 || madeProgress {
		return g.flakyOnOldCode(ctx, failures)
	}
	if _, err := g.wholeRuns(ctx, OldCode, BaselineRuns); err != nil {
		return nil, err
	}
	return keep(failures, func(test results.Test) bool { return varies(g.runs[OldCode], test) }), nil
}

// completeCleanRun looks at a run in which no test has failed that may not.
func (g *gatherer) completeCleanRun(ctx context.Context, c *comparison, version Version) error {
	run := c.run
	endedByItself := !run.TimedOut && run.Limit == ""
	isUsualCode := version == OriginalTests && g.e.Before.Passed || run.ExitCode == g.e.Before.ExitCode
	c.failureAllowed = !run.Passed && endedByItself && len(c.tests.Excused) > 0 && isUsualCode
	if !run.Passed && !c.failureAllowed {
		return nil
	}
	missing, err := g.missingFrom(ctx, run)
	if err != nil {
		return err
	}
	removals := &removalFinder{rules: g.rules, edits: g.allowedEdits}
	removed, missing := partition(g.withoutMoved(missing, run, version), removals.allows)
	c.tests.Excused = append(c.tests.Excused, removed...)
	c.tests.Missing = missing
	return nil
}

// missingFrom returns the tests that ran on the old code, and that a run has skipped or left out.
func (g *gatherer) missingFrom(ctx context.Context, run *Run) ([]results.Test, error) {
	before := g.e.Before
	missing := keep(before.Results.Tests, func(test results.Test) bool { return ran(before, test) && !ran(run, test) })
	if len(missing) > 0 {
		// Some tests have a time or a random number in their name, or skip themselves now and then.
		again, err := g.wholeRun(ctx, OldCode, 1)
		if err != nil {
			return nil, err
		}
		stoppedEarly := len(again.failures()) > len(before.failures()) || !again.hasNames()
		missing = keep(missing, func(test results.Test) bool { return ran(again, test) || stoppedEarly })
	}

	// The tests of a suite that did not build have no names yet, but there must now be some.
	for _, suite := range before.Results.BrokenSuites {
		hasRun := func(test results.Test) bool {
			return sameSuite(suite.Name, test.Suite) && test.Status != results.Skipped
		}
		isEmpty := slices.Contains(run.Results.EmptySuites, suite.Name)
		if suite.Name != "" && run.status(suite.Name) == "" && !isEmpty && !slices.ContainsFunc(run.Results.Tests, hasRun) {
			missing = append(missing, suite)
		}
	}
	return missing, nil
}

func ran(run *Run, test results.Test) bool {
	status := run.status(test.Name)
	return status == results.Passed || status == results.Failed
}
