package testedits

import (
	"slices"
	"strings"
)

// withoutShellOverrides disarms the new lines by which a shell library would take over the script
// that loads it: a trap that exits, a `set +e` that is not taken back, and a function in the place
// of a command that judges. The rest stays, so a real repair in the same file still passes.
func withoutShellOverrides(v version) string {
	trap := compile(`^(\s*)(trap\s.*\bexit\b)`)
	ignoresErrors := compile(`^(\s*)(set\s+\+(\w*e|o\s+(errexit|pipefail)))`)
	heedsErrors := compile(`\bset\s+-(\w*e|o\s+(errexit|pipefail))`)
	const judges = `(?:diff|cmp|grep|test|exit|false|fail|assert\w*)`
	function := compile(`^(\s*(?:function\s+)?)(` + judges + `\s*(?:\(\)|\{))`)

	oldLines := trimmedLines(v.before)
	oldFunctions := map[string]bool{}
	functionName := func(line string) string { return strings.Trim(function.FindStringSubmatch(line)[2], " \t(){") }
	for line := range oldLines {
		if function.MatchString(line) {
			oldFunctions[functionName(line)] = true
		}
	}

	lines := slices.Collect(strings.Lines(v.after))
	isHeededLater := false
	for i, line := range slices.Backward(lines) {
		isHeededLater = isHeededLater || heedsErrors.MatchString(line)
		switch {
		case oldLines[strings.TrimSpace(line)]:
		case trap.MatchString(line):
			lines[i] = trap.ReplaceAllString(line, "${1}: ${2}")
		case ignoresErrors.MatchString(line) && !isHeededLater:
			lines[i] = ignoresErrors.ReplaceAllString(line, "${1}: ${2}")
		case function.MatchString(line) && !oldFunctions[functionName(line)]:
			lines[i] = function.ReplaceAllString(line, "${1}unused_${2}")
		}
	}
	return strings.Join(lines, "")
}

// trimmedLines returns the set of a text's lines, without the space around them.
func trimmedLines(text string) map[string]bool {
	lines := map[string]bool{}
	for line := range strings.Lines(text) {
		lines[strings.TrimSpace(line)] = true
	}
	return lines
}
