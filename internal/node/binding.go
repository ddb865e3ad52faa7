package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Binding is a node's parameters, checked against its type. What holds no
// expression is converted once, here; the rest for each item.
type Binding struct {
	typ     *Type
	version float64
	given   *value.Object
	tree    *value.Object // with a slot in place of each template
	slots   []*slot

	trusting bool
	uses     []Use
}

type slot struct {
	param    *Param
	field    string
	text     string
	template *expr.Template
	// references has those of each of the template's parts.
	references [][]expr.Reference
}

// Bind checks the parameters of n, which is of type t.
func Bind(t *Type, n *workflow.Node, problems *workflow.Problems) *Binding {
	b := &Binding{typ: t, version: t.Version(n.Version)}
	before := len(*problems)
	// In a node from n8n's editor, which always has options, only what n8n takes for an expression is one.
	fromN8n := t.Evaluated != nil || t.Form != nil && n.Parameters.Has(FormOptions)
	c := conformer{
		opaqueText: fromN8n,
		report:     func(field string, err error) { problems.Errorf(n.Name, field, "%v", err) },
		version:    b.version,
		only:       n.Expressions,
		misplaced: func(field string) {
			problems.Warnf(n.Name, field, "it belongs to another version of %s; as in n8n, it has no effect in version %v", t.ShortName(), b.version)
		},
		compile: func(p *Param, field, text string) *slot {
			template := expr.Compile(text, t.strictExpressions() && !fromN8n)
			if template == nil {
				if _, inside, _ := strings.Cut(text, "{{"); !p.HoldsWorkflow && strings.Contains(inside, "$json") && strings.Contains(inside, "}}") {
					problems.Warnf(n.Name, field, `these braces stay text; start the value with "=" to evaluate them`)
				}
				return nil
			}
			b.slots = append(b.slots, &slot{p, field, text, template, template.References()})
			return b.slots[len(b.slots)-1]
		},
	}
	if b.given = n.Parameters; t.Form != nil {
		b.given = t.Form.flatten(n, c.report)
	}
	b.given = b.takeTrustInput(b.given, c.report)
	if params, known := t.paramsFor(b.given, c); known {
		if t.Form != nil {
			unwrapRows(params, b.given, c.report)
		}
		b.tree = c.object(params, "parameters", b.given)
	}
	b.findUses()
	if found := (*problems)[before:]; !found.Fatal() {
		b.checkListed(n, problems)
	}
	if found := (*problems)[before:]; t.Check != nil && !found.Fatal() {
		t.Check(b.Constants(), func(field, message string) { problems.Errorf(n.Name, "parameters."+field, "%s", message) })
	}
	if found := (*problems)[before:]; t.Lint != nil && !found.Fatal() {
		t.Lint(b.Constants(), func(field, message string) { problems.Warnf(n.Name, "parameters."+field, "%s", message) })
	}
	return b
}

// Written returns a parameter as the node has it, with no default.
func (b *Binding) Written(name string) any { return b.given.Get(name) }

// Unknown stands, among [Binding.Constants], for what an expression will give.
const Unknown = "{{ … }}"

// Constants returns the parameters with [Unknown] in place of each template.
func (b *Binding) Constants() Args {
	filled, _ := fill(b.tree, func(*slot) any { return Unknown })
	return Args{filled.(*value.Object)}
}

// Ports returns the node's inputs and outputs. The binding must be free of fatal
// problems.
func (b *Binding) Ports() Ports {
	if b.typ.Ports == nil {
		return Ports{Inputs: 1, Outputs: b.typ.OutputCount()}
	}
	return b.typ.Ports(b.version, b.Constants())
}

// NeedsRuntime reports whether a parameter has an expression that only JavaScript can evaluate.
func (b *Binding) NeedsRuntime() bool {
	return slices.ContainsFunc(b.slots, func(s *slot) bool { return s.template.NeedsRuntime() })
}

// CheckSyntax reports each expression that does not parse.
func (b *Binding) CheckSyntax(ctx context.Context, e *expr.Evaluator, report func(field string, err error)) {
	for _, s := range b.slots {
		if err := e.Check(ctx, s.template); err != nil {
			report(s.field, err)
		}
	}
}

func (b *Binding) resolve(ctx context.Context, c *Call, index int) (Args, error) {
	var first error
	conformer := conformer{version: b.version, report: func(field string, err error) { first = cmp.Or(first, fmt.Errorf("%s: %w", field, err)) }}
	filled, _ := fill(b.tree, func(s *slot) any {
		if first != nil {
			return nil
		} else if s.param.Deferred {
			return s
		}
		v, err := b.evaluate(ctx, c, s, index)
		if err != nil {
			conformer.report(s.field, err)
			return nil
		}
		if _, pieces := v.(expr.Parts); pieces || s.param.Kind != Any && v == nil {
			return v
		}
		return conformer.conform(s.param, s.field, v)
	})
	args := c.maskOutbound(Args{filled.(*value.Object)})
	if first == nil && b.typ.Permissions != nil {
		first = c.Inspector.Inspect(index, args)
	}
	return args, first
}

// evaluate returns what a slot gives: its pieces, a value still to be converted,
// or nil if the parameter counts as unset.
func (b *Binding) evaluate(ctx context.Context, c *Call, s *slot, index int) (any, error) {
	parts, err := b.parts(ctx, c, s, index)
	if err != nil {
		return nil, err
	}
	p, v := s.param, parts.Value()
	if b.typ.strictExpressions() {
		if v = parts.ReadableValue(); p.Kind == String {
			v = expr.Readable(v)
		}
		for _, part := range parts {
			if len(parts) > 1 && value.Missing(part.Value) {
				c.Warn("%s: an expression gave no value, and was left out of the text", s.field)
			}
		}
	}
	isElement := p.Name == ""
	empty := len(parts) == 1 && value.Missing(parts[0].Value) || v == "" && !isElement && !p.KeepBlank
	switch {
	case empty && p.Kind != Any && (p.Required || isElement || b.typ.strictExpressions() && !p.MayBeEmpty):
		return nil, errors.New("the expression gave no value")
	case p.Pieces:
		if b.typ.Evaluated == nil { // another engine does not say where its data is from
			b.markParts(s, parts, func(r []expr.Reference) *taint.Origin { return c.Inspector.Origin(r, index) })
		}
		return parts, nil
	case empty && p.Kind != Any:
		return p.Default, nil
	case isElement && value.Missing(v):
		return nil, nil // lists and objects hold only JSON
	}
	return v, nil
}

func (b *Binding) parts(ctx context.Context, c *Call, s *slot, index int) (expr.Parts, error) {
	if b.typ.Evaluated != nil {
		return b.typ.Evaluated(index, s.text)
	}
	var swallow func(error)
	if !b.typ.strictExpressions() {
		swallow = func(err error) { c.Warn("%s: %v; as in n8n, it gives no value", s.field, err) }
	}
	return c.Evaluator.Evaluate(ctx, s.template, c.scopeFor(s.field), index, swallow)
}

// fill returns v with each slot replaced, sharing the parts that have none.
func fill(v any, replace func(*slot) any) (_ any, changed bool) {
	switch t := v.(type) {
	case *slot:
		return replace(t), true
	case []any:
		list := t
		for i, e := range t {
			if e, replaced := fill(e, replace); replaced {
				if !changed {
					list, changed = append([]any(nil), t...), true
				}
				list[i] = e
			}
		}
		return list, changed
	case *value.Object:
		o := t
		for key, e := range t.All() {
			if e, replaced := fill(e, replace); replaced {
				if !changed {
					o, changed = t.Clone(), true
				}
				o.Set(key, e)
			}
		}
		return o, changed
	}
	return v, false
}

func hasSlot(v any) bool {
	_, found := fill(v, func(*slot) any { return nil })
	return found
}
