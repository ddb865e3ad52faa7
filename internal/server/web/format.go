package web

// This file has the functions with which the templates put values into words.

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
)

// badge is how a status is shown. It has a sign and a word, so that nothing depends on its colour alone.
type badge struct {
	// Tone is the CSS class that gives the colour.
	Tone string
	Sign string
	Word string
}

// badgeFor takes an execution's status, a step's outcome, a workflow's or a task's state, a verdict, a list of
// tests or one of the doctor's grades.
func badgeFor(status any) badge {
	word := fmt.Sprint(status)
	switch word {
	case "success":
		return badge{"good", "✓", "Succeeded"}
	case "error", "FAIL":
		return badge{"bad", "✕", "Failed"}
	case "ok":
		return badge{"good", "✓", "OK"}
	case "passed", "approved", "active", "merged", "fixed", "added":
		return badge{"good", "✓", capitalize(word)}
	case "failed", "rejected", "broken", "protected", "failing", "missing":
		return badge{"bad", "✕", capitalize(word)}
	case "running":
		return badge{"busy", "●", "Running"}
	case "waiting":
		return badge{"caution", "◔", "Waiting"}
	case "interrupted", "stale", "note", "warning", "timed out",
		"tests_edited", "unchanged", "unfinished", "unproved", "stopped", "flaky", partlyFailed:
		return badge{"caution", "!", capitalize(strings.ReplaceAll(word, "_", " "))}
	case "blocked":
		return badge{"caution", "?", "Blocked"}
	case "queued", "not_started":
		return badge{"idle", "○", capitalize(strings.ReplaceAll(word, "_", " "))}
	}
	return badge{"idle", "–", capitalize(word)}
}

// formatOrigin returns the words that follow "started" for an execution.
func formatOrigin(e *executionView) string {
	input := e.firstInput()
	if input.Nested("follow_up").Len() > 0 || input.String("session_id") != "" {
		return "as a follow-up"
	}
	switch e.Origin {
	case execution.FromCommandLine:
		return "from the command line"
	case execution.FromGoProgram:
		return "by a Go program"
	case execution.FromAPI:
		return "through the API or this page"
	case execution.FromWebhook:
		return "by a webhook"
	case execution.FromSchedule:
		return "by a schedule"
	}
	return "by " + string(e.Origin)
}

func capitalize(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// formatRelativeTime returns words such as "5 min ago" or "in 3 days".
func formatRelativeTime(t time.Time) string {
	age := time.Since(t)
	switch {
	case age < 0:
		return "in " + formatRoughly(-age)
	case age < time.Minute:
		return "just now"
	}
	return formatRoughly(age) + " ago"
}

func formatRoughly(d time.Duration) string {
	switch {
	case d < time.Hour:
		return fmt.Sprintf("%d min", max(1, int(d.Minutes())))
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", int(d.Hours()))
	}
	return fmt.Sprintf("%d days", int(d.Hours()/24))
}

// formatDuration returns the time between two moments. If the second is zero, it stands for now.
func formatDuration(from, to time.Time) string {
	if to.IsZero() {
		to = time.Now()
	}
	d := max(0, to.Sub(from))
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", int(d.Minutes()), int(d.Seconds())%60)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h %d min", int(d.Hours()), int(d.Minutes())%60)
	}
	return formatRoughly(d)
}

// formatDollars gives a small amount more digits, so that it does not look like nothing.
func formatDollars(usd float64) string {
	if usd > 0 && usd < 0.1 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

func formatMebibytes(bytes float64) string { return fmt.Sprintf("%.0f MiB", bytes/(1<<20)) }

// formatCount returns words such as "1 file" or "12,500 tokens". The number may be of any integer type.
func formatCount(n any, noun string) string {
	digits := formatNumber(n)
	if digits != "1" {
		noun += "s"
	}
	return digits + " " + noun
}

// formatNumber puts commas between the thousands of a number of any integer type.
func formatNumber(n any) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func mergeCommand(branch string) string { return "git merge " + shell.QuoteIfNeeded(branch) }

// truncate shortens a text to a number of characters, of which the last is then an ellipsis.
func truncate(text string, maxCharacters int) string {
	if utf8.RuneCountInString(text) <= maxCharacters {
		return text
	}
	return string([]rune(text)[:maxCharacters-1]) + "…"
}

// showInvisibleInLines is [showInvisible] for a text whose line ends are to stay line ends.
func showInvisibleInLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = showInvisible(line)
	}
	return strings.Join(lines, "\n")
}

// showInvisible spells out, as in ‹U+202E›, the characters that could make code look like other code.
func showInvisible(text string) string {
	if !strings.ContainsFunc(text, isInvisible) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if isInvisible(r) {
			fmt.Fprintf(&out, "‹%U›", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isInvisible(r rune) bool {
	if r <= unicode.MaxASCII {
		return r != '\t' && unicode.IsControl(r)
	}
	return unicode.In(r,
		unicode.Cc, // Control characters.
		unicode.Cf, // Format characters, such as those that change the direction of text.
		unicode.Zl, // The line separator.
		unicode.Zp, // The paragraph separator.
		unicode.Other_Default_Ignorable_Code_Point,
		unicode.Variation_Selector,
	)
}
