// Package obstacle explains why a check fails without a change, where the cause is not the code:
// a command that is not found, a refused host, a file that only the user has.
//
// It goes by what the check has printed, and by what the user's machine has. Stopping a run that could
// have worked is as wrong as paying for one that cannot, so it takes both a message and a fact to stop one.
// What the check prints is never run, and chooses nothing but the advice.
package obstacle

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/proof/discover"
	"github.com/nightherd-dev/nightherd/internal/proof/results"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// maxMatches is how many messages of one kind are looked into.
const maxMatches = 50

// Obstacle is one reason for which a check fails.
type Obstacle struct {
	// Problem is a sentence. If no setting helps, it also says what does.
	Problem string
	// Remedy has the settings to add, with patterns from the top of the repository.
	Remedy project.Settings
	// Mendable is set if a change could remove it, as when the task is to create what is missing.
	Mendable bool
}

// Baseline is a run of the check without a change, and the workspace that it had.
type Baseline struct {
	Run *proof.Run
	// Check is the line, and Folder is where it ran, from the top of the repository.
	Check, Folder string
	// Task is what the agent will be asked to do. It may be "".
	Task         string
	AllowFailing []string
	Project      project.Project

	// Files are those of the starting commit.
	Files discover.Repository
	// Place is where the sandbox has them. The user has them there too, unless IsRemote is set.
	Place    string
	IsRemote bool
	// Shown lists the ignored files that the workspace has. Ignored and Uncommitted list what it
	// lacks, with a slash after a folder.
	Shown, Ignored, Uncommitted []string
	// Variables names those that it has besides the project's.
	Variables []string
	// Hosts are those that it may reach, and Packages says whether the package sources are among them.
	Hosts    []string
	Packages bool
}

// Find returns the obstacles, of which a check that has passed has none.
func Find(b Baseline) []Obstacle {
	if b.Run.Passed {
		return nil
	}
	s := &search{Baseline: b}
	if !s.readFailures() {
		return nil
	}
	// Packages that are not installed also show as missing commands and files.
	if !s.findUninstalled() {
		s.findCommands()
		s.findFiles()
	}
	s.findRefusedHosts()
	s.findUncached()
	s.findPorts()
	s.findVariables()
	s.findVersionSwitch()
	s.findLimits()
	if len(s.found) == 0 {
		s.findFailedPreparation()
	}
	return s.found
}

type search struct {
	Baseline
	// text is what the failing parts of the check have printed.
	text  string
	found []Obstacle
}

// readFailures sets the text. It leaves out what tests print while they pass, or while they are
// allowed to fail. It reports false if those are all that has failed.
func (s *search) readFailures() bool {
	failing, allowed := s.failingTests()
	if len(failing) == 0 && allowed > 0 {
		return false
	}
	var outputs []string
	for _, test := range failing {
		outputs = append(outputs, test.Output)
	}
	hasPassed := slices.ContainsFunc(s.Run.Results.Tests, func(test results.Test) bool { return test.Status == results.Passed })
	if !hasPassed || strings.Join(outputs, "") == "" {
		outputs = append(outputs, s.Run.Output)
	}
	s.text = WithoutColours(strings.Join(outputs, "\n"))
	return true
}

// WithoutColours removes a terminal's escape sequences from a check's output.
func WithoutColours(output string) string {
	return regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`).ReplaceAllString(output, "")
}

// failingTests returns the tests and suites that have failed and may not, and counts those that may.
func (b Baseline) failingTests() (failing []results.Test, allowed int) {
	for _, test := range slices.Concat(b.Run.Results.Tests, b.Run.Results.BrokenSuites) {
		switch {
		case test.Status != results.Failed:
		case proof.MatchesName(b.AllowFailing, test.Name):
			allowed++
		default:
			failing = append(failing, test)
		}
	}
	return failing, allowed
}

func (s *search) add(o Obstacle) {
	if !slices.ContainsFunc(s.found, func(other Obstacle) bool { return other.Problem == o.Problem }) {
		s.found = append(s.found, o)
	}
}

// says reports whether the text has a match for a pattern.
func (s *search) says(pattern string) bool { return regexp.MustCompile(pattern).MatchString(s.text) }

// named returns what the one group of each pattern has matched in the text, without repeats.
func (s *search) named(patterns ...string) []string { return matches(s.text, patterns...) }

func matches(text string, patterns ...string) []string {
	var names []string
	for _, pattern := range patterns {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, maxMatches) {
			if !slices.Contains(names, match[1]) {
				names = append(names, match[1])
			}
		}
	}
	return names
}

// taskNames reports whether the task has a name as a word of its own.
func (s *search) taskNames(name string) bool { return name != "" && hasWord(s.Task, name) }

func hasWord(text, word string) bool {
	return regexp.MustCompile(`(?i)(^|[^\w-])` + regexp.QuoteMeta(strings.ToValidUTF8(word, "")) + `($|[^\w-])`).MatchString(text)
}

// lines returns the shell lines that the user has written.
func (s *search) lines() string { return strings.Join(append(s.Project.Lines(), s.Check), "\n") }
