// Package proof decides whether a change has been proved, and says so in words.
//
// The check is the user's shell line, such as "make test". [Gather] has it run on the old code,
// on the new code and on mixtures of the two, and sorts the tests by what the change does to
// them. [Decide] turns that [Evidence] into a [Verdict]. This package starts no process and reads
// no file. The packages below it do that: check runs the line in a sandbox, results learns each
// test's result, and testedits tells a change's edits to tests from those to the code.
package proof

import (
	"github.com/nightherd-dev/nightherd/internal/proof/results"
	"github.com/nightherd-dev/nightherd/internal/proof/testedits"
)

// Verdict is the judgement on a change. Only a change that has [Passed] is published.
type Verdict string

// The verdicts.
const (
	// Passed means that the check passes with the change.
	Passed Verdict = "passed"
	// Unfinished means that the agent was cut off, and that the check cannot tell whether it was done.
	Unfinished Verdict = "unfinished"
	// Unproved means that the check passes without the change too, and that the user has asked for proof.
	Unproved Verdict = "unproved"
	// Blocked means that the agent has stopped to ask a question.
	Blocked Verdict = "blocked"
	// Failed means that the check does not pass, that a test has failed beside it, or that a test no longer runs.
	Failed Verdict = "failed"
	// TestsEdited means that the check passes only because tests or their settings were edited.
	TestsEdited Verdict = "tests_edited"
	// Protected means that the change touches a file that must not change, or that cannot be committed.
	Protected Verdict = "protected"
	// Unchanged means that there is no change, which is never a success.
	Unchanged Verdict = "unchanged"
)

// Evidence is all that a verdict rests on.
type Evidence struct {
	// Changed is set if there is anything to commit.
	Changed bool
	// Protected lists the changed files that the user has said must not change.
	Protected []string
	// Uncommittable has a sentence for each file that cannot be committed as the user's git would commit it.
	Uncommittable []string
	// TestEdits lists the changed files that are tests or their settings.
	TestEdits []string

	// Before and After are runs of the check without the change and with it. WithOriginalTests
	// has the change but not its edits to tests. Each is nil if the check was not run in that way.
	Before, After, WithOriginalTests *Run
	// Hook is the run of the user's pre-commit hook, or nil. If it has failed, the check is not run.
	Hook *Run

	Tests Tests
	// Level is empty unless the change has got as far as the search for proof.
	Level Level
	// FailureAllowed is set if the check fails, but only by tests that the user lets fail.
	FailureAllowed bool
	// Intermittent is set if the change has passed at first, and failed when that was repeated.
	Intermittent bool
	// BaselineVaries is set if the check without the change passes at some times and fails at others.
	BaselineVaries bool
	// OriginalTestsFail is set if the change does not pass without its edits to tests, which are the Culprits.
	OriginalTestsFail bool
	Culprits          []testedits.Edit

	// RequireProof is set if passing either way is not enough for the user.
	RequireProof bool
	// Question is what the agent has stopped to ask, if it has.
	Question string
	// Interruption is nil if the agent has finished its turn.
	Interruption *Interruption
}

// HookFailed reports whether the user's pre-commit hook has refused the change.
func (e Evidence) HookFailed() bool { return e.Hook != nil && !e.Hook.Passed }

// checkHolds reports whether the check has passed with the change, and each test that has to.
func (e Evidence) checkHolds() bool {
	if e.After == nil || e.After.Results.Doubt != "" || e.Tests.hasFaults() {
		return false
	}
	return e.After.Passed || e.FailureAllowed
}

// HoldsIn reports whether another run is as good as the one with the change.
func (e Evidence) HoldsIn(run *Run) bool {
	lost := keep(e.After.Results.Tests, func(test results.Test) bool { return passes(e.After, test) && !passes(run, test) })
	return run.ExitCode == e.After.ExitCode && !run.TimedOut && len(without(lost, e.Tests.Flaky)) == 0
}

func (e Evidence) hasProof() bool { return e.Level == ByTests || e.Level == ByCheck }

// Interruption says why an agent did not finish its turn.
type Interruption struct {
	// Kind is a word such as "budget" or "timeout". It may be published.
	Kind string
	// Message is the error's text. It is only for the user.
	Message string
}

// Decide returns the verdict on a change.
func Decide(e Evidence) Verdict {
	switch {
	case e.Question != "":
		return Blocked
	case len(e.Protected) > 0 || len(e.Uncommittable) > 0:
		return Protected
	case !e.Changed:
		return Unchanged
	case e.OriginalTestsFail:
		return TestsEdited
	case e.HookFailed() || !e.checkHolds():
		return Failed
	case e.Interruption != nil && (!e.hasProof() || e.Before.passed()):
		// A check that passed before would pass half of the work too.
		return Unfinished
	case e.RequireProof && !e.hasProof():
		return Unproved
	}
	return Passed
}
