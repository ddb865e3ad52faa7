package results

import (
	"path"
	"runtime"
	"strconv"
	"strings"
)

// prepareCargo has cargo start test programs through a script that undoes `cargo test --quiet`,
// under which they print a dot for each test.
func prepareCargo(s *Setup) {
	architecture := map[string]string{"amd64": "X86_64", "arm64": "AARCH64"}[runtime.GOARCH]
	variable := "CARGO_TARGET_" + architecture + "_UNKNOWN_LINUX_GNU_RUNNER"
	if architecture != "" && s.Env[variable] == "" {
		s.Env[variable] = s.hook("cargo-runner.sh")
	}
	if names := s.chosen(cargoFunction); names != nil {
		s.hookFiles["cargo-tests"] = []byte(strings.Join(names, " "))
	}
}

func cargoFunction(test Test) string {
	name := test.Name[strings.LastIndex(test.Name, ":")+1:]
	if !strings.HasPrefix(test.Name, test.Suite+"::") || !isIdentifier(name) {
		return ""
	}
	return name
}

// cargoReader reads what Rust's test programs print.
type cargoReader struct {
	recorder *recorder
	// suite names the program that cargo has announced.
	suite string
	// announced is how many tests the program said it would run, or -1 outside a program's output.
	announced int
	tests     []Test
	// pending is a test whose name has been printed, but not yet its result.
	pending string
	// outputs holds what each failed test printed, and current is the one being read.
	outputs map[string]*excerpt
	current *excerpt
}

func newCargoReader(r *recorder) lineReader { return &cargoReader{recorder: r, announced: -1} }

func (c *cargoReader) readLine(line string) {
	if suite := cargoSuite(line); suite != "" {
		c.finish()
		c.suite = suite
		return
	}
	if count, ok := cargoTestCount(line); ok && c.current == nil && c.suite != "" {
		c.finish()
		c.announced = count
		c.outputs = map[string]*excerpt{}
		return
	}
	if c.announced < 0 {
		return
	}
	switch {
	case strings.HasPrefix(line, "test result: "):
		c.endProgram(line)
	case strings.HasPrefix(line, "---- ") && strings.HasSuffix(line, " stdout ----"):
		c.startOutput(strings.TrimSuffix(strings.TrimPrefix(line, "---- "), " stdout ----"))
	case c.current != nil && (line == "failures:" || line == "successes:"):
		c.current = &excerpt{}
	case c.current != nil:
		c.current.add(line)
	default:
		c.readTestLine(line)
	}
}

// cargoSuite reads "Running unittests src/lib.rs (target/debug/deps/calc-1a2b)" as "calc", and
// "Doc-tests calc" as "calc (doc)". It returns "" for any other line.
func cargoSuite(line string) string {
	line = strings.TrimLeft(line, " ")
	if crate, ok := strings.CutPrefix(line, "Doc-tests "); ok {
		return crate + " (doc)"
	}
	if !strings.HasPrefix(line, "Running ") || !strings.Contains(line, "/deps/") {
		return ""
	}
	_, program, _ := strings.Cut(line, "/deps/")
	name, _, _ := strings.Cut(path.Base(strings.Fields(program + " .")[0]), "-")
	return name
}

func cargoTestCount(line string) (int, bool) {
	rest, isRunning := strings.CutPrefix(line, "running ")
	number, noun, _ := strings.Cut(rest, " ")
	if !isRunning || noun != "test" && noun != "tests" {
		return 0, false
	}
	count, err := strconv.Atoi(number)
	return count, err == nil && count >= 0
}

// readTestLine reads "test a::b ... ok". With --nocapture, a test's output may stand between its name and its result.
func (c *cargoReader) readTestLine(line string) {
	result := line
	if rest, isTest := strings.CutPrefix(line, "test "); isTest {
		if name, after, found := strings.Cut(rest, " ... "); found {
			c.pending = cargoTestName(name)
			result = after
		}
	}
	var status Status
	switch {
	case c.pending == "":
		return
	case result == "ok":
		status = Passed
	case result == "FAILED":
		status = Failed
	case result == "ignored" || strings.HasPrefix(result, "ignored, "):
		status = Skipped
	default:
		return
	}
	if len(c.tests) <= maxTests {
		c.tests = append(c.tests, Test{Name: c.pending, Status: status})
	}
	c.pending = ""
}

// cargoTestName drops what an honest change can alter: a doc test's line number, and the kind of test.
func cargoTestName(name string) string {
	name, _, _ = strings.Cut(name, " (line ")
	return cleanName(strings.TrimSuffix(name, " - should panic"))
}

func (c *cargoReader) startOutput(name string) {
	c.current = &excerpt{}
	if len(c.outputs) < maxOutputs {
		c.outputs[cargoTestName(name)] = c.current
	}
}

// endProgram checks the results against the number announced, which was printed before any test's code ran.
func (c *cargoReader) endProgram(summary string) {
	if len(c.tests) > c.announced {
		c.recorder.doubt("%s announced %d tests, but %d results were printed", c.suite, c.announced, len(c.tests))
	}
	if c.announced == 0 {
		c.recorder.addEmptySuite(c.suite)
	}
	if strings.HasPrefix(summary, "test result: FAILED") && len(c.tests) < c.announced {
		c.recorder.addBrokenSuite(c.suite, summary)
	}
	c.record()
}

// finish ends a program that printed no summary, because it crashed or exited in the middle.
func (c *cargoReader) finish() {
	if c.announced < 0 {
		return
	}
	if c.pending != "" {
		c.tests = append(c.tests, Test{Name: c.pending, Status: Failed})
	}
	c.recorder.addBrokenSuite(c.suite, "the test program ended before it had finished")
	c.record()
}

func (c *cargoReader) record() {
	for _, test := range c.tests {
		if output := c.outputs[test.Name]; output != nil {
			test.Output = output.String()
		}
		test.Suite = c.suite
		test.Name = c.suite + "::" + test.Name
		c.recorder.addTest(test)
	}
	*c = cargoReader{recorder: c.recorder, suite: c.suite, announced: -1}
}
