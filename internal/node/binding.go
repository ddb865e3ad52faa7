package node

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Binding is a node's parameters, checked against its type. A parameter that holds no expression is
// converted once, when the binding is made. The others are converted for each item.
type Binding struct {
	typ     *Type
	version float64
	// written has the parameters as the workflow has them.
	written *value.Object
	// converted has them with their defaults, and with a *slot in place of each template.
	converted *value.Object
	slots     []*slot

	// defect is what [Binding.Defect] returns.
	defect *Defect

	// isShortForm is set for a node that was compiled from the short form.
	isShortForm bool

	trusting bool
	uses     []Use
	// masking is worked out when it is first needed.
	masking func() masking
}

// slot is a template among the parameters: a text with expressions, to be filled in for each item.
type slot struct {
	param *Param
	// field says where it is, as in "parameters.a.b[0]".
	field    string
	text     string
	template *expr.Template
	// references has, for each of the template's parts, what that part reads.
	references [][]expr.Reference
}

// Bind checks the parameters of n, which is of type t, and adds what is wrong to problems.
func Bind(t *Type, n *workflow.Node, problems *workflow.Problems) *Binding {
	b := &binder{Binding: &Binding{typ: t, version: t.Version(n.Version), isShortForm: n.Source != nil}, node: n}
	b.masking = sync.OnceValue(b.findMasking)
	b.convert()
	b.findUses()
	b.checkCombination()
	for _, check := range []func(){b.checkListedExpressions, b.lint} {
		if b.wrongFields == nil {
			check()
		}
	}
	*problems = append(*problems, b.problems...)
	return b.Binding
}

// binder is a binding that is being made.
type binder struct {
	*Binding
	node     *workflow.Node
	problems workflow.Problems
	// wrongFields lists the fields that have been found to be wrong.
	wrongFields []string
}

func (b *binder) convert() {
	c := converter{
		version:          b.version,
		report:           b.reportError,
		tolerate:         b.tolerate,
		reportMisplaced:  b.reportMisplaced,
		compile:          b.compile,
		expressionFields: b.node.Expressions,
		opaqueText:       b.isFromN8n(),
	}
	hasForm := b.typ.Form != nil
	b.written = b.node.Parameters
	if hasForm {
		b.written = b.typ.Form.flatten(b.node, b.reportError)
	}
	b.written = b.takeTrustInput(b.written, b.refuse)
	params, known := b.typ.paramsFor(b.written, c)
	if !known {
		return
	}
	if hasForm {
		unwrapRows(params, b.written, b.reportError)
	}
	b.converted = c.object(params, "parameters", b.written)
}

// isFromN8n reports whether the node was made in n8n's editor, which always saves its options.
// Then only what n8n takes for an expression is one.
func (b *binder) isFromN8n() bool {
	return b.typ.Evaluated != nil || b.typ.Form != nil && b.node.Parameters.Has(FormOptions)
}

func (b *binder) reportError(field string, err error) {
	if b.node.FromN8n {
		b.reportAsN8n(field, err)
		return
	}
	b.refuse(field, err)
}

func (b *binder) refuse(field string, err error) {
	b.wrongFields = append(b.wrongFields, field)
	b.problems.Errorf(b.node.Name, field, "%v", err)
}

func (b *binder) reportMisplaced(field string) {
	const message = "it belongs to another version of %s; as in n8n, it has no effect in version %v"
	b.problems.Warnf(b.node.Name, field, message, b.typ.ShortName(), b.version)
}

// compile returns a new slot for a text, or nil if the text has no expression.
func (b *binder) compile(p *Param, field, text string) *slot {
	template := b.compileTemplate(text)
	if template == nil {
		if !p.HoldsWorkflow && !b.isShortForm && looksLikeExpression(text) {
			b.problems.Warnf(b.node.Name, field, `these braces stay text; start the value with "=" to evaluate them`)
		}
		return nil
	}
	if p.ShellLine && !b.isShortForm {
		template = template.SplitConcatenations()
	}
	s := &slot{param: p, field: field, text: text, template: template, references: template.References()}
	b.slots = append(b.slots, s)
	return s
}

func looksLikeExpression(text string) bool {
	_, inside, _ := strings.Cut(text, "{{")
	return strings.Contains(inside, "$json") && strings.Contains(inside, "}}")
}

// checkListedExpressions refuses each field that the node lists as an expression, and that would
// stay text.
func (b *binder) checkListedExpressions() {
	for _, field := range b.node.Expressions {
		if !slices.ContainsFunc(b.slots, func(s *slot) bool { return s.field == field }) {
			b.problems.Errorf(b.node.Name, field, "it is given as an expression, but is never evaluated")
		}
	}
}

// checkCombination runs even if some parameters are wrong, so that all problems are reported together.
// Those count as unset, and what the check says of them is left out.
func (b *binder) checkCombination() {
	if b.typ.Check == nil || b.converted == nil || slices.ContainsFunc(b.typ.Params, b.isWrongMode) {
		return
	}
	wrongBefore := slices.Clone(b.wrongFields)
	b.typ.Check(b.Constants(), func(field, message string) {
		if !slices.ContainsFunc(wrongBefore, func(wrong string) bool { return Use{Field: wrong}.Overlaps(field) }) {
			b.reportError("parameters."+field, errors.New(message))
		}
	})
}

// isWrongMode reports whether a parameter that says what the others mean is wrong.
func (b *binder) isWrongMode(p Param) bool {
	return p.Literal && p.Choices != nil && slices.Contains(b.wrongFields, "parameters."+p.Name)
}

func (b *binder) lint() {
	if b.typ.Lint == nil {
		return
	}
	b.typ.Lint(b.Constants(), func(field, message string) {
		b.problems.Warnf(b.node.Name, "parameters."+field, "%s", message)
	})
}

// Written returns a parameter as the node has it, with no default.
func (b *Binding) Written(name string) any { return b.written.Get(name) }

// Unknown stands, among [Binding.Constants], for what an expression will give.
const Unknown = "{{ … }}"

// Constants returns the parameters with [Unknown] in place of each template.
func (b *Binding) Constants() Args { return b.fillSlots(func(*slot) any { return Unknown }) }

// Ports returns the node's inputs and outputs. The binding must be free of fatal problems.
func (b *Binding) Ports() Ports {
	if b.typ.Ports == nil {
		return Ports{Inputs: 1, Outputs: b.typ.OutputCount()}
	}
	return b.typ.Ports(b.version, b.Constants())
}

// CheckSyntax reports each expression that does not parse.
func (b *Binding) CheckSyntax(ctx context.Context, e *expr.Evaluator, report func(field string, err error)) {
	for _, s := range b.slots {
		if err := e.Check(ctx, s.template); err != nil {
			report(s.field, err)
		}
	}
}

// fillSlots returns the parameters with each slot replaced.
func (b *Binding) fillSlots(replace func(*slot) any) Args {
	filled, _ := fill(b.converted, replace)
	return Args{filled.(*value.Object)}
}

// fill returns v with each slot replaced. It copies only the parts that have a slot.
func fill(v any, replace func(*slot) any) (_ any, changed bool) {
	switch v := v.(type) {
	case *slot:
		return replace(v), true
	case []any:
		return fillList(v, replace)
	case *value.Object:
		return fillObject(v, replace)
	}
	return v, false
}

func fillList(list []any, replace func(*slot) any) (filled []any, changed bool) {
	filled = list
	for i, element := range list {
		element, replaced := fill(element, replace)
		if !replaced {
			continue
		}
		if !changed {
			filled = slices.Clone(list)
			changed = true
		}
		filled[i] = element
	}
	return filled, changed
}

func fillObject(o *value.Object, replace func(*slot) any) (filled *value.Object, changed bool) {
	filled = o
	for key, member := range o.All() {
		member, replaced := fill(member, replace)
		if !replaced {
			continue
		}
		if !changed {
			filled = o.Clone()
			changed = true
		}
		filled.Set(key, member)
	}
	return filled, changed
}

func hasSlot(v any) bool {
	_, found := fill(v, func(*slot) any { return nil })
	return found
}
