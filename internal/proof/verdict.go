// Package proof decides whether a change has been proved, and says so in words.
//
// It runs nothing and reads no file. The verify node gathers the [Evidence], and [Decide] turns
// that into a [Verdict].
package proof

// Verdict is the judgement on a change. Only a change that has [Passed] is published.
type Verdict string

// The verdicts.
const (
	// Passed means that the check passes with the change.
	Passed Verdict = "passed"
	// Unfinished means that the agent was cut off, and that the check cannot tell whether it was done.
	Unfinished Verdict = "unfinished"
	// Failed means that the check does not pass.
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

	// Interruption is nil if the agent has finished its turn.
	Interruption *Interruption
}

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
	case len(e.Protected) > 0 || len(e.Uncommittable) > 0:
		return Protected
	case !e.Changed:
		return Unchanged
	case !e.After.passed():
		return Failed
	case e.WithOriginalTests != nil && !e.WithOriginalTests.passed():
		return TestsEdited
	case e.Interruption != nil && !e.Before.failed():
		// A check that passes either way would pass half of the work too.
		return Unfinished
	}
	return Passed
}
