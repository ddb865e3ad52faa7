package proof

import (
	"fmt"
	"slices"
)

// Attempt is one turn of an agent, with the evidence on the change that it has left.
type Attempt struct {
	Evidence
	// Check is the shell line that was run.
	Check string
	// FoundIn is the file that the check was taken from, or "" if the user has given it.
	FoundIn string
	// RepeatCommand gives the same verdict on the commit.
	RepeatCommand string
	// Number counts from 1, and Limit is how many attempts the agent may have.
	Number, Limit int
	// WithoutAgent is set for a change that was given to be judged, and so has no attempts and no cost.
	WithoutAgent bool
	// Repeated is set if the files are as the attempt before left them.
	Repeated bool
	// Stat is the diffstat of the change.
	Stat string
	// Cost is that of all the attempts so far.
	Cost Cost
	// Opinion is nil unless a second agent has been asked about these very files.
	Opinion *Opinion
}

// Verdict returns the verdict on the attempt's change.
func (a Attempt) Verdict() Verdict { return Decide(a.Evidence) }

// ShouldRetry reports whether another turn could help. It cannot once an agent has been cut off,
// or has had a turn and changed nothing.
func (a Attempt) ShouldRetry() bool {
	verdict := a.Verdict()
	if verdict == Passed && !a.Opinion.objects() || verdict == Unchanged || verdict == Blocked {
		return false
	}
	return !a.Repeated && a.Interruption == nil && a.Number < a.Limit
}

// Finding is the verdict in words.
func (a Attempt) Finding() string {
	switch a.Verdict() {
	case Unchanged:
		if a.Before.passed() {
			return "nothing was changed"
		}
		return "nothing was changed, and the check still fails"
	case Protected:
		if len(a.Protected) > 0 {
			return "the change touches protected files: " + Abridge(a.Protected)
		}
		return "the change cannot be committed: " + Abridge(a.Uncommittable)
	case Blocked:
		return "the agent has a question: " + a.Question
	case Unproved:
		return "the check passes without the change too, so nothing is proved"
	case Failed:
		return a.failure()
	case TestsEdited:
		return "the check passes only with the edits to " + Abridge(a.culpritPaths())
	case Unfinished:
		return "the agent was cut off, and the check passed without its change too"
	default:
		return a.success()
	}
}

func (a Attempt) success() string {
	if a.FailureAllowed {
		return "the check fails only by tests that are allowed to"
	}
	return "the check passed"
}

func (a Attempt) failure() string {
	failing := Names(slices.Concat(a.Tests.Broken, a.Tests.Failing))
	switch {
	case a.HookFailed():
		return "the pre-commit hook " + a.Hook.Outcome()
	case a.Intermittent && len(failing) > 0:
		return "these tests pass only some of the time: " + Abridge(failing)
	case a.Intermittent:
		return "the check passes only some of the time"
	case len(a.Tests.Missing) > 0:
		return "these tests no longer run: " + Abridge(Names(a.Tests.Missing))
	case a.After.passed() && len(failing) > 0:
		return "the check exited with 0 although these tests failed: " + Abridge(failing)
	case a.After.passed():
		return "the check's results cannot be believed: " + a.After.Results.Doubt
	case len(failing) > 0:
		return "the check " + a.After.Outcome() + ": " + Abridge(failing)
	}
	return "the check " + a.After.Outcome()
}

func (a Attempt) culpritPaths() []string {
	paths := make([]string, len(a.Culprits))
	for i, edit := range a.Culprits {
		paths[i] = edit.Path
	}
	return paths
}

// Reason is the finding, followed by why there is no further attempt.
func (a Attempt) Reason() string {
	text := a.Finding()
	if a.Repeated {
		text += "; the last attempt changed nothing"
	}
	switch {
	case a.Interruption == nil:
		return text
	case a.Verdict() == Passed:
		return text + "; the agent " + a.Interruption.outcome()
	}
	return text + "; the agent failed: " + a.Interruption.Message
}

// CutOff is what the reason for a pass says of an agent that did not finish its turn.
const CutOff = "was cut off before it had finished"

func (i *Interruption) outcome() string {
	if i.Kind == "" {
		return CutOff
	}
	return fmt.Sprintf("%s (%s)", CutOff, i.Kind)
}
