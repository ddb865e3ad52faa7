package results

import (
	"encoding/json"
	"strings"
)

// goMarker starts each line that Go's testing package prints itself, under -test.v=test2json.
const goMarker = "\x16"

// prepareGo makes `go test` name every test, and run them rather than repeat a cached result.
//
// GOFLAGS is not set in the check's environment, since many Makefiles have a variable of that name
// and pass it to `go build`. Go's file of settings is for a check that starts go by its whole path.
func prepareGo(s *Setup) {
	flags := "-test.v=test2json -count=1"
	if names := s.chosen(goFunction); names != nil {
		flags += " -run=^(" + strings.Join(names, "|") + ")$"
	}
	s.wrap("go", "GOFLAGS", " ", flags)
	s.HomeFiles[".config/go/env"] = []byte("GOFLAGS=" + flags + "\n")
}

// goFunction returns the function that a test or a subtest belongs to.
func goFunction(test Test) string {
	name, isGo := strings.CutPrefix(test.Name, test.Suite+".")
	name, _, _ = strings.Cut(name, "/")
	if !isGo || !isIdentifier(name) {
		return ""
	}
	return name
}

// goReader reads the output of `go test`: with our marker, or as the check's own -v or -json has it.
// The package's name comes only after its tests.
type goReader struct {
	recorder *recorder
	// marked and plain hold the current package's tests, from lines with and without the marker.
	// Where there are both, the plain ones are only what a test has printed.
	marked, plain goPackage
	// other is the output outside any package's tests, which has the errors of failed builds.
	other excerpt
	// fromJSON holds the packages of `go test -json`, whose events are interleaved.
	fromJSON map[string]*goPackage
}

func newGoReader(r *recorder) lineReader {
	return &goReader{recorder: r, fromJSON: map[string]*goPackage{}}
}

func (g *goReader) readLine(line string) {
	if strings.HasPrefix(line, `{"`) && g.readJSON(line) {
		return
	}
	printed, framing, isMarked := strings.Cut(line, goMarker)
	if isMarked {
		g.readMarked(printed, framing)
		return
	}
	// While a marked test runs, such a line is from a `go test` that the test has started.
	if name, passed, ok := goPackageResult(line); ok && !g.marked.isRunning() {
		g.endPackage(name, passed)
		if strings.HasSuffix(line, "[no tests to run]") {
			g.recorder.addEmptySuite(name)
		}
		return
	}
	if name := goPackageWithoutTests(line); name != "" {
		g.recorder.addEmptySuite(name)
	}
	g.marked.addOutput(line)
	if !g.plain.readFraming(goFramingIn(line)) {
		g.plain.addOutput(line)
	}
	if len(g.marked.order) == 0 && len(g.plain.order) == 0 {
		g.other.add(line)
	}
}

// readMarked reads a line with the marker, before which a test may have printed something.
func (g *goReader) readMarked(printed, framing string) {
	if printed != "" {
		g.marked.addOutput(printed)
	}
	if name, passed, ok := goPackageResult(framing); ok {
		g.endPackage(name, passed)
		return
	}
	g.marked.readFraming(framing)
}

// goFramingIn drops what stands before a result in a line without the marker: the indentation of
// a subtest, or output that did not end its line.
func goFramingIn(line string) string {
	if start := strings.LastIndex(line, "--- "); start > 0 && strings.HasSuffix(line, "s)") {
		return line[start:]
	}
	return line
}

// goPackageResult reads a line such as "ok  \texample.com/a\t0.01s" or "FAIL\texample.com/a [build failed]".
func goPackageResult(line string) (name string, passed, ok bool) {
	word, rest, _ := strings.Cut(line, "\t")
	fields := strings.Fields(rest)
	if word != "ok  " && word != "FAIL" || len(fields) < 2 {
		return "", false, false
	}
	return fields[0], word == "ok  ", true
}

// goPackageWithoutTests reads "?   \tPACKAGE\t[no test files]", or what -cover prints in its place.
func goPackageWithoutTests(line string) string {
	fields := strings.Split(line, "\t")
	hasNoFiles := len(fields) == 3 && fields[2] == "[no test files]"
	hasNoCoverage := len(fields) == 4 && fields[0] == "" && strings.HasPrefix(fields[3], "coverage:")
	if hasNoFiles || hasNoCoverage {
		return fields[1]
	}
	return ""
}

func (g *goReader) endPackage(name string, passed bool) {
	tests := &g.marked
	if len(tests.order) == 0 {
		tests = &g.plain
	}
	tests.record(g.recorder, name, passed, g.other.String())
	g.marked = goPackage{}
	g.plain = goPackage{}
}

func (g *goReader) readJSON(line string) bool {
	var e struct{ Action, Package, Test, Output string }
	if json.Unmarshal([]byte(line), &e) != nil || e.Action == "" {
		return false
	}
	output := strings.TrimSuffix(e.Output, "\n")
	if e.Package == "" {
		g.other.add(output)
		return true
	}
	tests := g.fromJSON[e.Package]
	if tests == nil {
		if len(g.fromJSON) == maxRunningGoTests {
			return true
		}
		tests = &goPackage{}
		g.fromJSON[e.Package] = tests
	}
	status := goStatus(strings.ToUpper(e.Action))
	switch {
	case e.Test == "" && status != "":
		tests.record(g.recorder, e.Package, status != Failed, g.other.String())
		if status == Skipped {
			g.recorder.addEmptySuite(e.Package)
		}
		delete(g.fromJSON, e.Package)
	case e.Test == "":
	case e.Action == "run":
		tests.start(e.Test)
	case status != "":
		tests.end(e.Test, status)
	case !strings.HasPrefix(output, "=== "):
		tests.current = tests.byName[e.Test]
		tests.addOutput(output)
	}
	return true
}

// finish drops the tests of a package that never ended. Other programs print such lines too.
func (g *goReader) finish() {}

// maxRunningGoTests bounds how many unfinished tests keep their output, and how many packages may be open.
const maxRunningGoTests = 10_000

// goPackage holds the tests of one package until its name is known.
type goPackage struct {
	order   []*goTest
	byName  map[string]*goTest
	current *goTest
	// withOutput counts the tests that hold output.
	withOutput int
}

type goTest struct {
	name string
	// status is empty until the test has ended.
	status Status
	output *excerpt
}

// readFraming reads a line such as "=== RUN   TestA" or "--- PASS: TestA (0.00s)", and reports whether it was one.
func (p *goPackage) readFraming(line string) bool {
	if !strings.HasPrefix(line, "=== ") && !strings.HasPrefix(line, "--- ") {
		return false
	}
	fields := append(strings.Fields(line), "", "")
	verb, name := strings.TrimSuffix(fields[1], ":"), fields[2]
	switch {
	case verb == "RUN":
		p.start(name)
	case verb == "NAME" || verb == "CONT" || verb == "PAUSE":
		p.current = p.byName[name]
	case goStatus(verb) != "":
		p.end(name, goStatus(verb))
	default:
		return false
	}
	return true
}

func goStatus(verb string) Status {
	switch verb {
	case "PASS":
		return Passed
	case "FAIL":
		return Failed
	case "SKIP":
		return Skipped
	}
	return ""
}

func (p *goPackage) start(name string) {
	// A benchmark is announced as a test is, but is not reported when it passes.
	if strings.HasPrefix(name, "Benchmark") {
		p.current = nil
		return
	}
	// One more than the limit lets the recorder see that it was passed.
	if name == "" || len(p.order) > maxTests {
		return
	}
	if p.byName == nil {
		p.byName = map[string]*goTest{}
	}
	p.current = &goTest{name: cleanName(name)}
	p.byName[strings.Clone(name[:min(len(name), maxNameBytes)])] = p.current
	p.order = append(p.order, p.current)
}

func (p *goPackage) isRunning() bool { return p.current != nil && p.current.status == "" }

// end believes a result only of a test that was seen to start.
func (p *goPackage) end(name string, status Status) {
	test := p.byName[name[:min(len(name), maxNameBytes)]]
	if test == nil {
		return
	}
	p.current = test
	if test.status == "" || severity(status) > severity(test.status) {
		test.status = status
	}
	if test.status != Failed && test.output != nil {
		test.output = nil
		p.withOutput--
	}
}

func (p *goPackage) addOutput(line string) {
	test := p.current
	if test == nil || test.status == Passed || test.status == Skipped {
		return
	}
	if test.output == nil {
		if p.withOutput == maxRunningGoTests {
			return
		}
		test.output = &excerpt{}
		p.withOutput++
	}
	test.output.add(line)
}

// record reports the package's tests. One that started and never ended has crashed, hung or exited.
func (p *goPackage) record(r *recorder, name string, passed bool, otherOutput string) {
	anyFailed := false
	for _, t := range p.order {
		test := Test{Name: name + "." + t.name, Suite: name, Status: t.status}
		if t.status == "" {
			test.Status = Failed
		}
		if t.output != nil {
			test.Output = t.output.String()
		}
		anyFailed = anyFailed || test.Status == Failed
		r.addTest(test)
	}
	if !passed && !anyFailed {
		r.addBrokenSuite(name, otherOutput)
	}
}
