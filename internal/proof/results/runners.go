package results

import (
	"embed"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"
	"unicode"
)

// hooks holds the scripts that are loaded into test runners, or that start them.
//
//go:embed hooks
var hooks embed.FS

// runner is the way in to one family of test runners.
type runner struct {
	// prepare adds the variables and files that make it report each test.
	prepare func(*Setup)
	// newReader, if set, returns what reads its results from the check's output.
	newReader func(*recorder) lineReader
}

// lineReader is shown every line of a check's output, whichever program printed it.
type lineReader interface {
	readLine(line string)
	// finish is called after the last line.
	finish()
}

// runners lists the ways in. Maven, Gradle and others that write JUnit XML need none.
func runners() []runner {
	return []runner{
		{prepare: prepareGo, newReader: newGoReader},
		{prepare: prepareCargo, newReader: newCargoReader},
		{prepare: prepareCTest, newReader: newCTestReader},
		{prepare: preparePytest},
		{prepare: preparePython},
		{prepare: prepareNode},
	}
}

// Folder is where the check must see [Collector.Folder], read-only. It holds the pipes and the hooks.
const Folder = "/run/test-results"

// Wrappers is the folder that must come first on the check's PATH.
const Wrappers = Folder + "/bin"

// Setup is what a check's sandbox needs so that the test runners in it report.
type Setup struct {
	// Env holds the check's variables, with ours added.
	Env map[string]string
	// HomeFiles are to be created below the check's home folder.
	HomeFiles map[string][]byte

	adjustments []Adjustment
	only        []Test
	// hookFiles are written into the collector's folder.
	hookFiles map[string][]byte
}

// appendTo adds a value after what a variable holds already.
func (s *Setup) appendTo(variable, separator, text string) {
	if s.Env[variable] != "" {
		text = s.Env[variable] + separator + text
	}
	s.Env[variable] = text
}

// wrap has a program find some options in a variable, even where the check gives that variable
// another value. The options must have no single quote.
func (s *Setup) wrap(program, variable, separator, options string) {
	// A check may look whether the program is installed.
	if _, err := exec.LookPath(program); err != nil {
		return
	}
	const script = "#!/bin/sh\nwrappers=%s variable=%s separator='%s' options='%s'\n%s"
	s.hookFiles["bin/"+program] = fmt.Appendf(nil, script, Wrappers, variable, separator, options, hookSource("wrapper.sh"))
}

// chosen returns a runner's own names for the tests that matter. name returns "" for another runner's test.
func (s *Setup) chosen(name func(Test) string) []string {
	var names []string
	for _, test := range s.only {
		if own := name(test); own != "" && !slices.Contains(names, own) {
			names = append(names, own)
		}
	}
	return names
}

// isIdentifier reports whether a name can stand in any runner's filter without quoting.
func isIdentifier(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// hook provides one of the scripts, and returns the path at which the check sees it.
func (s *Setup) hook(name string) string {
	s.hookFiles[name] = hookSource(name)
	return path.Join(Folder, name)
}

func hookSource(name string) []byte {
	source, err := hooks.ReadFile("hooks/" + name)
	if err != nil {
		panic(err)
	}
	return source
}

func (s *Setup) has(adjustment Adjustment) bool { return slices.Contains(s.adjustments, adjustment) }

// Adjustment is a departure from the usual [Setup], for a project whose runner rejects that.
type Adjustment string

// The adjustments.
const (
	// OwnNodeReporter is for a project that gives `node --test` one reporter with no destination.
	OwnNodeReporter Adjustment = "own node reporter"
	// NoNodeReporter is for a Node.js that takes no reporters from its environment.
	NoNodeReporter Adjustment = "no node reporter"
	// NoPytestReport is for a project that has switched pytest's JUnit plugin off.
	NoPytestReport Adjustment = "no pytest report"
)

// neededAdjustment returns the adjustment that a line of output asks for, or "".
func neededAdjustment(line string, made []Adjustment) Adjustment {
	var candidates []Adjustment
	switch {
	case strings.Contains(line, "must match the number of specified '--test-reporter-destination'"):
		candidates = []Adjustment{OwnNodeReporter, NoNodeReporter}
	case strings.Contains(line, "--test-reporter") && strings.Contains(line, "is not allowed in NODE_OPTIONS"):
		candidates = []Adjustment{NoNodeReporter}
	case strings.Contains(line, "unrecognized arguments: --junitxml="+Folder):
		candidates = []Adjustment{NoPytestReport}
	}
	for _, candidate := range candidates {
		if !slices.Contains(made, candidate) {
			return candidate
		}
	}
	return ""
}
