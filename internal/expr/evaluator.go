package expr

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Evaluator evaluates the expressions of one execution, on one goroutine at a
// time. It starts a JavaScript runtime only when an expression needs one.
type Evaluator struct {
	limits js.Limits
	realm  *realm
}

// NewEvaluator returns an evaluator, which the caller must close.
func NewEvaluator(limits js.Limits) *Evaluator { return &Evaluator{limits: limits} }

// Close gives up the runtime, if one was started.
func (e *Evaluator) Close() {
	if e.realm != nil {
		idleRealms.giveBack(e.realm)
		e.realm = nil
	}
}

// start makes sure that the runtime has been started.
func (e *Evaluator) start(ctx context.Context) (err error) {
	if e.realm == nil {
		e.realm, err = idleRealms.take(ctx, e.limits)
	}
	return err
}

// Evaluate evaluates t for the input item with the given index.
//
// When JavaScript throws, n8n carries on with no value. To do the same, pass
// swallow, which is told of each such error. Syntax errors, limits and bad
// references to nodes always fail.
func (e *Evaluator) Evaluate(ctx context.Context, t *Template, scope Scope, index int, swallow func(error)) (Parts, error) {
	parts := make(Parts, len(t.segments))
	var failedConcatenations []int
	for i, s := range t.segments {
		if !s.isExpression() {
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
			failedConcatenations = append(failedConcatenations, s.concatenation)
		}
		part.Evaluated = true
		parts[i] = part
	}
	// What has thrown is the whole expression. Half of a shell line must not be run.
	for i, s := range t.segments {
		if s.concatenation != 0 && slices.Contains(failedConcatenations, s.concatenation) {
			parts[i] = Part{Value: value.Undefined{}, Evaluated: true}
		}
	}
	return parts, nil
}

func (e *Evaluator) evaluate(ctx context.Context, s segment, scope Scope, index int) (Part, error) {
	if s.variables != nil {
		return e.evaluateWithVariables(ctx, s, scope, index)
	}
	var json *value.Object
	input := scope.Input()
	hasItem := index < len(input)
	if hasItem {
		json = input[index].JSON
	}
	if hasItem && s.path != nil {
		if v, ok := s.path.Get(json); ok {
			return Part{Value: v}, nil
		}
	}

	if err := e.enter(ctx, scope); err != nil {
		return Part{}, err
	}
	function, args := s.callFor(index, json)
	packed, err := e.realm.callExpression(ctx, s.text, function, args...)
	if err != nil {
		return Part{}, e.handleFailure(s, err)
	}
	return e.realm.unpack(packed)
}

// callFor returns the function that evaluates s for an item, and its arguments.
func (s segment) callFor(index int, json *value.Object) (function string, args []any) {
	if s.narrowed != nil {
		if args := s.narrowed.arguments(index, json); args != nil {
			return s.narrowed.function, args
		}
	}
	return s.function, []any{index}
}

// enter starts the runtime if need be, and makes it forget the data of any other step.
func (e *Evaluator) enter(ctx context.Context, scope Scope) error {
	if err := e.start(ctx); err != nil {
		return err
	}
	if e.realm.scope == scope {
		return nil
	}
	return e.realm.enter(ctx, scope)
}

// handleFailure returns the error to report for an expression that failed with err.
func (e *Evaluator) handleFailure(s segment, err error) error {
	if errors.Is(err, e.realm.hostError) && e.realm.noRoom == nil {
		return err
	}
	thrown, ok := errors.AsType[*js.Exception](err)
	if !ok {
		e.Close() // The script hit a limit, so the runtime's memory may be full.
		return err
	}
	// A mistake in the expression always fails, but a SyntaxError from JSON.parse can be swallowed.
	if thrown.Name == "SyntaxError" {
		if invalid := e.check(s); invalid != nil {
			return invalid
		}
	}
	return err
}

// Check reports the first syntax error in t.
func (e *Evaluator) Check(ctx context.Context, t *Template) error {
	for _, s := range t.segments {
		if !s.needsRuntime() {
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
	thrown, ok := errors.AsType[*js.Exception](err)
	if !ok {
		return err
	}
	if strings.Count(s.text, "{") > strings.Count(s.text, "}") {
		return fmt.Errorf("invalid syntax: %s (an expression ends at the first }}, so write nested braces as } })", thrown.Message)
	}
	return fmt.Errorf("invalid syntax: %s", thrown.Message)
}

// Match reports whether a JavaScript regular expression matches text.
func (e *Evaluator) Match(ctx context.Context, pattern, flags, text string) (bool, error) {
	if err := e.start(ctx); err != nil {
		return false, err
	}
	matched, err := e.realm.callReadOnly(ctx, "(pattern, flags, text) => new RegExp(pattern, flags).test(text)", pattern, flags, text)
	return matched == true, err
}
