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

	"github.com/nightherd-dev/nightherd/internal/security/memory"
)

// sourceName is what QuickJS calls, in a stack, the sources that it got from Go.
const sourceName = "<eval>"

// maxMessage is the size of the longest message of an [Exception].
const maxMessage = 1 << 20

// Limits bound a runtime.
type Limits struct {
	Time   time.Duration // for each call
	Memory int           // bytes, for the whole runtime
	// Pool, if set, bounds the memory of all the runtimes in this process together.
	Pool *memory.Pool

	// Isolate, if set, puts the runtime in another process. It must start this binary with [Arg],
	// let it use the given memory, and return its stdin and stdout.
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
	heap      *heap
	limits    Limits
	functions map[string]quickjs.Value

	// Watching a context costs more than most calls do, so the last one stays watched until a call
	// comes with another. Contexts are told apart by their Done channels.
	watched <-chan struct{}
	unwatch func() bool

	mu sync.Mutex
	// running is the Done channel of the call in progress, or nil between calls.
	running <-chan struct{}
}

// New starts a runtime. The caller must close it.
//
// Besides the language, the runtime has two globals.
//
// __load(name) sets up a library. "luxon", "jmespath" and "showdown" become globals with "__" before
// their names, and "intl" becomes Intl.
//
// __again(source) reports whether any runtime of this process has been given that expression
// before. If so, it evaluates it from cached bytecode and leaves the result in the global
// __value. The cache is never emptied, so delete __again before a user's script runs.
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
	r := &local{
		vm:        vm,
		heap:      newHeap(vm, limits),
		limits:    limits,
		functions: map[string]quickjs.Value{},
		unwatch:   func() bool { return false },
	}
	if err := r.setUp(); err != nil {
		r.Close()
		return nil, fmt.Errorf("start JavaScript: %w", err)
	}
	return r, nil
}

func (r *local) setUp() error {
	if err := r.vm.SetEvalTimeout(r.limits.Time); err != nil {
		return err
	}
	if err := r.Expose("__load", r.load); err != nil {
		return err
	}
	return r.Expose("__again", r.again)
}

func (r *local) Close() {
	r.unwatch()
	for _, f := range r.functions {
		f.Free()
	}
	r.heap.release()
	_ = r.vm.Close() // A caller could do nothing about a failure.
}

func (r *local) Expose(name string, f func(args []any) (any, error)) error {
	return r.vm.RegisterHostFunc(name, f)
}

func (r *local) Call(ctx context.Context, source string, args ...any) (any, error) {
	var result any
	err := r.guard(ctx, func() error {
		f, err := r.function(source)
		if err != nil {
			return err
		}
		result, err = f.Call(quickjs.UndefinedValue, args...)
		return err
	})
	if _, undefined := result.(quickjs.Undefined); undefined {
		result = nil
	}
	return result, err
}

// function evaluates source to a function, once for each source.
func (r *local) function(source string) (quickjs.Value, error) {
	if f, ok := r.functions[source]; ok {
		return f, nil
	}
	f, err := r.vm.EvalValue(source, quickjs.EvalGlobal)
	if err != nil {
		return f, err
	}
	r.functions[source] = f
	return f, nil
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
	// Line is the innermost line of the stack that is in a source given to Call or Check, or 0.
	Line int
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
		r.watched = done
		r.unwatch = context.AfterFunc(ctx, func() {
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

// interrupt interrupts the call in progress if it belongs to the given context, and reports whether it did.
func (r *local) interrupt(done <-chan struct{}) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running == done {
		r.vm.Interrupt()
	}
	return r.running == done
}

// guard calls run, which enters QuickJS, and interrupts it if ctx ends.
func (r *local) guard(ctx context.Context, run func() error) error {
	var err error
	r.begin(ctx)
	if ctx.Err() == nil {
		err = run()
	}
	r.setRunning(nil)
	r.heap.giveBackUnused()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if r.heap.refusal != nil {
		return r.heap.refusal
	}
	if thrown, ok := errors.AsType[*quickjs.Error](err); ok {
		return r.translate(thrown)
	}
	return err
}

// translate turns what QuickJS threw into the error of a limit, or into an [Exception].
func (r *local) translate(thrown *quickjs.Error) error {
	// The errors of the limits are found by their text, because they come wrapped in an Error if a
	// library was loading.
	text := thrown.Error()
	if strings.Contains(text, "InternalError: interrupted") {
		return r.limits.TimeError()
	}
	// With no room left for an error object, QuickJS throws null.
	if strings.Contains(text, "InternalError: out of memory") || text == "null" {
		return fmt.Errorf("JavaScript needed more than its %d MiB of memory", r.limits.Memory>>20)
	}
	// Such a message is left out whole, since half of a secret would not be masked.
	if len(text) > maxMessage {
		return &Exception{Message: fmt.Sprintf("an error with a message of %d bytes", len(text)), Line: scriptLine(thrown.Stack)}
	}
	if thrown.Name == "" {
		return &Exception{Message: text}
	}
	return &Exception{Name: thrown.Name, Message: thrown.Message, Line: scriptLine(thrown.Stack)}
}

// scriptLine returns the innermost line of a stack that is not in a library, or 0.
func scriptLine(stack string) int {
	for _, frame := range strings.Split(stack, sourceName+":")[1:] {
		var line int
		_, err := fmt.Sscanf(frame, "%d", &line)
		if err == nil && line < libraryLine {
			return line
		}
	}
	return 0
}
