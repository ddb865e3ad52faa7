package agent

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// maxText is where a text inside an event is cut. That lets an event of any size be read in
	// bounded memory. The transcript has the whole text.
	maxText = 4 << 20
	// maxEvent is the size from which an event keeps only its short texts. An event that is
	// still twice this size is passed over.
	maxEvent = 8 << 20
	// maxShortText is the length of a text that is never cut. Keys, types and ids are that short.
	maxShortText = 256
	// maxStray is how much of the output that is not an event is kept, for error messages.
	maxStray = 16 << 10

	// cutMark ends a text that was cut. It is a Unicode noncharacter.
	cutMark = "\uFDD0"

	// afterBackslash is the value of [eventReader.escape] before the kind of escape is known.
	afterBackslash = -1
)

// eventReader splits a CLI's output into events, which are JSON objects on a line each.
type eventReader struct {
	onEvent func(*value.Object)
	// stray holds the lines that were not events.
	stray strings.Builder

	line     []byte
	inText   bool // whether the line so far ends inside a JSON string
	textSize int
	escape   int  // how many bytes of an escape are still to come
	cutting  bool // whether the rest of this string is being dropped
}

func (r *eventReader) Write(p []byte) (int, error) {
	for _, c := range p {
		if c == '\n' {
			r.flush()
			continue
		}
		if r.keep(c) && len(r.line) < 2*maxEvent {
			r.line = append(r.line, c)
		}
	}
	return len(p), nil
}

// keep reports whether a byte stays in the line. It follows the JSON just far enough to know
// where the strings are.
func (r *eventReader) keep(c byte) bool {
	if !r.inText {
		r.inText = c == '"'
		r.textSize = 0
		return true
	}
	// A text is never cut within an escape or a character.
	canCut := r.escape == 0 && utf8.RuneStart(c)
	switch {
	case r.escape == afterBackslash && c == 'u':
		r.escape = 4
	case r.escape == afterBackslash:
		r.escape = 0
	case r.escape > 0:
		r.escape--
	case c == '\\':
		r.escape = afterBackslash
	case c == '"':
		r.inText = false
		r.cutting = false
		return true
	}
	r.textSize++
	tooLong := r.textSize > maxText || r.textSize > maxShortText && len(r.line) > maxEvent
	if tooLong && canCut && !r.cutting {
		r.line = append(r.line, cutMark...)
		r.cutting = true
	}
	return !r.cutting
}

// flush ends the current line.
func (r *eventReader) flush() {
	line := bytes.TrimSpace(r.line)
	r.line = r.line[:0]
	r.inText = false
	r.escape = 0
	r.cutting = false

	event, err := value.AsObject(string(line))
	if err == nil {
		r.onEvent(event)
		return
	}
	room := maxStray - r.stray.Len()
	if room > 0 && len(line) > 0 {
		r.stray.Write(line[:min(len(line), room)])
		r.stray.WriteByte('\n')
	}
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
