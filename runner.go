package nightherd

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
)

// Options are the settings of a [Runner]. The zero value gives those of the nightherd command.
type Options struct {
	// Home is the state folder, with the configuration, the credentials and the executions. The
	// default is $NIGHTHERD_HOME, or else ~/.local/state/nightherd. It is created if need be.
	Home string
	// Types are the program's own node types.
	Types []NodeType
	// Restricted is for workflows whose author you do not trust. It refuses all that reaches the
	// host or its secrets, unless the configuration grants it. Such a workflow may use Types.
	Restricted bool
}

// A Runner runs workflows, agents and commands. It is safe for concurrent use, and a program
// needs only one.
type Runner struct {
	executions *service.Service
	loader     *definition.Loader

	// closing ends when Close is called, which calls cancelCalls.
	closing     context.Context
	cancelCalls context.CancelFunc
	// calls is held for reading by every call that is under way, so that Close can wait for them.
	calls sync.RWMutex
	// closeApp closes the database the first time that it is called.
	closeApp func() error
}

var errClosed = errors.New("the runner is closed")

// Open returns a runner, which the caller must close. The context bounds only the opening.
func Open(ctx context.Context, options Options) (*Runner, error) {
	types, err := convertTypes(options.Types)
	if err != nil {
		return nil, err
	}
	dir, err := stateFolder(options.Home)
	if err != nil {
		return nil, err
	}
	access := definition.Access{Restricted: options.Restricted}
	a, err := app.New(ctx, app.Options{Dir: dir, Access: access, ProgramTypes: types})
	if err != nil {
		return nil, err
	}
	rt, err := a.OpenRuntime()
	if err != nil {
		a.Close()
		return nil, err
	}
	r := &Runner{executions: rt.Executions, loader: a.Loader, closeApp: sync.OnceValue(a.Close)}
	r.closing, r.cancelCalls = context.WithCancel(context.Background())
	return r, nil
}

func stateFolder(given string) (config.Dir, error) {
	if given == "" {
		return config.FindDir()
	}
	dir, err := filepath.Abs(given)
	return config.Dir(dir), err
}

// Close cancels the executions that are running, and returns when their steps have stopped. It
// must not be called by a node or for an event.
func (r *Runner) Close() error {
	r.cancelCalls()
	r.calls.Lock()
	defer r.calls.Unlock()
	return r.closeApp()
}

// beginCall keeps the runner open until endCall is called. Close ends the context that it returns.
func (r *Runner) beginCall(ctx context.Context) (_ context.Context, endCall func(), _ error) {
	if ctx.Err() != nil {
		return nil, nil, contextError(ctx)
	}
	// This must not block. A node may call the runner while Close is waiting for that same node.
	if !r.calls.TryRLock() {
		return nil, nil, errClosed
	}
	if r.closing.Err() != nil {
		r.calls.RUnlock()
		return nil, nil, errClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	stopWatching := context.AfterFunc(r.closing, cancel)
	endCall = func() {
		stopWatching()
		cancel()
		r.calls.RUnlock()
	}
	return ctx, endCall, nil
}

// contextError returns why a context has ended, as an error that matches both its Err and its cause.
func contextError(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.Is(cause, ctx.Err()) {
		return cause
	}
	return fmt.Errorf("%w: %w", ctx.Err(), cause)
}
