package secret

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// Mask stands where a secret was.
	Mask = "[redacted]"

	// MinLength is the length of the shortest secret that is redacted. Shorter
	// ones are the dummy keys of local model servers, and masking "x" would
	// ruin all output.
	MinLength = 6
)

// Redactor replaces known secrets with [Mask]. The zero value knows none. It is
// safe for concurrent use.
type Redactor struct {
	mu       sync.RWMutex
	patterns [][]byte // replaced, never changed, so readers can keep a snapshot
}

// Add makes a secret known, together with the forms that it takes in JSON, in a
// URL and in base64.
func (r *Redactor) Add(secret string) {
	if len(secret) < MinLength {
		return
	}
	quoted := value.JSON(secret)
	forms := []string{secret, quoted[1 : len(quoted)-1], url.QueryEscape(secret)}
	for skip := range 3 {
		// The encoding depends on where the secret starts within a group of
		// three bytes; its whole groups are the same whatever surrounds them.
		if groups := (len(secret) - skip) / 3; groups >= 3 {
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secret[skip:skip+3*groups])))
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, form := range forms {
		if !slices.ContainsFunc(r.patterns, func(p []byte) bool { return string(p) == form }) {
			r.patterns = append(slices.Clip(r.patterns), []byte(form))
		}
	}
}

func (r *Redactor) snapshot() [][]byte {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.patterns
}

// Text returns s without secrets.
func (r *Redactor) Text(s string) string {
	if !slices.ContainsFunc(r.snapshot(), func(p []byte) bool { return len(p) <= len(s) && strings.Contains(s, string(p)) }) {
		return s
	}
	var out strings.Builder
	w := r.Writer(&out)
	_, _ = io.WriteString(w, s) // a Builder does not fail
	_ = w.Close()
	return out.String()
}

// Item returns an item without secrets. It leaves the content of files alone, since
// changing it would break them.
func (r *Redactor) Item(item value.Item) value.Item {
	item.JSON, item.Binary = r.Value(item.JSON).(*value.Object), slices.Clone(item.Binary)
	for i := range item.Binary {
		f := &item.Binary[i]
		for _, text := range []*string{&f.Field, &f.MIMEType, &f.Name, &f.Extension, &f.Directory} {
			*text = r.Text(*text)
		}
	}
	return item
}

// Value returns the JSON value v without secrets.
func (r *Redactor) Value(v any) any {
	if len(r.snapshot()) == 0 {
		return v
	}
	return value.MapStrings(v, r.Text)
}

// Writer returns a writer that passes everything on to w without secrets, even
// those split across writes. Close passes on what was held back.
func (r *Redactor) Writer(w io.Writer) io.WriteCloser { return &writer{redactor: r, out: w} }

type writer struct {
	redactor *Redactor
	out      io.Writer
	held     []byte // the end of the stream, which may be the start of a secret
	masked   int    // how much of held the last mask already stands for
}

type span struct{ start, end int }

func (w *writer) Write(p []byte) (int, error) {
	patterns := w.redactor.snapshot()
	data := p
	if len(w.held) > 0 {
		w.held = append(w.held, p...)
		data = w.held
	}
	return len(p), w.emit(data, len(data)-openEnd(data, patterns), patterns)
}

func (w *writer) Close() error { return w.emit(w.held, len(w.held), w.redactor.snapshot()) }

// emit writes data[:settled] and holds the rest. Secrets that overlap share one
// mask.
func (w *writer) emit(data []byte, settled int, patterns [][]byte) error {
	var spans []span
	for _, p := range patterns {
		for at := 0; ; at++ {
			i := bytes.Index(data[at:], p)
			if at += i; i < 0 || at >= settled {
				break
			}
			spans = append(spans, span{at, at + len(p)})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })

	var out []byte
	done := w.masked
	for _, s := range spans {
		if s.start >= done {
			out = append(append(out, data[done:s.start]...), Mask...)
		}
		done = max(done, s.end)
	}
	if rest := data[min(done, settled):settled]; out == nil {
		out = rest
	} else {
		out = append(out, rest...)
	}
	_, err := w.out.Write(out)
	w.held, w.masked = append(w.held[:0], data[settled:]...), max(0, done-settled)
	return err
}

// openEnd returns the length of the longest end of data that more bytes could
// complete to a pattern.
func openEnd(data []byte, patterns [][]byte) int {
	longest := 0
	for _, p := range patterns {
		for n := min(len(p)-1, len(data)); n > longest; n-- {
			if tail := data[len(data)-n:]; tail[0] == p[0] && bytes.HasPrefix(p, tail) {
				longest = n
			}
		}
	}
	return longest
}
