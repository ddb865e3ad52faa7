// Package results learns each test's name and result from one run of a check, which is any
// shell line of the user's, such as "make test".
//
// The line is never changed. A [Collector] gives the run variables and files that make the usual
// test runners report test by test, and reads what comes back in three ways: the check's output,
// two named pipes, and JUnit XML files that the check has written. Each runner has one file here,
// and is listed in [runners].
//
// The code under test can print or write anything. So everything is bounded, a test that is
// reported twice keeps its worse result, and what has gone through a pipe cannot be taken back.
package results

import (
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// The limits on what one run may report. Past the first two, its results are not believed.
const (
	maxTests       = 500_000
	maxReportBytes = 128 << 20

	maxNameBytes = 500
	// maxOutputBytes is how much of a failed test's output is kept, and maxOutputs for how many tests.
	maxOutputBytes = 4 << 10
	maxOutputs     = 200
)

// Status is how a test ended.
type Status string

// The statuses.
const (
	Passed  Status = "passed"
	Skipped Status = "skipped"
	Failed  Status = "failed"
)

// Test is the result of one test.
type Test struct {
	// Name is unique within a run, and the same from one run to the next.
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Suite is the package or file that holds the test, if the runner says.
	Suite string `json:"suite,omitempty"`
	// Output is what a failed test printed.
	Output string `json:"output,omitempty"`
}

// Report is all that one run of a check has reported.
type Report struct {
	// Tests are in the order in which they were first reported.
	Tests []Test `json:"tests,omitempty"`
	// BrokenSuites are the packages and files that failed outside any test, for example because
	// they did not build. Their Name and Suite are the same.
	BrokenSuites []Test `json:"brokenSuites,omitempty"`
	// EmptySuites are the packages that have been built, and have no tests to run.
	EmptySuites []string `json:"emptySuites,omitempty"`
	// Doubt, if set, says why the results cannot be believed.
	Doubt string `json:"doubt,omitempty"`
}

// recorder builds a [Report]. It is not safe for concurrent use.
type recorder struct {
	report Report
	// testIndex and suiteIndex hold the position of each name in the report.
	testIndex, suiteIndex map[string]int
	outputs               int
	redactor              *secret.Redactor
}

func newRecorder(redactor *secret.Redactor) *recorder {
	return &recorder{redactor: redactor, testIndex: map[string]int{}, suiteIndex: map[string]int{}}
}

func (r *recorder) addTest(test Test) {
	r.report.Tests = r.merge(r.report.Tests, r.testIndex, test)
}

func (r *recorder) addBrokenSuite(name, output string) {
	suite := Test{Name: name, Suite: name, Status: Failed, Output: output}
	r.report.BrokenSuites = r.merge(r.report.BrokenSuites, r.suiteIndex, suite)
}

func (r *recorder) addEmptySuite(name string) {
	if len(r.report.EmptySuites) < maxTests {
		r.report.EmptySuites = append(r.report.EmptySuites, r.keepName(name))
	}
}

// merge adds a result to a list. A name that is there already keeps the worse of its two results,
// so a forged pass cannot hide a real failure.
func (r *recorder) merge(list []Test, index map[string]int, test Test) []Test {
	test.Name = r.keepName(test.Name)
	test.Suite = r.keepName(test.Suite)
	position, known := index[test.Name]
	if known && severity(test.Status) <= severity(list[position].Status) {
		return list
	}
	test.Output = r.keepOutput(test)
	if known {
		list[position] = test
		return list
	}
	if len(list) == maxTests {
		r.doubt("the check reported more than %d tests", maxTests)
		return list
	}
	index[test.Name] = len(list)
	return append(list, test)
}

func severity(status Status) int {
	switch status {
	case Passed:
		return 0
	case Skipped:
		return 1
	}
	return 2
}

func (r *recorder) keepOutput(test Test) string {
	if test.Status != Failed || r.outputs == maxOutputs {
		return ""
	}
	r.outputs++
	var output excerpt
	// A reader may have cut it already.
	output.add(strings.TrimSpace(r.redactor.TrimCuts(test.Output, cutMark)))
	return strings.TrimSpace(r.redactor.TrimCuts(output.String(), cutMark))
}

// doubt records the first reason not to believe the results.
func (r *recorder) doubt(format string, args ...any) {
	if r.report.Doubt == "" {
		r.report.Doubt = fmt.Sprintf(format, args...)
	}
}

// keepName is [cleanName], without the start of a secret at the end of a name that had to be cut.
func (r *recorder) keepName(name string) string {
	name = cleanName(name)
	if len(name) < maxNameBytes {
		return name
	}
	return string(r.redactor.TrimCut([]byte(name)))
}

// cleanName makes a name one short line that is safe on a terminal and in a commit message.
func cleanName(name string) string {
	name = strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
	return strings.Clone(strings.TrimSpace(strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7f && r < 0xa0 {
			return ' '
		}
		return r
	}, name)))
}

// cutMark stands for the middle of a test's output.
const cutMark = "\n[…]\n"

// excerpt keeps the start and the end of a test's output, which is where the news usually is.
type excerpt struct {
	start, end string
	cut        bool
}

func (e *excerpt) add(line string) {
	const half = maxOutputBytes / 2
	line += "\n"
	room := min(len(line), half-len(e.start))
	e.start += line[:room]
	e.end += line[room:]
	if len(e.end) > half {
		e.end = strings.Clone(e.end[len(e.end)-half:])
		e.cut = true
	}
}

func (e *excerpt) String() string {
	separator := ""
	if e.cut {
		separator = cutMark
	}
	return strings.ToValidUTF8(e.start+separator+e.end, "\uFFFD")
}
