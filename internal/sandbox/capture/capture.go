// Package capture keeps a step's output: without secrets, whole on disk, and
// with only a bounded part in memory.
package capture

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

const (
	// MaxWhole is the size up to which output goes into an item whole.
	MaxWhole = 10 << 20
	// CutTo is how much of larger output goes into the item.
	CutTo = 1 << 20
	// MaxFile is the size at which a step is stopped, before it fills the disk.
	MaxFile = 4 << 30
)

// Stream receives one stream of a step.
type Stream struct {
	io.Writer // redacts, then stores
	redactor  io.Closer
	sink      *sink
}

// New returns a stream that moves to a file at path if it grows large.
func New(path string, redactor *secret.Redactor) *Stream {
	s := &sink{path: path, limit: MaxWhole}
	w := redactor.Writer(s)
	return &Stream{Writer: w, redactor: w, sink: s}
}

// NewLog returns a stream that always goes to a file at path, and to also.
func NewLog(path string, redactor *secret.Redactor, also io.Writer) *Stream {
	s := &sink{path: path}
	w := redactor.Writer(io.MultiWriter(s, also))
	return &Stream{Writer: w, redactor: w, sink: s}
}

// Output is what a stream received.
type Output struct {
	Text string
	// Bytes is the whole size. File, if set, holds all of it.
	Bytes int64
	File  string
	// Cut is set when Text is only the start.
	Cut bool
}

// Finish ends the stream.
func (s *Stream) Finish() (Output, error) {
	err := s.redactor.Close()
	out := Output{Bytes: s.sink.size, Cut: s.sink.size > int64(len(s.sink.head))}
	out.Text = strings.ToValidUTF8(string(s.sink.head), "\uFFFD")
	if s.sink.file != nil {
		out.File, err = s.sink.path, errors.Join(err, s.sink.file.Close())
	}
	return out, err
}

type sink struct {
	path  string
	limit int64 // above which it uses the file
	head  []byte
	size  int64
	file  *os.File
}

func (s *sink) Write(p []byte) (int, error) {
	if s.size += int64(len(p)); s.size <= s.limit {
		s.head = append(s.head, p...)
		return len(p), nil
	}
	if s.size > MaxFile {
		return 0, fmt.Errorf("it has passed the limit of %d GiB; the start is in %s", MaxFile>>30, s.path)
	}
	if s.file == nil {
		if err := s.spill(); err != nil {
			return 0, err
		}
	}
	s.head = append(s.head, p[:min(len(p), CutTo-len(s.head))]...)
	return s.file.Write(p)
}

func (s *sink) spill() (err error) {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	if s.file, err = os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	_, err = s.file.Write(s.head)
	s.head = append([]byte(nil), s.head[:min(len(s.head), CutTo)]...)
	return err
}
