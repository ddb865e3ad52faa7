package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// grace is how long a command has to end after each signal.
const grace = 2 * time.Second

// enter returns the start of a line that runs in dir, or not at all.
func enter(dir string) (string, error) {
	rest, inHome, err := cutHome(dir)
	switch {
	case err != nil:
		return "", err
	case inHome:
		return "cd ~/" + quote(rest) + " || exit; ", nil
	case !strings.HasPrefix(dir, "/"):
		dir = "./" + dir // neither an option, nor looked up in CDPATH
	}
	return "cd " + quote(dir) + " || exit; ", nil
}

// quote keeps backslashes outside the quotes, since within them fish reads escapes.
func quote(text string) string {
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(text) + "'"
}

// cutHome checks a remote path, and takes a leading ~/ off it.
func cutHome(path string) (rest string, inHome bool, err error) {
	switch {
	case path == "":
		return "", false, errors.New("the expression gave no value")
	case strings.ContainsRune(path, 0):
		return "", false, errors.New("it holds a NUL character")
	case path == "~" || strings.HasPrefix(path, "~/"):
		return strings.TrimLeft(path[1:], "/"), true, nil
	case path[0] == '~':
		return "", false, errors.New("only ~/ is understood; write another user's home folder in full")
	}
	return path, false, nil
}

func (r *remote) execute(args node.Args) (node.ItemsTask, error) {
	start, err := enter(value.Text(args.Parts("cwd").Value()))
	if err != nil {
		return nil, fmt.Errorf("parameters.cwd: %w", err)
	}
	script, err := isolation.Line(args.Parts("command"))
	if err != nil {
		return nil, fmt.Errorf("parameters.command: %w", err)
	}
	return func(ctx context.Context, dir string) ([]value.Item, error) {
		stdout := capture.NewLarge(filepath.Join(dir, "stdout"), r.call.Redactor)
		stderr := capture.NewLarge(filepath.Join(dir, "stderr"), r.call.Redactor)
		json, err := r.run(ctx, start+script.Inline(), stdout, stderr)
		out, outErr := stdout.Finish()
		complaints, complaintsErr := stderr.Finish()
		if err != nil {
			r.disconnect()
			return nil, err
		} else if err := cmp.Or(outErr, complaintsErr); err != nil {
			return nil, node.Permanent(err) // the command has run
		}
		if err := cmp.Or(addOutput(json, "stdout", out), addOutput(json, "stderr", complaints)); err != nil {
			return nil, err
		}
		return []value.Item{{JSON: json}}, nil
	}, nil
}

func addOutput(json *value.Object, stream string, out capture.Output) error {
	text, err := isolation.WholeOutput(stream, out)
	if err != nil {
		return err
	}
	json.Set(stream, text)
	return nil
}

// run returns the command's code and signal. Only an error from before it could have
// started allows another try.
func (r *remote) run(ctx context.Context, line string, stdout, stderr io.Writer) (*value.Object, error) {
	client, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	release := context.AfterFunc(ctx, func() { client.Close() })
	session, err := client.NewSession()
	if !release() || err != nil {
		return nil, fmt.Errorf("open a session: %w", cmp.Or(context.Cause(ctx), err))
	}
	defer session.Close()
	session.Stdout, session.Stderr = sink{stdout, stop}, sink{stderr, stop}

	ended := make(chan error, 1)
	go func() { ended <- session.Run(line) }()
	select {
	case err = <-ended:
	case <-ctx.Done():
		err = interrupt(client, session, ended)
	}

	exit, exited := errors.AsType[*ssh.ExitError](err)
	switch {
	case err != nil && !exited:
		cause := cmp.Or(context.Cause(ctx), fmt.Errorf("the server did not say how the command ended: %w", err))
		return nil, &node.Failure{Unsettled: true, Err: fmt.Errorf("%w; it may still be running on %s", cause, client.RemoteAddr())}
	case ctx.Err() != nil:
		return nil, node.Permanent(context.Cause(ctx))
	case err == nil:
		return value.NewObject("code", value.Int(0), "signal", nil), nil
	case exit.Signal() != "":
		r.call.Warn("the command was ended by SIG%s", exit.Signal())
		return value.NewObject("code", nil, "signal", "SIG"+exit.Signal()), nil
	}
	r.call.Warn("the command ended with exit code %d", exit.ExitStatus())
	return value.NewObject("code", value.Int(exit.ExitStatus()), "signal", nil), nil
}

// interrupt asks the server to end a command, which hanging up alone would leave
// running. It returns what ended gives.
func interrupt(client *ssh.Client, session *ssh.Session, ended <-chan error) error {
	hangUp := time.AfterFunc(2*grace, func() { client.Close() })
	defer hangUp.Stop()
	_ = session.Signal(ssh.SIGTERM) // a broken connection shows in ended
	select {
	case err := <-ended:
		return err
	case <-time.After(grace):
		_ = session.Signal(ssh.SIGKILL)
		return <-ended
	}
}

// sink stops the command when its output cannot be kept, and goes on draining it so
// that its end can be seen.
type sink struct {
	io.Writer
	stop context.CancelCauseFunc
}

func (s sink) Write(p []byte) (int, error) {
	if _, err := s.Writer.Write(p); err != nil {
		s.stop(fmt.Errorf("keep the command's output: %w", err))
	}
	return len(p), nil
}
