// Package js runs JavaScript on QuickJS within limits of time and memory.
//
// QuickJS manages its memory by hand. Only strings and plain Go values cross
// this package's boundary, so no caller ever holds something that must be freed.
package js

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"modernc.org/quickjs"
)

// sourceName is what QuickJS calls, in a stack, the sources that it got from Go.
const sourceName = "<eval>"

// Limits bound a runtime.
type Limits struct {
	Time   time.Duration // for each call
	Memory int           // bytes, for the whole runtime

	// Isolate, if set, starts a process that runs this binary with [Arg] and may use the
	// given memory. It returns that process's stdin and stdout. The runtime is then there.
	Isolate func(memory int) io.ReadWriteCloser
}

// TimeError is the error of a script that has used up its time.
func (l Limits) TimeError() error {
	return fmt.Errorf("JavaScript ran longer than its limit of %v", l.Time)
}

// Runtime is one JavaScript realm. It belongs to one goroutine at a time.
type Runtime interface {
	// Expose makes f a global function. Its error is thrown.
	Expose(name string, f func(args []any) (any, error)) error
	// Call evaluates source, which must give a function, and calls that with args.
	// Each source is compiled once. Undefined comes back as nil.
	Call(ctx context.Context, source string, args ...any) (any, error)
	// Check reports whether source compiles, without running it.
	Check(source string) error
	// Settle runs promise reactions until none is left.
	Settle(ctx context.Context) error
	// Close frees the runtime.
	Close()
}

// local is a runtime in this process.
type local struct {
	vm        *quickjs.VM
	limits    Limits
	functions map[string]quickjs.Value

	// Watching a context costs more than most calls do, so the last one stays
	// watched. Contexts are told apart by their Done channels.
	watched <-chan struct{}
	unwatch func() bool
	mu      sync.Mutex
	running <-chan struct{} // of the call under way
}

// New starts a runtime. The caller must close it.
//
// Besides the language it has two globals. __load(name) sets up a library: "luxon" and
// "jmespath" become globals with "__" in front, and "intl" is Intl. __again(source) reports
// whether it has been given that expression before, in any runtime, and if so evaluates it from
// bytecode, to the global __value. That is kept for good, so delete __again before a stranger's
// script runs.
func New(limits Limits) (Runtime, error) {
	if limits.Isolate != nil {
		return newRemote(limits)
	}
	return newLocal(limits)
}

func newLocal(limits Limits) (Runtime, error) {
	vm, err := quickjs.NewVM()
	if err != nil {
		return nil, fmt.Errorf("start JavaScript: %w", err)
	}
	r := &local{vm: vm, limits: limits, functions: map[string]quickjs.Value{}, unwatch: func() bool { return false }}
	vm.SetMemoryLimit(uintptr(limits.Memory))
	if err := errors.Join(vm.SetEvalTimeout(limits.Time), r.Expose("__load", r.load), r.Expose("__again", r.again)); err != nil {
		r.Close()
		return nil, fmt.Errorf("start JavaScript: %w", err)
	}
	return r, nil
}

func (r *local) Close() {
	r.unwatch()
	for _, f := range r.functions {
		f.Free()
	}
	_ = r.vm.Close() // it has no failure that a caller could act on
}

func (r *local) Expose(name string, f func(args []any) (any, error)) error {
	return r.vm.RegisterHostFunc(name, f)
}

func (r *local) Call(ctx context.Context, source string, args ...any) (any, error) {
	var result any
	err := r.guard(ctx, func() (err error) {
		f, ok := r.functions[source]
		if !ok {
			if f, err = r.vm.EvalValue(source, quickjs.EvalGlobal); err != nil {
				return err
			}
			r.functions[source] = f
		}
		result, err = f.Call(quickjs.UndefinedValue, args...)
		return err
	})
	if _, undefined := result.(quickjs.Undefined); undefined {
		result = nil
	}
	return result, err
}

func (r *local) Check(source string) error {
	return r.guard(context.Background(), func() error {
		_, err := r.vm.Compile(source, quickjs.EvalGlobal)
		return err
	})
}

func (r *local) Settle(ctx context.Context) error {
	return r.guard(ctx, func() error {
		_, err := r.vm.ExecutePendingJobs()
		return err
	})
}

// Exception is an error that a script threw and did not catch.
type Exception struct {
	Name, Message string
	Line          int // the innermost in a source given to Call or Check, or 0
}

func (e *Exception) Error() string {
	if e.Name == "" || e.Name == "Error" {
		return e.Message
	}
	return e.Name + ": " + e.Message
}

// begin lets the end of ctx interrupt the call that follows.
func (r *local) begin(ctx context.Context) {
	done := ctx.Done()
	if done != r.watched {
		r.unwatch()
		r.watched, r.unwatch = done, context.AfterFunc(ctx, func() {
			// QuickJS forgets an interrupt that comes just before a call starts.
			for r.interrupt(done) {
				time.Sleep(time.Millisecond)
			}
		})
	}
	r.setRunning(done)
}

func (r *local) setRunning(done <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running = done
}

// interrupt reports whether a call of the given context was still under way.
func (r *local) interrupt(done <-chan struct{}) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running == done {
		r.vm.Interrupt()
	}
	return r.running == done
}

func (r *local) guard(ctx context.Context, run func() error) (err error) {
	if r.begin(ctx); ctx.Err() == nil {
		err = run()
	}
	r.setRunning(nil)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil {
		return nil
	}
	thrown, ok := errors.AsType[*quickjs.Error](err)
	switch {
	case !ok:
		return err
	// These two come wrapped in an Error if a library was loading.
	case strings.Contains(thrown.Error(), "InternalError: interrupted"):
		return r.limits.TimeError()
	case strings.Contains(thrown.Error(), "InternalError: out of memory"), thrown.Error() == "null":
		// With no room left for an error object, QuickJS throws null.
		return fmt.Errorf("JavaScript needed more than its %d MiB of memory", r.limits.Memory>>20)
	case thrown.Name == "":
		return &Exception{Message: thrown.Error()}
	}
	e := &Exception{Name: thrown.Name, Message: thrown.Message}
	for _, frame := range strings.Split(thrown.Stack, sourceName+":")[1:] {
		var line int
		if _, err := fmt.Sscanf(frame, "%d", &line); err == nil && line < libraryLine {
			e.Line = line
			break
		}
	}
	return e
}
