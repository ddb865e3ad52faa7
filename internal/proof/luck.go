package proof

import (
	"context"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/proof/results"
)

// Proof needs three failures without the change and six passes with it. A check that is a coin flip
// gives those once in 512 tries. A change that makes a failing test into a coin flip gets through
// less than once in 40.
const (
	// BaselineRuns is how often a test must fail without the change.
	BaselineRuns = 3
	// passingRuns is how often it must pass with the change.
	passingRuns = 6
	// flakinessProbes is how many more times a test is tried on the old code before the change is blamed for it.
	flakinessProbes = 5
)

// varies reports whether a test has both passed and failed in some runs.
func varies(runs []*Run, test results.Test) bool {
	hasStatus := func(status results.Status) bool {
		return slices.ContainsFunc(runs, func(run *Run) bool { return run.status(test.Name) == status })
	}
	return hasStatus(results.Passed) && hasStatus(results.Failed)
}

// flakyOnOldCode repeats some tests on the old code, and returns those whose result varies.
func (g *gatherer) flakyOnOldCode(ctx context.Context, tests []results.Test) ([]results.Test, error) {
	if _, err := g.wholeRun(ctx, OldCode, 0); err != nil {
		return nil, err
	}
	runs := slices.Clone(g.runs[OldCode])
	for number := 1; ; number++ {
		flaky := keep(tests, func(test results.Test) bool { return varies(runs, test) })
		if len(flaky) == len(tests) || number > flakinessProbes {
			return flaky, nil
		}
		run, err := g.runner(ctx, Trial{Version: OldCode, Number: number, Only: tests})
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
}

// inconstant repeats tests that have had a result in one run of a version, until they have had it
// in so many runs. It returns those that gave another.
//
// The repeats run just those tests, in the checkout that is built already. Some tests cannot be run
// that way, because they depend on other tests or on a clean folder. So if the first such repeat
// disagrees, it is replaced by two runs of the whole check, and the rest are whole too.
func (g *gatherer) inconstant(ctx context.Context, version Version, tests []results.Test, runs int, holds outcome) ([]results.Test, error) {
	var contrary []results.Test
	quick := true
	for number := 1; number < runs && len(contrary) < len(tests); number++ {
		trial := g.trial(version, len(g.runs[version])+number-1)
		if quick {
			trial.Only = tests
		}
		run, err := g.runner(ctx, trial)
		if err != nil {
			return nil, err
		}
		differing := keep(tests, func(test results.Test) bool { return !holds(run, test) })
		if number == 1 && len(differing) > 0 {
			quick = false
			runs += 2
			continue
		}
		contrary = distinct(slices.Concat(contrary, withOutputFrom(run, differing)))
	}
	return contrary, nil
}

// outcome reports whether a test has had the wanted result in a run.
type outcome func(*Run, results.Test) bool

func passes(run *Run, test results.Test) bool { return run.status(test.Name) == results.Passed }

// withOutputFrom gives tests what they printed in a run in which they failed.
func withOutputFrom(run *Run, tests []results.Test) []results.Test {
	wanted := nameSet(tests)
	failed := keep(run.Results.Tests, func(test results.Test) bool { return wanted[test.Name] })
	return slices.Concat(failed, without(tests, failed))
}

// firstContraryRun runs the whole check on a version so many times, and returns the first run
// that does not end as wanted, or nil.
func (g *gatherer) firstContraryRun(ctx context.Context, version Version, runs int, wantPass bool) (*Run, error) {
	for number := range runs {
		run, err := g.wholeRun(ctx, version, number)
		if err != nil {
			return nil, err
		}
		if run.Passed != wantPass {
			return run, nil
		}
	}
	return nil, nil
}
