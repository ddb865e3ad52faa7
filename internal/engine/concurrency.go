package engine

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// ConcurrencyKey returns a digest of settings.concurrency.key, evaluated on the first item of the input.
func (p *Plan) ConcurrencyKey(ctx context.Context, options Options) (string, error) {
	key, err := p.evaluateConcurrencyKey(ctx, options)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(key))), nil
}

func (p *Plan) evaluateConcurrencyKey(ctx context.Context, options Options) (string, error) {
	written := p.workflow.Concurrency.Key
	template := expr.Compile(written, true)
	if template == nil {
		return written, nil
	}
	// The expression sees what the first step would, but can neither store nor log anything.
	options.States = newMemoryStates(nil)
	options.Observe = func(node.Event) {}
	e := newRootExecution(p, options)
	defer e.evaluator.Close()
	step := e.newStep(p.start)
	step.receive(readyStep{node: p.start, items: options.Input})
	parts, err := e.evaluator.Evaluate(ctx, template, e.newScope(p.start, step), 0, func(error) {})
	if err != nil {
		return "", fmt.Errorf("settings.concurrency.key: %s", step.Redactor.Text(err.Error()))
	}
	return value.Text(parts.Value()), nil
}
