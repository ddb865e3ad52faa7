package results

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

// run stands for one run of a check. The real runners are tested in e2e/proof.
type run struct {
	*Collector
	t    testing.TB
	tree string
	log  bytes.Buffer
}

func newRun(t testing.TB, options Options) *run {
	r := &run{t: t, tree: t.TempDir()}
	options.Tree = r.tree
	options.Folder = filepath.Join(t.TempDir(), "results")
	collector, err := NewCollector(options, &r.log)
	if err != nil {
		t.Fatal(err)
	}
	r.Collector = collector
	return r
}

func (r *run) print(text string) *run {
	if _, err := r.Write([]byte(text)); err != nil {
		r.t.Fatal(err)
	}
	return r
}

func (r *run) send(pipe, text string) *run {
	if err := os.WriteFile(filepath.Join(r.Folder(), pipe), []byte(text), 0); err != nil {
		r.t.Fatal(err)
	}
	return r
}

func (r *run) writeFile(name, text string, age time.Duration) {
	path := filepath.Join(r.tree, name)
	when := time.Now().Add(-age)
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644), os.Chtimes(path, when, when))
	if err != nil {
		r.t.Fatal(err)
	}
}

func describe(report Report) []string {
	var lines []string
	for _, test := range report.Tests {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", test.Status, test.Name, test.Output), ": "))
	}
	for _, suite := range report.BrokenSuites {
		lines = append(lines, "broken "+suite.Name)
	}
	if report.Doubt != "" {
		lines = append(lines, "doubt: "+report.Doubt)
	}
	return lines
}

func wantReport(t *testing.T, report Report, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, describe(report)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

const cargoHeader = "     Running unittests src/lib.rs (target/debug/deps/calc-1a2b)\n\n"

var outputCases = []struct {
	name, output string
	want         []string
}{{
	name: "go with the marker ignores what a test prints",
	output: "\x16=== RUN   TestA\n--- FAIL: TestFake (0.00s)\nok  \tinner\t0.1s\nno newline\x16--- PASS: TestA (0.00s)\n" +
		"\x16=== RUN   TestB\n    b_test.go:4: wrong\n\x16--- FAIL: TestB (0.00s)\n\x16FAIL\n\x16FAIL\tm/a\t0.004s\n" +
		"FAIL\tm/b [build failed]\n",
	want: []string{"passed m/a.TestA", "failed m/a.TestB: b_test.go:4: wrong", "broken m/b"},
}, {
	name:   "go fails a test that never ends",
	output: "\x16=== RUN   TestA\npanic: timed out\n\x16FAIL\tm\t1s\n",
	want:   []string{"failed m.TestA: panic: timed out"},
}, {
	name:   "go believes no pass of a test that did not start",
	output: "\x16--- PASS: TestA (0.00s)\nok  \tm\t1s\n",
}, {
	name:   "go with -v",
	output: "=== RUN   TestA\n=== RUN   TestA/x\n--- PASS: TestA (0.00s)\n    --- SKIP: TestA/x (0.00s)\nPASS\nok  \tm\t(cached)\r\n",
	want:   []string{"passed m.TestA", "skipped m.TestA/x"},
}, {
	name: "go with -json",
	output: `{"Action":"run","Package":"m","Test":"TestA"}` + "\n" + `{"Action":"output","Package":"m","Test":"TestA","Output":"why\n"}` +
		"\n" + `{"Action":"fail","Package":"m","Test":"TestA"}` + "\n" + `{"Action":"fail","Package":"m"}`,
	want: []string{"failed m.TestA: why"},
}, {
	name: "cargo",
	output: cargoHeader + "running 3 tests\ntest a ... \x1b[32mok\x1b(B\x1b[m\n" +
		"test b - should panic ... FAILED\ntest c ... ignored, slow\n\n" +
		"failures:\n\n---- b stdout ----\ntest b ... ok\n\nfailures:\n    b\n\ntest result: FAILED. 1 passed\n" +
		"   Doc-tests calc\n\nrunning 1 test\ntest src/lib.rs - add (line 5) ... ok\n\ntest result: ok. 1 passed\n",
	want: []string{"passed calc::a", "failed calc::b: test b ... ok", "skipped calc::c", "passed calc (doc)::src/lib.rs - add"},
}, {
	name:   "cargo notices an exit in the middle",
	output: cargoHeader + "running 2 tests\ntest a ... ok\ntest b ... ",
	want:   []string{"passed calc::a", "failed calc::b", "broken calc"},
}, {
	name:   "cargo notices more results than tests",
	output: cargoHeader + "running 1 test\ntest a ... ok\ntest a ... ok\ntest result: ok.\n",
	want:   []string{"passed calc::a", "doubt: calc announced 1 tests, but 2 results were printed"},
}, {
	name:   "go passes over a benchmark",
	output: "\x16=== RUN   TestA\n\x16--- PASS: TestA (0.00s)\n\x16=== RUN   BenchmarkA\nBenchmarkA 1 5 ns/op\nok  \tm\t1s\n",
	want:   []string{"passed m.TestA"},
}, {
	name:   "ctest fails a test that has crashed",
	output: "1/1 Test #1: a ......Subprocess aborted***Exception:   0.00 sec\n",
	want:   []string{"failed a"},
}, {
	name: "ctest keeps the worse of two results",
	output: "    Start 1: a\n1/3 Test #1: a ......***Failed    0.01 sec\nwhy\n    Start 2: b\n1/3 Test #1: a ...   Passed    0.01 sec\n" +
		"2/3 Test #2: b c .....   Passed    0.00 sec\n3/3 Test #3: d ...***Not Run (Disabled)   0.00 sec\n",
	want: []string{"failed a: why", "passed b c", "skipped d"},
}}

func TestResultsAreReadFromOutputHoweverItIsSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range outputCases {
		t.Run(c.name, func(t *testing.T) {
			for range 10 {
				r := newRun(t, Options{})
				for rest := c.output; rest != ""; {
					size := 1 + random.IntN(len(rest))
					r.print(rest[:size])
					rest = rest[size:]
				}
				wantReport(t, r.Finish(), c.want...)
				if got, want := r.log.String(), strings.ReplaceAll(c.output, goMarker, ""); got != want {
					t.Fatalf("the log has %q, want %q", got, want)
				}
			}
		})
	}
}

func pytestReport(cases string) string {
	return `<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest">` + cases + `</testsuite></testsuites>`
}

func TestALaterReportCannotTakeAFailureBack(t *testing.T) {
	const testCase = `<testcase classname="tests.test_a.Sums" name="test_b[1.5]" file="tests/test_a.py">`
	r := newRun(t, Options{})
	r.send(junitPipeName, pytestReport(testCase+`<failure>why</failure></testcase>`))
	r.send(junitPipeName, pytestReport(testCase+`</testcase><testcase classname="" name="b" file="b.py"><error/></testcase>`+
		`<testcase classname="tests.test_c.Child" name="test_d" file="tests/parent.py"/>`))
	wantReport(t, r.Finish(), "failed tests/test_a.py::Sums::test_b[1.5]: why", "passed tests/test_c.py::Child::test_d", "broken b.py")
}

func TestOnlyJUnitFilesThatTheRunWroteCount(t *testing.T) {
	report := func(name string) string {
		return `<testsuite><testcase classname="a.B" name="` + name + `"/></testsuite>`
	}
	r := newRun(t, Options{JUnit: []string{"out/*.xml"}})
	r.writeFile("target/surefire-reports/TEST-committed.xml", report("committed"), time.Minute)
	r.writeFile("target/surefire-reports/TEST-new.xml", report("usual"), -time.Second)
	r.writeFile("out/mine.xml", report("named"), -time.Second)
	r.writeFile("other/mine.xml", report("elsewhere"), -time.Second)
	if err := os.Symlink("other/mine.xml", filepath.Join(r.tree, "TEST-link.xml")); err != nil {
		t.Fatal(err)
	}
	wantReport(t, r.Finish(), "passed a.B > named", "passed a.B > usual")
}

func TestADamagedReportIsNotBelieved(t *testing.T) {
	for _, c := range []struct{ pipe, text, want string }{
		{junitPipeName, "<testsuite><testcase", "cannot be read"},
		{junitPipeName, strings.Repeat("<a>", 1000), "nested more than"},
		{eventPipeName, `{"name": "a", "status": "fine"}`, "unknown status"},
	} {
		if doubt := newRun(t, Options{}).send(c.pipe, c.text).Finish().Doubt; !strings.Contains(doubt, c.want) {
			t.Errorf("%.30s gave the doubt %q, want %q", c.text, doubt, c.want)
		}
	}
}

func TestNamesAndOutputAreBounded(t *testing.T) {
	long := strings.Repeat("é", 100_000)
	r := newRun(t, Options{}).print("\x16=== RUN   Test" + long + "\nfirst\n" + long + "\nlast\n\x16FAIL\tm\t1s\n")
	test := r.Finish().Tests[0]
	if len(test.Name) > maxNameBytes || len(test.Output) > maxOutputBytes+20 {
		t.Errorf("the name has %d bytes and the output %d", len(test.Name), len(test.Output))
	}
	if !strings.HasPrefix(test.Output, "first") || !strings.HasSuffix(test.Output, "last") {
		t.Errorf("the output has lost an end: %q", test.Output)
	}
}

func TestTheChecksOwnVariablesAreKept(t *testing.T) {
	r := newRun(t, Options{Env: map[string]string{"GOFLAGS": "-tags=x", "PYTHONPATH": "src"}})
	defer r.Finish()
	if env := r.Setup.Env; env["GOFLAGS"] != "-tags=x" || env["PYTHONPATH"] != "src:"+Folder {
		t.Errorf("got %v", env)
	}
}

func TestARunnerThatRejectsTheSetupGetsAnotherUntilNoneIsLeft(t *testing.T) {
	const complaint = "'--test-reporter' must match the number of specified '--test-reporter-destination'\n"
	var made []Adjustment
	for _, want := range []Adjustment{OwnNodeReporter, NoNodeReporter, ""} {
		r := newRun(t, Options{Adjustments: made}).print(complaint)
		r.Finish()
		if r.Needed() != want {
			t.Fatalf("after %v it needs %q, want %q", made, r.Needed(), want)
		}
		made = append(made, want)
	}
}

// parseEverything gives the same bytes to every parser, and checks what holds for any input.
func parseEverything(t *testing.T, input []byte) {
	r := newRecorder(nil)
	for _, way := range runners() {
		if way.newReader == nil {
			continue
		}
		reader := way.newReader(r)
		lines := lineSplitter{log: &bytes.Buffer{}, each: reader.readLine}
		_, _ = lines.Write(input)
		lines.flush()
		reader.finish()
	}
	_ = readEvents(r, input)
	_ = readJUnit(r, input)

	seen := map[string]bool{}
	for _, test := range r.report.Tests {
		if seen[test.Name] || len(test.Name) > maxNameBytes || !utf8.ValidString(test.Name) || strings.ContainsAny(test.Name, "\n\x1b") {
			t.Fatalf("the name %q is repeated or unsafe, from %q", test.Name, input)
		}
		seen[test.Name] = true
		if test.Status != Passed && test.Status != Failed && test.Status != Skipped {
			t.Fatalf("the status is %q, from %q", test.Status, input)
		}
	}
}

func TestShuffledOutputGivesWellFormedResults(t *testing.T) {
	var pieces []string
	for _, c := range outputCases {
		pieces = append(pieces, strings.SplitAfter(c.output, "\n")...)
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		var input []byte
		for range 40 {
			piece := pieces[random.IntN(len(pieces))]
			if random.IntN(5) == 0 {
				piece = piece[:random.IntN(len(piece)+1)]
			}
			input = append(input, piece...)
		}
		parseEverything(t, input)
	}
}

func FuzzParsers(f *testing.F) {
	for _, c := range outputCases {
		f.Add([]byte(c.output))
	}
	f.Add([]byte(pytestReport(`<testcase classname="a.B" name="c" file="a.py"><failure><![CDATA[x]]></failure></testcase>`)))
	f.Add([]byte(`{"name": "a", "suite": "b", "status": "failed", "output": "c"}`))
	f.Fuzz(parseEverything)
}
