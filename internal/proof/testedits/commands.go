package testedits

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
)

// maxCommandLines bounds the files that are compared line by line. A longer one is restored whole.
const maxCommandLines = 5000

// buildWords recognises the words of a Makefile or a script that say how the code is built.
// Adding one cannot switch a test off.
type buildWords struct {
	flag, weakeningFlag, variable *regexp.Regexp
}

func newBuildWords() buildWords {
	return buildWords{
		flag:          compile(`^-([lLID]\S+|std=\S+|O[0-3s]|g|pthread|fPIC|W[a-z-]+)$`),
		weakeningFlag: compile(`(?i)^-(D.*(test|skip|ndebug|assert|main|check|exit|abort)|Wno-)`),
		variable:      compile(`^\$[({](\w*(FLAGS|LIBS|OBJS?|SRCS?|OBJECTS|SOURCES|HEADERS))[)}]$`),
	}
}

func isSourceWord(word string) bool {
	return hasExtension(strings.TrimSuffix(word, ":"), ".c .h .cc .cpp .cxx .hpp .o .a .s .S .f90 .java .rs .go")
}

func (b buildWords) has(word string) bool {
	return isSourceWord(word) || b.variable.MatchString(word) || b.flag.MatchString(word) && !b.weakeningFlag.MatchString(word)
}

// skeleton is a line without its build words. Two lines with the same one run the same commands.
func (b buildWords) skeleton(line string) string {
	return strings.Join(slices.DeleteFunc(wordsOf(line), b.has), " ")
}

func wordsOf(line string) []string {
	// To ask for a library's flags is as harmless as to give them.
	if strings.Contains(line, "pkg-config") {
		line = compile(`\$\(shell pkg-config[\w +.-]*\)`).ReplaceAllLiteralString(line, "$(LIBS)")
	}
	return strings.Fields(strings.NewReplacer("\\\n", " ", "\\\r\n", " ", `"`, ` " `, ";", " ; ").Replace(line))
}

// logicalLines splits text into lines, and keeps those that end with a backslash together.
func logicalLines(text string) []string {
	var lines []string
	continued := false
	for line := range strings.Lines(text) {
		if !strings.HasSuffix(line, "\n") {
			line += "\n"
		}
		if continued {
			lines[len(lines)-1] += line
		} else {
			lines = append(lines, line)
		}
		continued = strings.HasSuffix(strings.TrimRight(line, "\r\n"), "\\")
	}
	return lines
}

// withOriginalCommands returns a Makefile or a script as it was, but with the changes to how the
// code is built: a new source file in a list, a library to link, a rule to compile one file.
func (f *finder) withOriginalCommands(v version) string {
	before := logicalLines(v.before)
	after := logicalLines(v.after)
	if len(before) > maxCommandLines || len(after) > maxCommandLines {
		return v.before
	}
	build := newBuildWords()
	skeletons := func(lines []string) []string {
		list := make([]string, len(lines))
		for i, line := range lines {
			list[i] = build.skeleton(line)
		}
		return list
	}

	var merged []string
	for _, hunk := range difflib.NewMatcher(skeletons(before), skeletons(after)).GetOpCodes() {
		oldLines := before[hunk.I1:hunk.I2]
		newLines := after[hunk.J1:hunk.J2]
		if hunk.Tag == 'e' {
			for i := range oldLines {
				merged = append(merged, f.chooseLine(oldLines[i], newLines[i]))
			}
			continue
		}
		merged = append(merged, oldLines...)
		merged = append(merged, harmlessNewLines(newLines, build, v.before)...)
	}
	if slices.Equal(merged, after) {
		return v.after
	}
	return strings.Join(merged, "")
}

// chooseLine takes the new version of a line, unless it has dropped a file that still exists or a warning.
func (f *finder) chooseLine(oldLine, newLine string) string {
	kept := wordsOf(newLine)
	for _, word := range wordsOf(oldLine) {
		if slices.Contains(kept, word) {
			continue
		}
		isReplaceableFlag := strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "-W") && !strings.HasPrefix(word, "-D")
		if !isReplaceableFlag && !f.removesSource(stemOf(word)) {
			return oldLine
		}
	}
	return newLine
}

// harmlessNewLines also keeps a whole new rule for a source file, if its recipe writes only that file.
func harmlessNewLines(lines []string, build buildWords, original string) []string {
	writesTarget := compile(`^\t@?(echo|printf|cat|sed|awk|xxd|m4) ([^;&|>'"]|'[^']*'|"[^"]*")*>>? *\$@\s*$`)
	var kept []string
	inNewRule := false
	for _, line := range lines {
		if !strings.HasPrefix(line, "\t") {
			target, _, isRule := strings.Cut(line, ":")
			inNewRule = isRule && isSourceWord(target) && !isTestFile(target) && !strings.Contains(original, target)
		}
		isPartOfRule := inNewRule && (!strings.ContainsAny(line, "\t;") || writesTarget.MatchString(line))
		if isPartOfRule || isHarmlessNewLine(line, build, original) {
			kept = append(kept, line)
		}
	}
	return kept
}

// isHarmlessNewLine accepts a comment, more build words for a variable, and the rule that compiles one file.
func isHarmlessNewLine(line string, build buildWords, original string) bool {
	words := wordsOf(line)
	if len(words) == 0 || strings.HasPrefix(words[0], "#") && !strings.HasPrefix(words[0], "#!") {
		return true
	}
	rest := strings.Fields(build.skeleton(line))
	switch {
	case len(rest) == 0:
		return strings.HasSuffix(words[0], ":")
	case len(rest) == 2 && build.variable.MatchString("$("+rest[0]+")"):
		isNewVariable := !regexp.MustCompile(`(?m)^` + rest[0] + `\s*[:+?]?=`).MatchString(original)
		return rest[1] == "+=" || isNewVariable && strings.HasSuffix(rest[1], "=")
	}
	compiling := strings.Fields("cc gcc clang c++ g++ clang++ $(CC) $(CXX) -c -o $@ $< $^")
	isOther := func(word string) bool { return !slices.Contains(compiling, word) }
	return slices.Contains(rest, "-c") && !slices.ContainsFunc(rest, isOther)
}
