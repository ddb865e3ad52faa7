package proof

import (
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/proof/results"
)

// Tests sorts the tests that matter by what the change does to them.
type Tests struct {
	// Fixed tests failed without the change, and pass with it.
	Fixed []results.Test
	// Added tests are new or extended, fail on the old code, and pass with the change.
	Added []results.Test
	// Broken tests passed without the change, and fail with it.
	Broken []results.Test
	// Failing tests fail with the change, and did not pass without it either.
	Failing []results.Test
	// Missing tests ran without the change, and are now absent or skipped.
	Missing []results.Test
	// Flaky tests both pass and fail on the same files. The change is not blamed for them, and gets no credit.
	Flaky []results.Test
	// Excused tests fail or have gone, as the user has allowed.
	Excused []results.Test
}

func (t Tests) hasFaults() bool { return len(t.Broken)+len(t.Failing)+len(t.Missing) > 0 }

// Names returns the names of some tests.
func Names(tests []results.Test) []string {
	names := make([]string, len(tests))
	for i, test := range tests {
		names[i] = test.Name
	}
	return names
}

func nameSet(tests []results.Test) map[string]bool {
	set := make(map[string]bool, len(tests))
	for _, test := range tests {
		set[test.Name] = true
	}
	return set
}

func distinct(tests []results.Test) []results.Test {
	seen := map[string]bool{}
	return keep(tests, func(test results.Test) bool {
		isNew := !seen[test.Name]
		seen[test.Name] = true
		return isNew
	})
}

// keep returns the tests that meet a condition.
func keep(tests []results.Test, condition func(results.Test) bool) []results.Test {
	kept, _ := partition(tests, condition)
	return kept
}

func partition(tests []results.Test, condition func(results.Test) bool) (meeting, others []results.Test) {
	for _, test := range tests {
		if condition(test) {
			meeting = append(meeting, test)
		} else {
			others = append(others, test)
		}
	}
	return meeting, others
}

// without returns the tests whose names are not among the others'.
func without(tests, others []results.Test) []results.Test {
	excluded := nameSet(others)
	return keep(tests, func(test results.Test) bool { return !excluded[test.Name] })
}

func (r *Run) hasNames() bool { return len(r.Results.Tests)+len(r.Results.BrokenSuites) > 0 }

// status returns how a test or a broken suite ended in this run, or "" if it was not reported.
func (r *Run) status(name string) results.Status {
	if r.statuses == nil {
		r.statuses = map[string]results.Status{}
		for _, test := range slices.Concat(r.Results.Tests, r.Results.BrokenSuites) {
			r.statuses[test.Name] = test.Status
		}
	}
	return r.statuses[name]
}

func (r *Run) withStatus(status results.Status) []results.Test {
	return keep(r.Results.Tests, func(test results.Test) bool { return test.Status == status })
}

// failures returns the failed tests, and the suites that failed outside any test.
func (r *Run) failures() []results.Test {
	return slices.Concat(r.withStatus(results.Failed), r.Results.BrokenSuites)
}

// fails reports whether a test has failed in this run, or could not run because its code did not build.
func (r *Run) fails(test results.Test) bool {
	if status := r.status(test.Name); status != "" {
		return status == results.Failed
	}
	if slices.ContainsFunc(r.Results.BrokenSuites, func(suite results.Test) bool { return sameSuite(suite.Name, test.Suite) }) {
		return true
	}
	return r.stoppedOutsideTests()
}

// stoppedOutsideTests reports whether the check failed with no test or suite to blame, as when cargo or Maven cannot compile.
func (r *Run) stoppedOutsideTests() bool {
	if r.anyFailure == nil {
		r.anyFailure = new(len(r.failures()) > 0)
	}
	return !r.Passed && !*r.anyFailure
}

// sameSuite allows for unittest, which names a module that it cannot import without its package,
// and a class whose set-up has failed with its module.
func sameSuite(broken, suite string) bool {
	return broken == suite || strings.HasSuffix(suite, "."+broken) || suite != "" && strings.HasPrefix(broken, suite+".")
}
