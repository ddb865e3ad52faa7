package proof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/proof/results"
)

const (
	// maxNamedTests is how many tests one row of a summary names.
	maxNamedTests = 10
	// maxQuotedLines and maxQuotedWidth bound how much a row shows of what an agent has written.
	maxQuotedLines = 20
	maxQuotedWidth = 1000
)

// Summary sets the evidence out as a table. It names nothing on the user's machine and has no
// error's text, so it may be published.
func (a Attempt) Summary() string { return a.summary(true) }

func (a Attempt) summary(quoteAgents bool) string {
	var rows []string
	if a.Stat != "" {
		rows = append(rows, a.Stat+"\n")
	}
	rows = append(rows, Row("Check", a.check()), Row("Before", a.beforeOutcome()), Row("After", a.afterOutcome()))
	if a.Hook != nil {
		rows = append(rows, Row("Hook", "pre-commit "+a.Hook.Outcome()))
	}
	if verdict := a.Verdict(); verdict == Passed || verdict == Unproved {
		rows = append(rows, Row("Proof", a.proof()))
	}
	rows = append(rows, a.testRows()...)
	if len(a.TestEdits) > 0 {
		edits := "edited: " + Abridge(a.TestEdits)
		if a.WithOriginalTests != nil {
			edits += "; with the originals the check " + a.WithOriginalTests.Outcome()
		}
		rows = append(rows, Row("Tests", edits))
	}
	if a.After != nil && len(a.After.Unopened) > 0 && a.Verdict() == Passed {
		rows = append(rows, Row("Unchecked", "the check never opened "+Abridge(a.After.Unopened)))
	}
	if a.After != nil && len(a.After.RefusedHosts) > 0 {
		rows = append(rows, Row("Refused", Abridge(a.After.RefusedHosts)))
	}
	if a.Interruption != nil {
		rows = append(rows, Row("Agent", a.Interruption.outcome()))
	}
	if a.Question != "" && quoteAgents {
		rows = append(rows, QuoteRow("Question", a.Question))
	}
	if a.Opinion != nil {
		rows = append(rows, Row("Opinion", a.Opinion.String()))
	}
	if a.Opinion.objects() && quoteAgents {
		rows = append(rows, QuoteRow("", a.Opinion.list()))
	}
	if !a.WithoutAgent {
		rows = append(rows, Row("Attempts", fmt.Sprintf("%d of %d", a.Number, a.Limit)), Row("Cost", a.Cost.String()))
	}
	return strings.Join(rows, "\n")
}

// Receipt is the summary for a commit and a pull request. That of a change which has passed ends
// with the command that repeats the verdict. Without quoteAgents it has no words of any agent's.
func (a Attempt) Receipt(quoteAgents bool) string {
	if a.Verdict() != Passed {
		return a.summary(quoteAgents)
	}
	return a.summary(quoteAgents) + "\n" + Row("Repeat", a.RepeatCommand)
}

func (a Attempt) check() string {
	if a.FoundIn == "" {
		return a.Check
	}
	return fmt.Sprintf("%s (chosen because of %s)", a.Check, a.FoundIn)
}

// Tally counts a run's tests, as a remark to follow its [Run.Outcome]. It is "" if the run names none.
func (r *Run) Tally() string {
	if !r.hasNames() {
		return ""
	}
	return fmt.Sprintf(" (tests: %d passed, %d failed)", len(r.withStatus(results.Passed)), len(r.withStatus(results.Failed)))
}

func (a Attempt) beforeOutcome() string {
	switch {
	case a.BaselineVaries:
		return "passes only some of the time"
	case a.Before.passed() && a.Verdict() == Passed && !a.hasProof():
		return "passed, so it shows only that the change breaks nothing"
	}
	return a.Before.Outcome()
}

func (a Attempt) afterOutcome() string {
	if a.After.passed() && a.Verdict() == Failed {
		return "exited with 0, which is not enough"
	}
	return a.After.Outcome()
}

func (a Attempt) proof() string {
	switch a.Level {
	case ByTests:
		proving := len(a.Tests.Fixed) + len(a.Tests.Added)
		others := len(a.After.withStatus(results.Passed)) - proving
		text := fmt.Sprintf("tests: %d went from failing to passing", proving)
		if others > 0 {
			text += fmt.Sprintf(", and %d more passed", others)
		}
		return text
	case ByCheck:
		return "check: it fails without the change and passes with it, but names no test"
	}
	return "none: nothing fails without the change and passes with it"
}

func (a Attempt) testRows() []string {
	return slices.Concat(
		testRow("Fixed", a.Tests.Fixed),
		testRow("Added", a.Tests.Added),
		testRow("Broken", a.Tests.Broken),
		testRow("Failing", a.Tests.Failing),
		testRow("Missing", a.Tests.Missing),
		testRow("Flaky", a.Tests.Flaky),
		testRow("Allowed", a.Tests.Excused),
	)
}

// testRow has a line for each test, and none if there are no tests.
func testRow(label string, tests []results.Test) []string {
	var lines []string
	for _, test := range tests[:min(len(tests), maxNamedTests)] {
		lines = append(lines, Row(label, test.Name))
		label = ""
	}
	if len(tests) > maxNamedTests {
		lines = append(lines, Row("", fmt.Sprintf("and %d more", len(tests)-maxNamedTests)))
	}
	return lines
}

// Row returns one line of a summary.
func Row(name, text string) string { return fmt.Sprintf("%-9s %s", name, text) }

// QuoteRow returns the lines that show the start of an agent's text. All are indented, so that none can pass for a row.
func QuoteRow(name, text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) > maxQuotedLines {
		lines = append(lines[:maxQuotedLines], fmt.Sprintf("and %d more lines", len(lines)-maxQuotedLines))
	}
	for i, line := range lines {
		if runes := []rune(line); len(runes) > maxQuotedWidth {
			line = string(runes[:maxQuotedWidth]) + "…"
		}
		lines[i] = strings.TrimRight(Row(name, line), " \r")
		name = ""
	}
	return strings.Join(lines, "\n")
}

// Abridge names the first few of a list, and counts the rest.
func Abridge(names []string) string { return AbridgeTo(names, 5) }

// AbridgeTo names the first of a list, up to the given number, and counts the rest.
func AbridgeTo(names []string, shown int) string {
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
