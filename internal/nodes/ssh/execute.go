package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// gracePeriod is how long a command has to end after each signal.
const gracePeriod = 2 * time.Second

func (r *remote) prepareCommand(args node.Args) (node.ItemsTask, error) {
	cd, err := cdPrefix(value.Text(args.Parts("cwd").Value()))
	if err != nil {
		return nil, fmt.Errorf("parameters.cwd: %w", err)
	}
	script, err := isolation.ExportedLine(r.call, args.Parts("command"))
	if err != nil {
		return nil, fmt.Errorf("parameters.command: %w", err)
	}
	return func(ctx context.Context, dir string) ([]value.Item, error) {
		result, err := r.runAndCapture(ctx, cd+script.Inline(), dir)
		if err != nil {
			return nil, err
		}
		return []value.Item{{JSON: result}}, nil
	}, nil
}

// runAndCapture runs a shell line, and returns the fields of its item. Large output is kept in dir.
func (r *remote) runAndCapture(ctx context.Context, line, dir string) (*value.Object, error) {
	stdoutCapture := capture.NewLarge(filepath.Join(dir, "stdout"), r.call.Redactor, r.call.Memory)
	stderrCapture := capture.NewLarge(filepath.Join(dir, "stderr"), r.call.Redactor, r.call.Memory)
	result, err := r.runCommand(ctx, line, stdoutCapture, stderrCapture)
	stdout, stdoutErr := stdoutCapture.Finish()
	stderr, stderrErr := stderrCapture.Finish()
	if err != nil {
		r.disconnect()
		return nil, err
	}
	// The command has run, so losing its output is no reason to run it again.
	if stdoutErr != nil {
		return nil, node.Permanent(stdoutErr)
	}
	if stderrErr != nil {
		return nil, node.Permanent(stderrErr)
	}
	if err := addOutput(result, "stdout", stdout); err != nil {
		return nil, err
	}
	if err := addOutput(result, "stderr", stderr); err != nil {
		return nil, err
	}
	return result, nil
}

func addOutput(result *value.Object, stream string, output capture.Output) error {
	text, err := isolation.WholeOutput(stream, output)
	if err != nil {
		return err
	}
	result.Set(stream, text)
	return nil
}

// runCommand returns an object with the command's "code" and "signal". Its error allows another
// try only if the command cannot have started.
func (r *remote) runCommand(ctx context.Context, line string, stdout, stderr io.Writer) (*value.Object, error) {
	client, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	session, err := openSession(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("open a session: %w", err)
	}
	defer session.Close()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	session.Stdout = cancellingWriter{Writer: stdout, cancel: cancel}
	session.Stderr = cancellingWriter{Writer: stderr, cancel: cancel}
	ended := make(chan error, 1)
	go func() { ended <- session.Run(line) }()
	select {
	case err = <-ended:
	case <-ctx.Done():
		err = interrupt(client, session, ended)
	}
	return r.describeExit(ctx, err, client.RemoteAddr())
}

// openSession closes the connection if ctx ends first, since nothing else interrupts the request.
func openSession(ctx context.Context, client *ssh.Client) (*ssh.Session, error) {
	stopWatching := context.AfterFunc(ctx, func() { client.Close() })
	session, err := client.NewSession()
	if !stopWatching() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, causeOr(ctx, err)
	}
	return session, nil
}

// describeExit turns the error of [ssh.Session.Run] into the command's "code" and "signal".
func (r *remote) describeExit(ctx context.Context, runErr error, server net.Addr) (*value.Object, error) {
	exit, hasExitStatus := errors.AsType[*ssh.ExitError](runErr)
	if runErr != nil && !hasExitStatus {
		cause := causeOr(ctx, fmt.Errorf("the server did not say how the command ended: %w", runErr))
		return nil, &node.Failure{Unsettled: true, Err: fmt.Errorf("%w; it may still be running on %s", cause, server)}
	}
	if ctx.Err() != nil {
		return nil, node.Permanent(context.Cause(ctx))
	}
	if runErr == nil {
		return value.NewObject("code", value.Int(0), "signal", nil), nil
	}
	if exit.Signal() != "" {
		r.call.Warn("the command was ended by SIG%s", exit.Signal())
		return value.NewObject("code", nil, "signal", "SIG"+exit.Signal()), nil
	}
	r.call.Warn("the command ended with exit code %d", exit.ExitStatus())
	return value.NewObject("code", value.Int(exit.ExitStatus()), "signal", nil), nil
}

// interrupt ends a command with SIGTERM, then SIGKILL, and at last closes the connection. Closing
// alone would leave the command running. It returns what it receives from ended, where a signal that
// could not be sent shows too.
func interrupt(client *ssh.Client, session *ssh.Session, ended <-chan error) error {
	closeTimer := time.AfterFunc(2*gracePeriod, func() { client.Close() })
	defer closeTimer.Stop()
	_ = session.Signal(ssh.SIGTERM)
	select {
	case err := <-ended:
		return err
	case <-time.After(gracePeriod):
		_ = session.Signal(ssh.SIGKILL)
		return <-ended
	}
}

// cancellingWriter cancels the command when its output cannot be kept. It goes on accepting output,
// because the command's exit status arrives only after all of that.
type cancellingWriter struct {
	io.Writer
	cancel context.CancelCauseFunc
}

func (w cancellingWriter) Write(p []byte) (int, error) {
	if _, err := w.Writer.Write(p); err != nil {
		w.cancel(fmt.Errorf("keep the command's output: %w", err))
	}
	return len(p), nil
}
