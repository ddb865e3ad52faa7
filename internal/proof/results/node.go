package results

import (
	"regexp"
	"strings"
)

// prepareNode has every Node.js process load a script that recognises Jest, Vitest and Mocha, and
// adds a reporter to them. `node --test` gets its reporter as an option.
func prepareNode(s *Setup) {
	s.hook("report.cjs")
	s.hook("jest-reporter.cjs")
	options := "--require=" + s.hook("preload.cjs") + nodeTestOptions(s)
	s.appendTo("NODE_OPTIONS", " ", options)
	s.wrap("node", "NODE_OPTIONS", " ", options)
	if titles := s.chosen(titlePattern); titles != nil {
		s.hookFiles["titles"] = []byte(strings.Join(titles, "|"))
	}
}

// nodeTestOptions adds a reporter to `node --test`. Node.js wants a destination for each reporter
// once there are two, so the one that prints for people needs ours as well.
func nodeTestOptions(s *Setup) string {
	if s.has(NoNodeReporter) {
		return ""
	}
	const toStdout = " --test-reporter-destination=stdout"
	options := " --test-reporter=" + s.hook("node-reporter.cjs") + toStdout
	if !s.has(OwnNodeReporter) {
		options += " --test-reporter=" + s.hook("usual-reporter.cjs")
	}
	return options + toStdout
}

// titlePattern returns a regular expression for the last part of a name such as "a.test.js > sums > adds".
func titlePattern(test Test) string {
	parts := strings.Split(test.Name, " > ")
	if len(parts) == 1 {
		return ""
	}
	return regexp.QuoteMeta(parts[len(parts)-1])
}
