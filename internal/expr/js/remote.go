package js

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// QuickJS is C that was translated to Go, so it is no barrier against a script that attacks it.
// For an author who is not trusted, it runs in a child process, which is this same binary run
// with [Arg]. The two take turns to write on the child's stdin and stdout, and the parent treats
// all that it reads as untrusted.

// Arg is the only argument of a process that is to serve one runtime.
const Arg = "__nightherd-javascript"

// The kinds of message. The parent sends the first five. The child answers each with a
// result or an error. Before it answers, it may call exposed functions with msgCallHost.
const (
	msgStart = iota
	msgExpose
	msgCall
	msgCheck
	msgSettle
	msgCallHost
	msgResult
	msgException
	msgError
)

// gracePeriod is how long beyond its limit of time a child may take, which covers its start.
const gracePeriod = 20 * time.Second

// greeting is the child's first output. In a program that imports nightherd, other packages are
// initialised before this one, and may have printed up to maxPreamble bytes.
const (
	greeting    = "\n" + Arg + "\n"
	maxPreamble = 1 << 20
)

// init turns the process into a child if it was started as one. It is done here, and not in main,
// so that it also works in a program that imports nightherd.
func init() {
	if len(os.Args) == 2 && os.Args[1] == Arg {
		fmt.Print(greeting)
		parent := &channel{in: bufio.NewReader(os.Stdin), out: os.Stdout, maxBytes: 1 << 40}
		fmt.Fprintln(os.Stderr, "nightherd:", serve(parent))
		os.Exit(1)
	}
}

// remote is a runtime in a child process.
type remote struct {
	channel
	child   io.Closer
	limits  Limits
	exposed map[string]func(args []any) (any, error)
}

func newRemote(limits Limits) (Runtime, error) {
	child := limits.Isolate(limits.Memory)
	r := &remote{
		channel: channel{in: bufio.NewReader(child), out: child, maxBytes: limits.Memory},
		child:   child,
		limits:  limits,
		exposed: map[string]func([]any) (any, error){},
	}
	if err := r.start(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *remote) start() error {
	if err := r.awaitGreeting(); err != nil {
		return fmt.Errorf("start the process for JavaScript: %w", err)
	}
	_, err := r.request(context.Background(), msgStart, int(r.limits.Time), r.limits.Memory)
	return err
}

func (r *remote) awaitGreeting() error {
	timeout := time.AfterFunc(gracePeriod, r.Close)
	defer timeout.Stop()
	var output []byte
	for !bytes.HasSuffix(output, []byte(greeting)) {
		if len(output) >= maxPreamble {
			return errMalformed
		}
		b, err := r.in.ReadByte()
		if err != nil {
			return err
		}
		output = append(output, b)
	}
	return nil
}

func (r *remote) Close() { r.child.Close() }

func (r *remote) Expose(name string, f func(args []any) (any, error)) error {
	r.exposed[name] = f
	_, err := r.request(context.Background(), msgExpose, name)
	return err
}

func (r *remote) Call(ctx context.Context, source string, args ...any) (any, error) {
	return r.request(ctx, append([]any{msgCall, source}, args...)...)
}

func (r *remote) Check(source string) error {
	_, err := r.request(context.Background(), msgCheck, source)
	return err
}

func (r *remote) Settle(ctx context.Context) error {
	_, err := r.request(ctx, msgSettle)
	return err
}

// request sends a message, and serves the child's calls of exposed functions until it answers.
// If ctx ends or the child takes too long, the child is ended.
func (r *remote) request(ctx context.Context, request ...any) (any, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.limits.Time+gracePeriod, r.limits.TimeError())
	defer cancel()
	stopWatching := context.AfterFunc(ctx, r.Close)
	defer stopWatching()
	for {
		message, err := r.exchange(request)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("the sandbox for JavaScript: %w", err)
		}
		f := r.exposed[at[string](message, 1)]
		if at[int](message, 0) != msgCallHost || f == nil {
			return decodeResult(message)
		}
		request = encodeResult(f(message[2:]))
	}
}

// serve runs in the child, and answers the parent's messages until the parent ends it.
func serve(parent *channel) error {
	start, err := parent.receive()
	if err != nil {
		return err
	}
	runtime, err := newLocal(Limits{Time: time.Duration(at[int](start, 1)), Memory: at[int](start, 2)})
	if err != nil {
		return err
	}
	answer := encodeResult(nil, nil)
	for {
		message, err := parent.exchange(answer)
		if err != nil {
			return err
		}
		answer = encodeResult(handle(runtime, parent, message))
	}
}

// handle does what one message from the parent asks for.
func handle(runtime Runtime, parent *channel, message []any) (any, error) {
	kind, text := at[int](message, 0), at[string](message, 1)
	switch kind {
	case msgExpose:
		return nil, runtime.Expose(text, func(args []any) (any, error) { return callHost(parent, text, args) })
	case msgCall:
		return runtime.Call(context.Background(), text, message[2:]...)
	case msgCheck:
		return nil, runtime.Check(text)
	default:
		return nil, runtime.Settle(context.Background())
	}
}

// callHost calls a function that the parent has exposed.
func callHost(parent *channel, name string, args []any) (any, error) {
	answer, err := parent.exchange(append([]any{msgCallHost, name}, args...))
	if err != nil {
		return nil, err
	}
	return decodeResult(answer)
}

func encodeResult(result any, err error) []any {
	if thrown, ok := errors.AsType[*Exception](err); ok {
		return []any{msgException, thrown.Name, thrown.Message, thrown.Line}
	}
	if err != nil {
		return []any{msgError, err.Error()}
	}
	return []any{msgResult, result}
}

// decodeResult undoes encodeResult.
func decodeResult(message []any) (any, error) {
	switch at[int](message, 0) {
	case msgResult:
		return at[any](message, 1), nil
	case msgException:
		return nil, &Exception{Name: at[string](message, 1), Message: at[string](message, 2), Line: at[int](message, 3)}
	}
	return nil, errors.New(at[string](message, 1))
}

// at returns the value at index i of a message, or zero if there is none of that type.
func at[T any](message []any, i int) (v T) {
	if i < len(message) {
		v, _ = message[i].(T)
	}
	return v
}
