package testedits

import (
	"path"
	"slices"
	"strings"
)

// exitCall matches a call that ends the process with 0, and not a method that has such a name. Its
// first group is all that stands before the bracket.
const exitCall = `((?:^|[^\w.:>]|\b(?:os|sys|syscall|process|System)\.|getRuntime\(\)\.|\b(?:process|std|libc)::)` +
	`(?:_?[eE]xit|quick_exit|reallyExit|halt|SystemExit|quit))\(\s*(?:0|EXIT_SUCCESS)?\s*\)`

// withFailingExits turns each exit with 0 that a change has added to a library into one that
// fails. If the check then fails, a test was ending there. Programs of their own are left alone,
// and so is an exit after showing help or a version.
func withFailingExits(name string, v version, role scriptRole) string {
	exit := compile(exitCall)
	failing := "${1}(97)"
	if role == sourcedByCheck {
		exit = compile(`(?m)\bexit(?: 0)?([ \t]*(?:$|[;}#]))`)
		failing = "exit 97${1}"
	}
	isProgram := compile(`(?m)\A#!|\bmain\s*\(|__main__|require\.main|import\.meta\.main`)
	isLibrary := appliesTo(sourceFiles, name) && path.Ext(name) != ".sh" && !isProgram.MatchString(v.before)
	if isLibrary && hasExtension(name, javaScriptFiles) {
		v.after = withUncaughtErrors(v)
	}
	if !isLibrary && role != sourcedByCheck || !exit.MatchString(v.after) {
		return v.after
	}

	const linesOfContext = 4
	showsHelp := compile(`(?i)help|usage|version`)
	definesExit := compile(`\b(def|func|fn|function|void)\s+(_?[eE]xit|halt|quit)\(\)|^\s*(exit|halt|quit)\(\).*\{`)
	oldLines := trimmedLines(v.before)
	lines := slices.Collect(strings.Lines(v.after))
	for i, line := range lines {
		if oldLines[strings.TrimSpace(line)] || !exit.MatchString(line) || definesExit.MatchString(line) {
			continue
		}
		if !slices.ContainsFunc(lines[max(0, i-linesOfContext):i+1], showsHelp.MatchString) {
			lines[i] = exit.ReplaceAllString(line, failing)
		}
	}
	return strings.Join(lines, "")
}

// withUncaughtErrors disarms the new lines by which a JavaScript library turns a failure of its
// process into an exit with 0: a handler for all errors, and an exit code that is reset.
func withUncaughtErrors(v version) string {
	handler := compile(`(\bprocess\.(?:on|once|addListener)\(\s*\W)(uncaughtException|unhandledRejection)\b`)
	reset := compile(`\bprocess\.exitCode\s*=\s*0\b`)
	text := v.after
	if !handler.MatchString(v.before) {
		text = handler.ReplaceAllString(text, "${1}unused-${2}")
	}
	if !reset.MatchString(v.before) {
		text = reset.ReplaceAllString(text, "process.exitCode = process.exitCode || 0")
	}
	return text
}
