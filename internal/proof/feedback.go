package proof

import (
	"fmt"
	"slices"
	"strings"
)

// maxShownFailures is for how many tests an agent is shown the output.
const maxShownFailures = 5

// Feedback is the agent's next prompt.
func (a Attempt) Feedback() string {
	switch a.Verdict() {
	case Passed:
		return a.Opinion.feedback()
	case Protected:
		if len(a.Protected) > 0 {
			return fmt.Sprintf("Your change was refused, because these files must not change: %s. "+
				"Restore them, and do the task another way.", strings.Join(a.Protected, ", "))
		}
		return fmt.Sprintf("Your change was refused, because it cannot be committed: %s. "+
			"Undo that part, and do the task another way.", AbridgeTo(a.Uncommittable, 50))
	case TestsEdited:
		return a.feedbackOnEdits()
	case Unproved:
		return "The check passes, but it passes without your change too. Add a test that fails without your change, and passes with it."
	}
	return a.feedbackOnFailure()
}

func (a Attempt) feedbackOnEdits() string {
	var reasons []string
	for _, edit := range a.Culprits {
		reasons = append(reasons, edit.Path+" "+edit.Why)
	}
	return fmt.Sprintf("The check passes only because you edited tests or their settings: %s. "+
		"Restore them, and change the code instead. Why these count: %s. With the originals it %s:\n\n%s",
		AbridgeTo(a.culpritPaths(), 50), AbridgeTo(reasons, 50), a.WithOriginalTests.Outcome(), a.WithOriginalTests.Failures())
}

func (a Attempt) feedbackOnFailure() string {
	const opening = "The task is not done. On a fresh checkout with your change, and without any ignored file that you made, "
	switch {
	case a.HookFailed():
		return fmt.Sprintf("The task is not done. With your change staged, the repository's pre-commit hook %s:\n\n%s\n"+
			"Mend what it reports. Editing the hook or its settings has no effect.", a.Hook.Outcome(), a.Hook.Output)
	case len(a.Tests.Missing) > 0:
		return fmt.Sprintf("%s`%s` skips or leaves out tests that ran before: %s. They have to run and to pass.",
			opening, a.Check, AbridgeTo(Names(a.Tests.Missing), 50))
	case a.Intermittent || a.After.Passed:
		return fmt.Sprintf("%s%s.\n\n%s\nFind the cause and fix it.", opening, a.failure(), a.failures())
	}
	return fmt.Sprintf("%s`%s` %s:\n\n%s\nFind the cause and fix it.", opening, a.Check, a.After.Outcome(), a.failures())
}

// failures leaves out the tests that the change is not blamed for.
func (a Attempt) failures() string {
	blamed := Run{Output: a.After.Output}
	blamed.Results.BrokenSuites = slices.Concat(a.Tests.Broken, a.Tests.Failing)
	return blamed.Failures()
}

// Failures names the tests that have failed, with what each has printed. Where the check gives no
// names, or no output with them, it has both ends of the whole log.
func (r *Run) Failures() string {
	failures := r.failures()
	var text strings.Builder
	shown := 0
	var unshown []string
	for _, test := range failures {
		if test.Output == "" || shown == maxShownFailures {
			unshown = append(unshown, test.Name)
			continue
		}
		shown++
		fmt.Fprintf(&text, "FAILED %s\n%s\n\n", test.Name, test.Output)
	}
	if len(unshown) > 0 {
		fmt.Fprintf(&text, "FAILED %s\n\n", AbridgeTo(unshown, 50))
	}
	if shown == 0 {
		text.WriteString(r.Output)
	}
	return text.String()
}
