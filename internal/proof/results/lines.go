package results

import (
	"bytes"
	"io"
	"strings"
)

// maxLineBytes is how much of a line is read for results. The log gets all of it.
const maxLineBytes = 64 << 10

// lineSplitter is a writer that hands on each line of what it is given.
type lineSplitter struct {
	log  io.Writer
	each func(line string)
	// partial is the start of a line whose end has not come yet.
	partial []byte
}

func (s *lineSplitter) Write(output []byte) (int, error) {
	for piece := range bytes.Lines(output) {
		text, complete := bytes.CutSuffix(piece, []byte("\n"))
		s.partial = append(s.partial, text[:min(len(text), maxLineBytes-len(s.partial))]...)
		if complete {
			s.flush()
		}
	}
	_, err := s.log.Write(bytes.ReplaceAll(output, []byte(goMarker), nil))
	return len(output), err
}

func (s *lineSplitter) flush() {
	s.each(withoutColours(strings.TrimSuffix(string(s.partial), "\r")))
	s.partial = s.partial[:0]
}

// withoutColours removes the terminal's escape sequences for colours and character sets.
func withoutColours(line string) string {
	if !strings.Contains(line, "\x1b") {
		return line
	}
	pieces := strings.Split(line, "\x1b")
	for i, piece := range pieces[1:] {
		if end := strings.IndexAny(piece, "mKB"); end >= 0 && strings.Trim(piece[:end], "[(0123456789;") == "" {
			pieces[i+1] = piece[end+1:]
		}
	}
	return strings.Join(pieces, "")
}
