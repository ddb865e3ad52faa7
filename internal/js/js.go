// Package js runs JavaScript on QuickJS within limits of time and memory.
//
// QuickJS manages its memory by hand. Only strings and plain Go values cross
// this package's boundary, so no caller ever holds something that must be freed.
package js

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"modernc.org/quickjs"
)

// Limits bound a runtime.
type Limits struct {
	Time   time.Duration // for each call
	Memory int           // bytes, for the whole runtime
}

// Runtime is one JavaScript realm. It belongs to one goroutine at a time.
type Runtime struct {
	vm        *quickjs.VM
	limits    Limits
	functions map[string]quickjs.Value
}

// New starts a runtime. The caller must close it.
func New(limits Limits) (*Runtime, error) {
	vm, err := quickjs.NewVM()
	if err == nil {
		vm.SetMemoryLimit(uintptr(limits.Memory))
		err = vm.SetEvalTimeout(limits.Time)
	}
	if err != nil {
		return nil, fmt.Errorf("start JavaScript: %w", err)
	}
	return &Runtime{vm: vm, limits: limits, functions: map[string]quickjs.Value{}}, nil
}

// Close frees the runtime.
func (r *Runtime) Close() {
	for _, f := range r.functions {
		f.Free()
	}
	_ = r.vm.Close() // it has no failure that a caller could act on
}

// Expose makes f a global function. Its error is thrown.
func (r *Runtime) Expose(name string, f func(args []any) (any, error)) error {
	return r.vm.RegisterHostFunc(name, f)
}

// Call evaluates source, which must give a function, and calls that with args.
// Each source is compiled once. Undefined comes back as nil.
func (r *Runtime) Call(ctx context.Context, source string, args ...any) (any, error) {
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

// Check reports whether source compiles, without running it.
func (r *Runtime) Check(source string) error {
	return r.guard(context.Background(), func() error {
		_, err := r.vm.Compile(source, quickjs.EvalGlobal)
		return err
	})
}

// Settle runs promise reactions until none is left.
func (r *Runtime) Settle(ctx context.Context) error {
	return r.guard(ctx, func() error {
		_, err := r.vm.ExecutePendingJobs()
		return err
	})
}

// Exception is an error that a script threw and did not catch.
type Exception struct {
	Name, Message string
	Line          int // in the source that threw, or 0
}

func (e *Exception) Error() string {
	if e.Name == "" || e.Name == "Error" {
		return e.Message
	}
	return e.Name + ": " + e.Message
}

func (r *Runtime) guard(ctx context.Context, run func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	stop := context.AfterFunc(ctx, r.vm.Interrupt)
	err := run()
	stop()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	thrown, ok := errors.AsType[*quickjs.Error](err)
	switch {
	case !ok:
		return err
	case thrown.Name == "InternalError" && thrown.Message == "interrupted":
		return fmt.Errorf("JavaScript ran longer than its limit of %v", r.limits.Time)
	case strings.Contains(thrown.Message, "out of memory"), thrown.Error() == "null":
		// With no room left for an error object, QuickJS throws null.
		return fmt.Errorf("JavaScript needed more than its %d MiB of memory", r.limits.Memory>>20)
	case thrown.Name == "":
		return &Exception{Message: thrown.Error()}
	}
	e := &Exception{Name: thrown.Name, Message: thrown.Message, Line: thrown.LineNumber}
	if _, frame, ok := strings.Cut(thrown.Stack, "<eval>:"); ok && e.Line == 0 {
		_, _ = fmt.Sscanf(frame, "%d", &e.Line) // no number leaves it 0
	}
	return e
}
