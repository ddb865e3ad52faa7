package expr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Evaluator evaluates the expressions of one execution, on one goroutine at a
// time. It starts a JavaScript runtime only when an expression needs one.
type Evaluator struct {
	limits    js.Limits
	realm     *realm
	preparing sync.WaitGroup
}

// NewEvaluator returns an evaluator, which the caller must close.
func NewEvaluator(limits js.Limits) *Evaluator { return &Evaluator{limits: limits} }

// Close frees the runtime, if one was started.
func (e *Evaluator) Close() {
	if e.preparing.Wait(); e.realm != nil {
		e.realm.runtime.Close()
		e.realm = nil
	}
}

// Prepare starts the runtime of a new evaluator in the background.
func (e *Evaluator) Prepare(ctx context.Context) {
	e.preparing.Go(func() { _ = e.newRealm(ctx) }) // whoever needs it tries again, and is told
}

func (e *Evaluator) start(ctx context.Context) error {
	if e.preparing.Wait(); e.realm != nil {
		return nil
	}
	return e.newRealm(ctx)
}

func (e *Evaluator) newRealm(ctx context.Context) (err error) {
	e.realm, err = newRealm(ctx, e.limits, "__expressions")
	return err
}

// Evaluate evaluates t for the input item with the given index.
//
// When JavaScript throws, n8n carries on with no value. To do the same, pass
// swallow, which is told of each such error. Syntax errors, limits and bad
// references to nodes always fail.
func (e *Evaluator) Evaluate(ctx context.Context, t *Template, scope Scope, index int, swallow func(error)) (Parts, error) {
	parts := make(Parts, len(t.segments))
	for i, s := range t.segments {
		if s.function == "" {
			parts[i].Value = s.text
			continue
		}
		part, err := e.evaluate(ctx, s, scope, index)
		if err != nil {
			_, thrown := errors.AsType[*js.Exception](err)
			err = fmt.Errorf("{{ %s }}: %w", s.text, err)
			if !thrown || swallow == nil {
				return nil, err
			}
			swallow(err)
			part.Value = value.Undefined{}
		}
		part.Evaluated = true
		parts[i] = part
	}
	return parts, nil
}

func (e *Evaluator) evaluate(ctx context.Context, s segment, scope Scope, index int) (Part, error) {
	function, args := s.function, []any(nil)
	if input := scope.Input(); index < len(input) {
		if v, ok := s.path.Get(input[index].JSON); ok && s.path != nil {
			return Part{Value: v}, nil
		}
		if s.operation != nil {
			if v, ok := s.operation.evaluate(input[index].JSON); ok {
				return Part{Value: v}, nil
			}
		}
		if s.narrowed != nil {
			function, args = s.narrowed.function, s.narrowed.arguments(index, input[index].JSON)
		}
	}
	if args == nil {
		function, args = s.function, []any{index}
	}
	if err := e.start(ctx); err != nil {
		return Part{}, err
	}
	r := e.realm
	if r.scope != scope {
		if _, err := r.call(ctx, "__enter"); err != nil {
			return Part{}, err
		}
		r.scope = scope
	}
	packed, err := r.call(ctx, function, args...)
	if err == nil {
		return unpack(packed)
	}
	switch thrown, ok := errors.AsType[*js.Exception](err); {
	case errors.Is(err, r.refusal):
	case !ok:
		e.Close() // it may be full
	case thrown.Name == "SyntaxError":
		// JSON.parse throws these too, and those are swallowed.
		err = cmp.Or(e.check(s), err)
	}
	return Part{}, err
}

// Check reports the first syntax error in t.
func (e *Evaluator) Check(ctx context.Context, t *Template) error {
	for _, s := range t.segments {
		if s.function == "" || s.path != nil {
			continue
		}
		if err := e.start(ctx); err != nil {
			return err
		}
		if err := e.check(s); err != nil {
			return fmt.Errorf("{{ %s }}: %w", s.text, err)
		}
	}
	return nil
}

func (e *Evaluator) check(s segment) error {
	err := e.realm.runtime.Check(s.function)
	if thrown, ok := errors.AsType[*js.Exception](err); ok {
		return fmt.Errorf("invalid syntax: %s (an expression ends at the first }}, so write nested braces as } })", thrown.Message)
	}
	return err
}

// Match reports whether a JavaScript regular expression matches text.
func (e *Evaluator) Match(ctx context.Context, pattern, flags, text string) (bool, error) {
	if err := e.start(ctx); err != nil {
		return false, err
	}
	matched, err := e.realm.runtime.Call(ctx, "(pattern, flags, text) => new RegExp(pattern, flags).test(text)", pattern, flags, text)
	return matched == true, err
}
