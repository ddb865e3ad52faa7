package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
)

// Companion starts this binary again with one argument, in a strict sandbox that has
// none of the host's files and no network. It returns the process's stdin and stdout.
// Closing them ends it, and why it ended is the error of the next read or write.
func (r *Runner) Companion(arg string, memory int64) io.ReadWriteCloser {
	ctx, stop := context.WithCancel(context.Background())
	stdin, toChild := io.Pipe()
	fromChild, stdout := io.Pipe()
	r.cleanup.Go(func() {
		result, err := r.run(ctx, Spec{
			Args: []string{ownImage, arg}, Stdin: heldOpen{stdin}, Stdout: stdout, Env: map[string]string{"GOMAXPROCS": "1"},
			Level: Strict, Network: Isolated, Limits: Limits{Memory: memory, Processes: 1, Threads: 64},
		})
		if err == nil {
			err = fmt.Errorf("it ended with exit code %d (limit reached: %s)", result.ExitCode, cmp.Or(result.Limit, "none"))
		}
		stdin.CloseWithError(err)
		stdout.CloseWithError(err)
	})
	return &companion{fromChild, toChild, stop}
}

// heldOpen is a stdin that never ends by itself, and so has to be closed when the step ends.
type heldOpen struct{ *io.PipeReader }

type companion struct {
	*io.PipeReader
	stdin *io.PipeWriter
	stop  func()
}

func (c *companion) Write(p []byte) (int, error) {
	n, err := c.stdin.Write(p)
	if err != nil {
		_, err = c.Read(make([]byte, 1)) // The read says why the process ended.
	}
	return n, err
}

func (c *companion) Close() error {
	c.stop()
	c.stdin.Close()
	return c.PipeReader.Close()
}
