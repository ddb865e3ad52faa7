package node

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Evaluate returns the value of a Deferred parameter v for an input item, with
// further variables such as $response. An expression that throws gives no value,
// and thrown is told. Like [Call.Args], it must not be called concurrently.
func (c *Call) Evaluate(ctx context.Context, v any, index int, variables *value.Object, thrown func(error)) (any, error) {
	s, ok := v.(*slot)
	if !ok {
		return v, nil
	}
	named := func(err error) error { return fmt.Errorf("%s: %w", s.field, err) }
	parts, err := c.Evaluator.Evaluate(ctx, s.template, &widened{c.Scope, variables}, index, func(err error) { thrown(named(err)) })
	if err != nil {
		return nil, named(err)
	}
	return parts.Value(), nil
}

// widened is a scope with more facts.
type widened struct {
	expr.Scope
	variables *value.Object
}

func (w *widened) Facts() *value.Object {
	facts := w.Scope.Facts().Clone()
	facts.Merge(w.variables)
	return facts
}
