package engine

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// ConcurrencyKey returns a digest of settings.concurrency.key, evaluated on the first item of
// the input.
func (p *Plan) ConcurrencyKey(ctx context.Context, options Options) (string, error) {
	var key any = p.workflow.Concurrency.Key
	if template := expr.Compile(p.workflow.Concurrency.Key, true); template != nil {
		options.States = newDraft(nil)
		e := newExecution(p, options, &family{custom: newDraft(nil)})
		defer e.evaluator.Close()
		step := &Step{Node: p.start.Name, Redactor: options.Redactor.Child()}
		step.receive(arrival{node: p.start, given: options.Input})
		parts, err := e.evaluator.Evaluate(ctx, template, &scope{e, p.start, step, step.input, func(node.Event) {}, e.watch(p.start, step)}, 0, func(error) {})
		if err != nil {
			return "", fmt.Errorf("settings.concurrency.key: %s", step.Redactor.Text(err.Error()))
		}
		key = parts.Value()
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(value.Text(key)))), nil
}
