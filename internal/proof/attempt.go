package proof

import (
	"fmt"
	"strings"
)

// Attempt is one turn of an agent, with the evidence on the change that it has left.
type Attempt struct {
	Evidence
	// Check is the shell line that was run.
	Check string
	// Number counts from 1, and Limit is how many attempts the agent may have.
	Number, Limit int
	// Repeated is set if the files are as the attempt before left them.
	Repeated bool
	// Stat is the diffstat of the change.
	Stat string
	// Cost is that of all the attempts so far.
	Cost Cost
}

// Verdict returns the verdict on the attempt's change.
func (a Attempt) Verdict() Verdict { return Decide(a.Evidence) }

// ShouldRetry reports whether another turn could help. It cannot once an agent has been cut off,
// or has had a turn and changed nothing.
func (a Attempt) ShouldRetry() bool {
	if verdict := a.Verdict(); verdict == Passed || verdict == Unchanged {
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
	case TestsEdited:
		return "the check passes only with the edits to " + Abridge(a.TestEdits)
	case Unfinished:
		return "the agent was cut off, and the check passed without its change too"
	default:
		return "the check " + a.After.Outcome()
	}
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

func (i *Interruption) outcome() string {
	if i.Kind == "" {
		return "was cut off before it had finished"
	}
	return fmt.Sprintf("was cut off before it had finished (%s)", i.Kind)
}

// Feedback is the agent's next prompt.
func (a Attempt) Feedback() string {
	switch a.Verdict() {
	case Protected:
		if len(a.Protected) > 0 {
			return fmt.Sprintf("Your change was refused, because these files must not change: %s. "+
				"Restore them, and do the task another way.", strings.Join(a.Protected, ", "))
		}
		return fmt.Sprintf("Your change was refused, because it cannot be committed: %s. "+
			"Undo that part, and do the task another way.", AbridgeTo(a.Uncommittable, 50))
	case TestsEdited:
		return fmt.Sprintf("The check passes only because you edited tests or their settings: %s. "+
			"Restore them, and change the code instead. With the originals it %s:\n\n%s",
			strings.Join(a.TestEdits, ", "), a.WithOriginalTests.Outcome(), a.WithOriginalTests.Output)
	default:
		return fmt.Sprintf("The task is not done. On a fresh checkout with your change, and without any ignored file that you made, "+
			"`%s` %s:\n\n%s\nFind the cause and fix it.", a.Check, a.After.Outcome(), a.After.Output)
	}
}

// Summary sets the evidence out as a table. It names nothing on the user's machine and has no
// error's text, so it may be published.
func (a Attempt) Summary() string {
	var rows []string
	if a.Stat != "" {
		rows = append(rows, a.Stat+"\n")
	}
	before := a.Before.Outcome()
	if a.Before.passed() && a.Verdict() == Passed {
		before += ", so it shows only that the change breaks nothing"
	}
	rows = append(rows, Row("Check", a.Check), Row("Before", before), Row("After", a.After.Outcome()))
	if len(a.TestEdits) > 0 {
		edits := "edited: " + Abridge(a.TestEdits)
		if a.WithOriginalTests != nil {
			edits += "; with the originals the check " + a.WithOriginalTests.Outcome()
		}
		rows = append(rows, Row("Tests", edits))
	}
	if a.After != nil && len(a.After.RefusedHosts) > 0 {
		rows = append(rows, Row("Refused", Abridge(a.After.RefusedHosts)))
	}
	if a.Interruption != nil {
		rows = append(rows, Row("Agent", a.Interruption.outcome()))
	}
	rows = append(rows, Row("Attempts", fmt.Sprintf("%d of %d", a.Number, a.Limit)), Row("Cost", a.Cost.String()))
	return strings.Join(rows, "\n")
}

// Row returns one line of a summary.
func Row(name, text string) string { return fmt.Sprintf("%-9s %s", name, text) }

// Abridge names the first few of a list, and counts the rest.
func Abridge(names []string) string { return AbridgeTo(names, 5) }

// AbridgeTo names the first of a list, up to the given number, and counts the rest.
func AbridgeTo(names []string, shown int) string {
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
