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

// QuickJS is translated C, and no barrier against a script that attacks it. For an
// author who is not trusted it runs in another process: this same binary, run with
// [Arg]. The two take turns on the child's stdin and stdout, and the parent believes
// nothing that it is told.

// Arg is the only argument of a process that is to serve one runtime.
const Arg = "__nightherd-javascript"

// The kinds of message. The parent sends the first five. The child answers each with a
// result or an error, and may ask first.
const (
	sayStart = iota
	sayExpose
	sayCall
	sayCheck
	saySettle
	sayAsk
	sayResult
	sayException
	sayError
)

// patience is how long beyond its limit of time a child may take, which covers its start.
const patience = 20 * time.Second

// greeting is the child's first output. In a program that imports nightherd, other packages are
// initialised before this one, and may have printed up to maxPreamble bytes.
const (
	greeting    = "\n" + Arg + "\n"
	maxPreamble = 1 << 20
)

func init() {
	if len(os.Args) == 2 && os.Args[1] == Arg {
		fmt.Print(greeting)
		fmt.Fprintln(os.Stderr, "nightherd:", serve(&channel{bufio.NewReader(os.Stdin), os.Stdout, 1 << 40}))
		os.Exit(1)
	}
}

type remote struct {
	channel
	child   io.Closer
	limits  Limits
	exposed map[string]func(args []any) (any, error)
}

func newRemote(limits Limits) (Runtime, error) {
	child := limits.Isolate(limits.Memory)
	r := &remote{channel{bufio.NewReader(child), child, limits.Memory}, child, limits, map[string]func([]any) (any, error){}}
	err := r.awaitGreeting()
	if err == nil {
		_, err = r.request(context.Background(), sayStart, int(limits.Time), limits.Memory)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *remote) awaitGreeting() error {
	defer time.AfterFunc(patience, r.Close).Stop()
	for heard := []byte{}; !bytes.HasSuffix(heard, []byte(greeting)); {
		b, err := r.in.ReadByte()
		if heard = append(heard, b); len(heard) > maxPreamble {
			err = errMalformed
		}
		if err != nil {
			return fmt.Errorf("start the process for JavaScript: %w", err)
		}
	}
	return nil
}

func (r *remote) Close() { r.child.Close() }

func (r *remote) Expose(name string, f func(args []any) (any, error)) error {
	r.exposed[name] = f
	_, err := r.request(context.Background(), sayExpose, name)
	return err
}

func (r *remote) Call(ctx context.Context, source string, args ...any) (any, error) {
	return r.request(ctx, append([]any{sayCall, source}, args...)...)
}

func (r *remote) Check(source string) error {
	_, err := r.request(context.Background(), sayCheck, source)
	return err
}

func (r *remote) Settle(ctx context.Context) error {
	_, err := r.request(ctx, saySettle)
	return err
}

func (r *remote) request(ctx context.Context, request ...any) (any, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.limits.Time+patience, r.limits.TimeError())
	defer cancel()
	defer context.AfterFunc(ctx, r.Close)()
	for {
		m, err := r.exchange(request)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, fmt.Errorf("the sandbox for JavaScript: %w", err)
		}
		f := r.exposed[at[string](m, 1)]
		if at[int](m, 0) != sayAsk || f == nil {
			return outcome(m)
		}
		request = reply(f(m[2:]))
	}
}

// serve runs in the child, until the parent ends it.
func serve(c *channel) error {
	m, err := c.receive()
	if err != nil {
		return err
	}
	r, err := newLocal(Limits{Time: time.Duration(at[int](m, 1)), Memory: at[int](m, 2)})
	if err != nil {
		return err
	}
	for answer := reply(nil, nil); ; {
		if m, err = c.exchange(answer); err != nil {
			return err
		}
		switch text := at[string](m, 1); at[int](m, 0) {
		case sayExpose:
			answer = reply(nil, r.Expose(text, func(args []any) (any, error) {
				m, err := c.exchange(append([]any{sayAsk, text}, args...))
				if err != nil {
					return nil, err
				}
				return outcome(m)
			}))
		case sayCall:
			answer = reply(r.Call(context.Background(), text, m[2:]...))
		case sayCheck:
			answer = reply(nil, r.Check(text))
		default:
			answer = reply(nil, r.Settle(context.Background()))
		}
	}
}

func reply(result any, err error) []any {
	if thrown, ok := errors.AsType[*Exception](err); ok {
		return []any{sayException, thrown.Name, thrown.Message, thrown.Line}
	} else if err != nil {
		return []any{sayError, err.Error()}
	}
	return []any{sayResult, result}
}

// outcome undoes reply.
func outcome(m []any) (any, error) {
	switch at[int](m, 0) {
	case sayResult:
		return at[any](m, 1), nil
	case sayException:
		return nil, &Exception{Name: at[string](m, 1), Message: at[string](m, 2), Line: at[int](m, 3)}
	}
	return nil, errors.New(at[string](m, 1))
}

// at returns a message's value, or zero if it has none of that type there.
func at[T any](m []any, i int) (v T) {
	if i < len(m) {
		v, _ = m[i].(T)
	}
	return v
}
