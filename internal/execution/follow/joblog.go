package follow

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	// maxLogBytes is how much of a log's end is read.
	maxLogBytes = 4 << 20
	// An excerpt has the last tailLines of a log, and up to earlierErrors lines from before those.
	tailLines     = 60
	earlierErrors = 40
	maxLineLength = 300
)

// logPatterns are the ways in which runners and tools usually write.
type logPatterns struct {
	// decoration is what a runner adds: colours, times, and the marks of GitLab's sections.
	decoration *regexp.Regexp
	// ending is the line with which a runner says that a step has failed. It tells nothing of why.
	ending *regexp.Regexp
	// failure is a line that tells of an error, or that points at a line of a file.
	failure *regexp.Regexp
	// outage is what a job says when its machine or its network fails.
	outage *regexp.Regexp
	// varying is what differs between two runs of the same failure: numbers, hashes and random names.
	varying *regexp.Regexp
}

var patterns = sync.OnceValue(func() logPatterns {
	outages := []string{
		"no space left on device", "could not resolve host", "temporary failure in name resolution", "connection timed out",
		"connection reset by peer", "tls handshake timeout", "econnreset", "etimedout", "eai_again", "toomanyrequests",
		"429 too many requests", "502 bad gateway", "503 service unavailable", "504 gateway time-?out", "rate limit exceeded",
		"lost communication with the server", "runner has received a shutdown signal", "cannot connect to the docker daemon",
		"failed to pull image", `job failed \(system failure\)`,
	}
	endings := []string{
		"Process completed with exit code", "ERROR: Job failed: (exit|command terminated)", "Failure - Main", `exitcode '\d+': failure`,
	}
	const (
		errorWord = `(error|exception)s?\b|\b(fail(ed|ures?|s)?|fatal|panic|not ok|would reformat)\b`
		fileLine  = `\w\.\w+(:\d|\(\d+,|", line \d)`
	)
	return logPatterns{
		decoration: regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]|section_(start|end):\d+:\S+|^\x{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z( \d\d[OE][ +]| )?`),
		ending:     regexp.MustCompile(strings.Join(endings, "|")),
		failure:    regexp.MustCompile(`(?i)` + errorWord + "|" + fileLine),
		outage:     regexp.MustCompile(`(?i)` + strings.Join(outages, "|")),
		varying:    regexp.MustCompile(`\b[0-9a-f]{7,}\b|/tmp/\S+|\d+(\.\d+)?`),
	}
})

// jobLog is what a job has printed up to its failure. Anybody whose code has run in the job may have written it.
type jobLog struct {
	lines []string
	// isWhole is false if all there is is the sentence that a service has put in its status.
	isWhole bool
}

func parseLog(text string, isWhole bool) jobLog {
	log := jobLog{isWhole: isWhole}
	text = strings.ToValidUTF8(text[max(0, len(text)-maxLogBytes):], "")
	end := 0
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.Map(withoutControls, patterns().decoration.ReplaceAllString(shortened(line, 2*maxLineLength), ""))
		if patterns().ending.MatchString(line) {
			end = len(log.lines)
			continue
		}
		if strings.TrimSpace(line) != "" {
			log.lines = append(log.lines, shortened(line, maxLineLength))
		}
	}
	// What follows is the runner's clearing up.
	if end > 0 {
		log.lines = log.lines[:end]
	}
	return log
}

func withoutControls(r rune) rune {
	if unicode.IsControl(r) && r != '\t' {
		return -1
	}
	return r
}

func errorsAmong(lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !patterns().failure.MatchString(line) })
}

func (l jobLog) tail() []string { return l.lines[max(0, len(l.lines)-tailLines):] }

// excerpt returns the part of the log that an agent gets.
func (l jobLog) excerpt() string {
	tail := l.tail()
	earlier := errorsAmong(l.lines[:len(l.lines)-len(tail)])
	earlier = earlier[:min(len(earlier), earlierErrors)]
	if len(tail) < len(l.lines) {
		earlier = append(earlier, "[…]")
	}
	return strings.Join(slices.Concat(earlier, tail), "\n")
}

// outage returns the words that tell of an outage, or "". They are among ours, so they may be published. One
// that lies far from the end has been got over.
func (l jobLog) outage() string {
	return strings.ToLower(patterns().outage.FindString(strings.Join(l.tail(), "\n")))
}

// blamedFile returns the first of some files that an error names, or "". Tools name a file from any folder, so
// its last part is enough.
func (l jobLog) blamedFile(files []string) string {
	isSeparator := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+", r)
	}
	named := map[string]bool{}
	for _, line := range errorsAmong(l.lines) {
		for word := range strings.FieldsFuncSeq(line, isSeparator) {
			named[strings.TrimRight(word, ".")] = true
		}
	}
	for _, file := range files {
		if named[path.Base(file)] {
			return file
		}
	}
	return ""
}

// addsNothingTo reports whether another log has each of this one's errors. Without both logs, that is assumed.
func (l jobLog) addsNothingTo(other jobLog) bool {
	if !l.isWhole || !other.isWhole {
		return true
	}
	shapeOf := func(line string) string { return patterns().varying.ReplaceAllString(strings.TrimSpace(line), "") }
	known := map[string]bool{}
	for _, line := range errorsAmong(other.lines) {
		known[shapeOf(line)] = true
	}
	return !slices.ContainsFunc(errorsAmong(l.lines), func(line string) bool { return !known[shapeOf(line)] })
}
