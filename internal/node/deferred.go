package node

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Evaluate returns the value of a Deferred parameter v for an input item, with
// further variables such as $response. An expression that throws gives no value,
// and its error is passed to thrown. Like [Call.Args], it must not be called concurrently.
func (c *Call) Evaluate(ctx context.Context, v any, index int, variables *value.Object, thrown func(error)) (any, error) {
	s, ok := v.(*slot)
	if !ok {
		return v, nil
	}
	named := func(err error) error { return fmt.Errorf("%s: %w", s.field, err) }
	scope := &extendedScope{c.Scope, variables}
	parts, err := c.Evaluator.Evaluate(ctx, s.template, scope, index, func(err error) { thrown(named(err)) })
	if err != nil {
		return nil, named(err)
	}
	return parts.Value(), nil
}

// extendedScope is a scope with further variables.
type extendedScope struct {
	expr.Scope
	variables *value.Object
}

func (s *extendedScope) Facts() *value.Object {
	facts := s.Scope.Facts().Clone()
	facts.Merge(s.variables)
	return facts
}
