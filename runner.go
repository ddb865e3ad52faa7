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

	closing context.Context
	cancel  context.CancelFunc
	// open is held, for reading, by every call that is under way.
	open    sync.RWMutex
	release func() error
}

var errClosed = errors.New("the runner is closed")

// Open returns a runner, which the caller must close. The context bounds only the opening.
func Open(ctx context.Context, options Options) (*Runner, error) {
	own, err := describe(options.Types)
	if err != nil {
		return nil, err
	}
	dir, err := stateFolder(options.Home)
	if err != nil {
		return nil, err
	}
	a, err := app.New(ctx, app.Options{Dir: dir, Access: definition.Access{Restricted: options.Restricted}, ProgramTypes: own})
	if err != nil {
		return nil, err
	}
	rt, err := a.OpenRuntime()
	if err != nil {
		a.Close()
		return nil, err
	}
	r := &Runner{executions: rt.Executions, loader: a.Loader, release: sync.OnceValue(a.Close)}
	r.closing, r.cancel = context.WithCancel(context.Background())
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
	r.cancel()
	r.open.Lock()
	defer r.open.Unlock()
	return r.release()
}

// enter keeps the runner open until leave is called. Closing ends the context that it returns.
func (r *Runner) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	if ctx.Err() != nil {
		return nil, nil, stopped(ctx)
	}
	// A node may call the runner, and must not then wait behind a Close that waits for the node.
	if !r.open.TryRLock() {
		return nil, nil, errClosed
	} else if r.closing.Err() != nil {
		r.open.RUnlock()
		return nil, nil, errClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	unhook := context.AfterFunc(r.closing, cancel)
	return ctx, func() {
		unhook()
		cancel()
		r.open.RUnlock()
	}, nil
}

// stopped returns why a context has ended, as an error that matches its Err and its cause.
func stopped(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return fmt.Errorf("%w: %w", ctx.Err(), cause)
	}
	return context.Cause(ctx)
}
