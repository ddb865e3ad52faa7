package results

import (
	"regexp"
	"strings"
)

// prepareCTest has CTest print the output of each test that fails.
func prepareCTest(s *Setup) { s.Env["CTEST_OUTPUT_ON_FAILURE"] = "1" }

// ctestReader reads lines such as "2/3 Test #2: adds .......***Failed    0.01 sec".
type ctestReader struct {
	recorder *recorder
	pattern  *regexp.Regexp
	// last is the test whose output is being read.
	last   *Test
	output excerpt
}

func newCTestReader(r *recorder) lineReader {
	// A crash has words before the stars, as in "Subprocess aborted***Exception:".
	const line = `^ *(?:\d+/\d+)? +Test +#\d+: (.+?) \.+ *(Passed|[\w ]*\*\*\*.*?) +[\d.]+ sec$`
	return &ctestReader{recorder: r, pattern: regexp.MustCompile(line)}
}

func (c *ctestReader) readLine(line string) {
	var match []string
	if strings.HasSuffix(line, " sec") {
		match = c.pattern.FindStringSubmatch(line)
	}
	switch {
	case match != nil:
		c.finish()
		c.last = &Test{Name: match[1], Status: ctestStatus(match[2])}
	case c.last == nil:
	case strings.HasPrefix(strings.TrimLeft(line, " "), "Start ") || strings.Contains(line, "% tests passed"):
		c.finish()
	default:
		c.output.add(line)
	}
}

func ctestStatus(result string) Status {
	switch {
	case result == "Passed":
		return Passed
	case strings.Contains(result, "Skipped") || strings.Contains(result, "Disabled"):
		return Skipped
	}
	return Failed
}

func (c *ctestReader) finish() {
	if c.last != nil {
		c.last.Output = c.output.String()
		c.recorder.addTest(*c.last)
	}
	c.last = nil
	c.output = excerpt{}
}
