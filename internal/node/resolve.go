package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// resolve returns the parameters for one input item: evaluated, converted, and approved by the
// step's [Inspector].
func (b *Binding) resolve(ctx context.Context, c *Call, index int) (Args, error) {
	var firstErr error
	report := func(field string, err error) {
		if firstErr == nil {
			firstErr = fmt.Errorf("%s: %w", field, err)
		}
	}
	converter := converter{version: b.version, report: report}
	args := b.fillSlots(func(s *slot) any {
		if firstErr != nil {
			return nil
		}
		if s.param.Deferred {
			return s
		}
		v, err := b.evaluate(ctx, c, s, index)
		if err != nil {
			report(s.field, err)
			return nil
		}
		_, inPieces := v.(expr.Parts)
		isUnset := v == nil && s.param.Kind != Any
		if inPieces || isUnset {
			return v
		}
		return converter.value(s.param, s.field, v)
	})
	args = c.maskOutbound(args)
	if firstErr != nil || b.typ.Permissions == nil {
		return args, firstErr
	}
	return args, c.Inspector.Inspect(index, args)
}

// evaluate returns what a slot gives: its pieces, a value that is still to be converted, or nil if
// the parameter counts as unset.
func (b *Binding) evaluate(ctx context.Context, c *Call, s *slot, index int) (any, error) {
	parts, err := b.evaluateParts(ctx, c, s, index)
	if err != nil {
		return nil, err
	}
	if err := c.holdParts(parts); err != nil {
		return nil, err
	}
	p := s.param
	v := b.join(c, s, parts)
	empty := p.Kind != Any && isEmpty(p, parts, v)
	switch {
	case isUnsetInput(s, parts) && !p.Pieces:
		return p.Default, nil
	case empty && b.needsValue(p):
		return nil, errors.New("the expression gave no value")
	case p.Pieces:
		if b.typ.Evaluated == nil { // n8n does not say where its data comes from
			b.markUntrustedParts(s, parts, func(r []expr.Reference) *taint.Origin { return c.Inspector.Origin(r, index) })
		}
		return parts, nil
	case empty:
		return p.Default, nil
	case p.isElement() && value.Missing(v):
		return nil, nil // lists and objects hold only JSON, which has no undefined
	}
	return v, nil
}

func (b *Binding) evaluateParts(ctx context.Context, c *Call, s *slot, index int) (expr.Parts, error) {
	if b.typ.Evaluated != nil {
		return b.typ.Evaluated(index, s.text)
	}
	var swallow func(error)
	if !b.hasStrictExpressions() {
		swallow = func(err error) { c.Warn("%s: %v; as in n8n, it gives no value", s.field, err) }
	}
	return c.Evaluator.Evaluate(ctx, s.template, c.scopeFor(s.field), index, swallow)
}

// join makes one value of a template's parts. With strict expressions, an object in a text is
// written as JSON, where n8n writes "[object Object]".
func (b *Binding) join(c *Call, s *slot, parts expr.Parts) any {
	if !b.hasStrictExpressions() {
		return parts.Value()
	}
	// In the short form, null is how a skipped step or an optional input says that it has nothing.
	isMissing := func(part expr.Part) bool { return value.Missing(part.Value) && (!b.isShortForm || part.Value != nil) }
	if len(parts) > 1 && slices.ContainsFunc(parts, isMissing) {
		c.Warn("%s: an expression gave no value, and was left out of the text", s.field)
	}
	if s.param.Kind == String {
		return expr.Readable(parts.ReadableValue())
	}
	return parts.ReadableValue()
}

// isEmpty reports whether a template has given nothing. v is its parts, joined.
func isEmpty(p *Param, parts expr.Parts, v any) bool {
	if len(parts) == 1 && value.Missing(parts[0].Value) {
		return true
	}
	return v == "" && !p.isElement() && !p.KeepBlank
}

// needsValue reports whether it is an error for the parameter's expression to give nothing.
func (b *Binding) needsValue(p *Param) bool {
	return p.Required || p.isElement() || b.typ.strictExpressions() && !p.MayBeEmpty
}
