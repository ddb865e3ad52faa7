package secret

import (
	"bytes"
	"io"
	"slices"
)

// Writer returns a writer that passes everything on to w with its secrets masked, even those that
// are split across writes. Close passes on what was held back.
func (r *Redactor) Writer(w io.Writer) io.WriteCloser { return &writer{redactor: r, out: w} }

// FindsIn reports whether a stream holds a secret.
func (r *Redactor) FindsIn(stream io.Reader) (bool, error) {
	found, err := r.FindInStream(stream)
	return len(found) > 0, err
}

// FindInStream is [Redactor.Find] for a stream of any size.
func (r *Redactor) FindInStream(stream io.Reader) ([]string, error) {
	if r.Empty() {
		return nil, nil
	}
	f := &finder{patterns: r.allPatterns()}
	_, err := io.Copy(f, stream)
	return f.found, err
}

type finder struct {
	patterns []pattern
	// held is the end of the stream, which may be the start of a secret.
	held  []byte
	found []string
}

func (f *finder) Write(p []byte) (int, error) {
	f.held = append(f.held, p...)
	for _, pattern := range f.patterns {
		if bytes.Contains(f.held, pattern.form) && !slices.Contains(f.found, pattern.secret) {
			f.found = append(f.found, pattern.secret)
		}
	}
	f.held = slices.Delete(f.held, 0, len(f.held)-unfinishedLength(f.held, f.patterns))
	return len(p), nil
}

type writer struct {
	redactor *Redactor
	out      io.Writer
	// held is the end of the stream, which may be the start of a secret.
	held []byte
	// covered is how much of held the last mask already stands for.
	covered int
}

func (w *writer) Write(p []byte) (int, error) {
	patterns := w.redactor.allPatterns()
	data := p
	if len(w.held) > 0 {
		w.held = append(w.held, p...)
		data = w.held
	}
	settled := len(data) - unfinishedLength(data, patterns)
	return len(p), w.emit(data, settled, patterns)
}

func (w *writer) Close() error { return w.emit(w.held, len(w.held), w.redactor.allPatterns()) }

// emit writes data[:settled] with its secrets masked, and holds the rest.
func (w *writer) emit(data []byte, settled int, patterns []pattern) error {
	masked, covered := mask(data, w.covered, settled, patterns)
	_, err := w.out.Write(masked)
	w.held = append(w.held[:0], data[settled:]...)
	w.covered = max(0, covered-settled)
	return err
}

// mask returns data[start:end] with a mask for each secret that begins before end. Secrets that
// overlap share one mask. It also returns where the last secret ends, or start if that is later.
func mask(data []byte, start, end int, patterns []pattern) (masked []byte, covered int) {
	covered = start
	for _, match := range findMatches(data, end, patterns) {
		if match.start >= covered {
			masked = append(masked, data[covered:match.start]...)
			masked = append(masked, Mask...)
		}
		covered = max(covered, match.end)
	}
	rest := data[min(covered, end):end]
	if masked == nil {
		return rest, covered
	}
	return append(masked, rest...), covered
}

type match struct{ start, end int }

// findMatches returns, in order, where the patterns occur that begin before limit.
func findMatches(data []byte, limit int, patterns []pattern) []match {
	var matches []match
	for _, p := range patterns {
		from := 0
		for {
			offset := bytes.Index(data[from:], p.form)
			start := from + offset
			if offset < 0 || start >= limit {
				break
			}
			matches = append(matches, match{start, start + len(p.form)})
			from = start + 1
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return a.start - b.start })
	return matches
}

// unfinishedLength returns the length of the longest end of data that more bytes could complete
// to a pattern.
func unfinishedLength(data []byte, patterns []pattern) int {
	longest := 0
	for _, p := range patterns {
		for length := min(len(p.form)-1, len(data)); length > longest; length-- {
			tail := data[len(data)-length:]
			if tail[0] == p.form[0] && bytes.HasPrefix(p.form, tail) {
				longest = length
			}
		}
	}
	return longest
}
