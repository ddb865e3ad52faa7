package change

import (
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// outcome says how a run of the check has ended.
func outcome(run node.Args) string {
	switch {
	case run.Object == nil:
		return "was not run"
	case run.Bool("passed"):
		return "passed"
	case run.Bool("timed_out"):
		return "timed out"
	case run.Has("limit"):
		return "ran into its limit on " + run.String("limit")
	}
	return "failed with exit code " + run.String("exit_code")
}

// finding is the verdict in words.
func (a *attempt) finding() string {
	switch a.verdict() {
	case unchanged:
		if a.before.Bool("passed") {
			return "nothing was changed"
		}
		return "nothing was changed, and the check still fails"
	case protected:
		return "the change touches protected files: " + some(a.forbidden)
	case testsEdited:
		return "the check passes only with the edits to " + some(a.testEdits)
	}
	return "the check " + outcome(a.after)
}

func (a *attempt) reason() string {
	text := a.finding()
	if a.repeats() {
		text += "; the last attempt changed nothing"
	}
	if a.input.Has("error") {
		text += "; the agent failed: " + a.input.String("error")
	}
	return text
}

// feedback is what the agent is told next.
func (a *attempt) feedback() string {
	switch a.verdict() {
	case protected:
		return fmt.Sprintf("Your change was refused, because these files must not change: %s. Restore them, and do the task another way.", strings.Join(a.forbidden, ", "))
	case testsEdited:
		return fmt.Sprintf("The check passes only because you edited tests or their settings: %s. Restore them, and change the code instead. With the originals it %s:\n\n%s",
			strings.Join(a.testEdits, ", "), outcome(a.original), a.original.String("output"))
	}
	return fmt.Sprintf("The task is not done. On a fresh checkout with your change, and without any ignored file that you made, `%s` %s:\n\n%s\nFind the cause and fix it.",
		a.check.Line, outcome(a.after), a.after.String("output"))
}

func (a *attempt) summary(result node.Args) string {
	var text strings.Builder
	row := func(name, format string, args ...any) {
		fmt.Fprintf(&text, "%-9s %s\n", name, fmt.Sprintf(format, args...))
	}
	if a.change.Stat != "" {
		text.WriteString(a.change.Stat + "\n\n")
	}
	row("Check", "%s", a.check.Line)
	if a.before.Bool("passed") && a.verdict() == passed {
		row("Before", "passed, so it shows only that the change breaks nothing")
	} else {
		row("Before", "%s", outcome(a.before))
	}
	row("After", "%s", outcome(a.after))
	if a.original.Object != nil {
		row("Tests", "edited: %s; with the originals the check %s", some(a.testEdits), outcome(a.original))
	} else if a.testEdits != nil {
		row("Tests", "edited: %s", some(a.testEdits))
	}
	if refused := a.after.Strings("refused_hosts"); refused != nil {
		row("Refused", "%s", some(refused))
	}
	row("Attempts", "%d of %d", a.number(), a.args.Int("attempts"))
	row("Cost", "%s", cost(result))
	return strings.TrimSuffix(text.String(), "\n")
}

// cost puts the totals of an item in words.
func cost(item node.Args) string {
	text := "unknown"
	if dollars := item.Float("total_cost_usd"); dollars >= 0.1 {
		text = fmt.Sprintf("$%.2f", dollars)
	} else if item.Has("total_cost_usd") {
		text = fmt.Sprintf("$%.4f", dollars)
	}
	if item.Has("total_tokens") {
		text += fmt.Sprintf(" (%d tokens)", item.Int("total_tokens"))
	}
	return text
}
