package results

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// The names of the pipes in [Folder]. The hooks know them too.
const (
	junitPipeName = "junit.xml"
	eventPipeName = "events"
)

// pipe is a named pipe that runners take for their report's file. Unlike a file, it keeps the
// report of every runner that a check starts, and no later process can rewrite one.
type pipe struct {
	// writer keeps the pipe open between one runner and the next.
	writer  *os.File
	content bytes.Buffer
	done    chan error
}

func openPipe(path string) (*pipe, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	writer, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	p := &pipe{writer: writer, done: make(chan error, 1)}
	go func() { p.done <- errors.Join(p.drain(reader), reader.Close()) }()
	return p, nil
}

// drain reads until the last writer has gone. It goes on past the limit, so that no runner blocks.
func (p *pipe) drain(reader io.Reader) error {
	if _, err := io.Copy(&p.content, io.LimitReader(reader, maxReportBytes)); err != nil {
		return err
	}
	excess, err := io.Copy(io.Discard, reader)
	if excess > 0 {
		return fmt.Errorf("it is larger than %d MiB", maxReportBytes>>20)
	}
	return err
}

// close returns all that was written.
func (p *pipe) close() ([]byte, error) {
	err := errors.Join(p.writer.Close(), <-p.done)
	return p.content.Bytes(), err
}
