package agent

import (
	"bytes"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// maxText is where a text inside an event is cut. It is what lets an event of
	// any size be read in bounded memory; the transcript has all of it.
	maxText = 4 << 20
	// maxEvent is the size from which an event keeps no more text at all, and half
	// that at which one without texts is passed over.
	maxEvent = 8 << 20
	// maxStray is how much output that is no event is kept, for error messages.
	maxStray = 16 << 10

	// cutMark ends a text that was cut. It is a Unicode noncharacter.
	cutMark = "\uFDD0"
)

// lines splits a stream of JSON lines into events.
type lines struct {
	event func(*value.Object)
	stray strings.Builder

	line     []byte
	inText   bool
	textSize int
	escape   int // bytes of an escape still to come; -1 just after the backslash
	cutting  bool
}

func (l *lines) Write(p []byte) (int, error) {
	for _, c := range p {
		if c == '\n' {
			l.flush()
		} else if l.keep(c) && len(l.line) < 2*maxEvent {
			l.line = append(l.line, c)
		}
	}
	return len(p), nil
}

// keep follows the JSON far enough to know where texts are, and reports whether c
// stays.
func (l *lines) keep(c byte) bool {
	if !l.inText {
		l.inText, l.textSize = c == '"', 0
		return true
	}
	between := l.escape == 0 && c&0xC0 != 0x80 // not within an escape or a character
	switch {
	case l.escape < 0 && c == 'u':
		l.escape = 4
	case l.escape < 0:
		l.escape = 0
	case l.escape > 0:
		l.escape--
	case c == '\\':
		l.escape = -1
	case c == '"':
		l.inText, l.cutting = false, false
		return true
	}
	// Short texts always stay: they are keys, types and ids.
	if l.textSize++; between && !l.cutting && (l.textSize > maxText || l.textSize > 256 && len(l.line) > maxEvent) {
		l.line, l.cutting = append(l.line, cutMark...), true
	}
	return !l.cutting
}

// flush ends the current line.
func (l *lines) flush() {
	line := bytes.TrimSpace(l.line)
	l.line, l.inText, l.escape, l.cutting = l.line[:0], false, 0, false
	if event, err := value.AsObject(string(line)); err == nil {
		l.event(event)
	} else if room := maxStray - l.stray.Len(); room > 0 && len(line) > 0 {
		l.stray.Write(line[:min(len(line), room)])
		l.stray.WriteByte('\n')
	}
}

// turn is what the events have said so far.
type turn struct {
	servers []string // the names of the step's MCP servers

	events           int
	sessionID, model string
	activity         string
	liveTokens       int64
	lastReply        string // the id of the model reply that liveTokens counts last

	text       string
	structured any
	pieces     strings.Builder // of a text that comes in some
	usage      *budget.Usage
	cost       *float64

	// final is set by the event that ends a turn, and failed if it was not clean.
	final, failed bool
	kind          ErrorKind // if the event says
	message       string
	status        int       // of the model API, if the event says
	reset         time.Time // of a usage limit, likewise
	denied        []string
	// answered is set by the first final event, and stays set if the CLI wakes again.
	answered bool
	// background describes the commands and subagents that are running in the background.
	background []string
	// hopeless is set when the CLI is to be stopped, and stalled when it was for its silence.
	hopeless, stalled bool
}

func (t *turn) giveUp(kind ErrorKind, message string) {
	t.hopeless, t.failed, t.kind, t.message = true, true, kind, message
}

// write adds a piece of text, up to [maxText].
func (t *turn) write(piece string) {
	if room := maxText - t.pieces.Len(); room >= len(piece) {
		t.pieces.WriteString(piece)
	} else if room >= 0 {
		t.pieces.WriteString(piece[:room] + cutMark)
	}
}

// Write takes the output of a CLI that prints prose.
func (t *turn) Write(p []byte) (int, error) {
	t.write(string(p))
	return len(p), nil
}

// at returns the value at a dotted path, or nil.
func at(v any, path string) any {
	v, _ = value.ParsePath(path).Get(v)
	return v
}

func textAt(v any, path string) string {
	s, _ := at(v, path).(string)
	return s
}

func listAt(v any, path string) []any {
	list, _ := at(v, path).([]any)
	return list
}

func countAt(v any, path string) int64 {
	n, _ := at(v, path).(value.Number)
	return int64(n.Float())
}

// describeTool names a tool call by its most telling argument. The engine shortens that after it
// has masked it, since half a secret would not be found.
func describeTool(name string, input any, arguments ...string) string {
	for _, argument := range arguments {
		if s := textAt(input, argument); s != "" {
			return name + ": " + strings.TrimSpace(s)
		}
	}
	return name
}
