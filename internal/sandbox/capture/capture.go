// Package capture receives what a step prints, and keeps only a bounded part of it in memory.
//
// Output that goes into an item is exact, since later steps work on it. Output that goes into a
// file is for people, so its secrets are masked.
package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

const (
	// MaxWhole is the size up to which output goes into an item whole.
	MaxWhole = 10 << 20
	// MaxLarge is the same for a stream from [NewLarge].
	MaxLarge = 64 << 20
	// CutTo is how much of larger output goes into the item.
	CutTo = 1 << 20
	// MaxFile is the size at which a step is stopped, before it fills the disk.
	MaxFile = 4 << 30
)

// Stream receives one stream of a step, such as its stdout.
type Stream struct {
	redactor *secret.Redactor
	// limit is how much output stays in memory.
	limit int
	// exact is the output so far, or only its start once there is too much. A log has none.
	exact bytes.Buffer
	// memory counts the output that is kept in memory. noRoom is its error, if it has refused more.
	memory *memory.Account
	noRoom error
	// printed counts the bytes of the output.
	printed int64
	// usesFile is set for a log, and once there is too much output for memory.
	usesFile bool
	file     *logFile
	masker   io.WriteCloser // writes to file
	// reader is set for a log, and is given the exact output.
	reader io.Writer
}

// New returns a stream for an item. If it grows beyond [MaxWhole], it moves to a file at path.
// Until it is finished, it counts against the account, which may be nil.
func New(path string, redactor *secret.Redactor, account *memory.Account) *Stream {
	file := &logFile{path: path}
	return &Stream{redactor: redactor, limit: MaxWhole, memory: account.Part(), file: file, masker: redactor.Writer(file)}
}

// NewLarge is [New] for a node whose item has to hold all of the output.
func NewLarge(path string, redactor *secret.Redactor, account *memory.Account) *Stream {
	s := New(path, redactor, account)
	s.limit = MaxLarge
	return s
}

// NewLog returns a stream that always goes to a file at path. Its [Output.Text] is the start of
// that file, and so is masked. The exact output goes to reader.
func NewLog(path string, redactor *secret.Redactor, reader io.Writer) *Stream {
	s := New(path, redactor, nil)
	s.usesFile = true
	s.reader = reader
	return s
}

func (s *Stream) Write(p []byte) (int, error) {
	s.printed += int64(len(p))
	if !s.usesFile {
		return len(p), s.keep(p)
	}
	if _, err := s.masker.Write(p); err != nil {
		return 0, err
	}
	if s.reader != nil {
		return s.reader.Write(p)
	}
	return len(p), nil
}

// keep adds p to the output in memory, and moves all of that to the file if it is now too large.
func (s *Stream) keep(p []byte) error {
	s.exact.Write(p)
	s.noRoom = s.memory.TakeIfLarge(2 * int64(len(p))) // It is copied as it grows, and at its end.
	if s.exact.Len() <= s.limit && s.noRoom == nil {
		return nil
	}
	s.memory.Release()
	all := s.exact.Bytes()
	s.exact = *bytes.NewBuffer(bytes.Clone(s.redactor.TrimCut(all[:min(len(all), CutTo)])))
	s.usesFile = true
	_, err := s.masker.Write(all)
	return err
}

// Output is what a stream received.
type Output struct {
	Text string
	// Cut is set when Text is only the start.
	Cut bool
	// File, if set, holds all of the output with its secrets masked.
	File string
	// Bytes is the size of File, or if there is none, that of the output.
	Bytes int64

	// stream is set if the output is only in memory.
	stream *Stream
}

// Refuse is for output that there is no room to turn into an item. It saves the output to the stream's
// file, and returns an error that names that.
func (o Output) Refuse(noRoom error) error {
	s := o.stream
	if s == nil {
		return onlyInFile(o.File, noRoom)
	}
	_, err := io.WriteString(s.masker, o.Text)
	if err := errors.Join(err, s.masker.Close(), s.file.handle.Close()); err != nil {
		return errors.Join(noRoom, err)
	}
	return onlyInFile(s.file.path, noRoom)
}

func onlyInFile(path string, noRoom error) error {
	return fmt.Errorf("the command has ended, and its output is only in %s: %w", path, noRoom)
}

// Finish ends the stream. It fails if the output was to be whole, and there was no room for that.
func (s *Stream) Finish() (Output, error) {
	defer s.memory.Release()
	if !s.usesFile {
		text := validText(s.exact.Bytes())
		s.exact = bytes.Buffer{}
		return Output{Text: text, Bytes: s.printed, stream: s}, nil
	}
	err := s.masker.Close()
	out := Output{Text: validText(s.exact.Bytes()), Cut: true, Bytes: s.file.size}
	if s.reader != nil {
		out.Text = validText(s.file.start)
		out.Cut = s.file.size > CutTo
	}
	if s.file.handle != nil {
		out.File = s.file.path
		err = errors.Join(err, s.file.handle.Close())
	}
	if s.noRoom != nil && s.printed <= int64(s.limit) {
		err = errors.Join(err, onlyInFile(out.File, s.noRoom))
	}
	return out, err
}

func validText(data []byte) string { return strings.ToValidUTF8(string(data), "\uFFFD") }

// logFile is a file that is created when something is first written to it.
type logFile struct {
	path   string
	handle *os.File
	size   int64
	start  []byte // up to CutTo bytes
}

func (f *logFile) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	f.size += int64(len(p))
	if f.size > MaxFile {
		return 0, fmt.Errorf("it has passed the limit of %d GiB; the start is in %s", MaxFile>>30, f.path)
	}
	if f.handle == nil {
		if err := f.create(); err != nil {
			return 0, err
		}
	}
	room := CutTo - len(f.start)
	f.start = append(f.start, p[:min(len(p), room)]...)
	return f.handle.Write(p)
}

func (f *logFile) create() (err error) {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	f.handle, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return err
}
