package node

import (
	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Tracer follows a step's input items back to where they came from.
type Tracer interface {
	// Trace returns the item of the named node that an input item descends from, and its position
	// among the items of its output.
	Trace(index int, node string) (item value.Item, position int, found bool)
}

// compileTemplate returns nil if the text has no expression.
func (b *binder) compileTemplate(text string) *expr.Template {
	if !b.isShortForm {
		return expr.Compile(text, b.typ.strictExpressions() && !b.isFromN8n())
	}
	return expr.CompileShort(text, func(name string) bool { return b.node.Source.Variables[name] != nil })
}

// hasStrictExpressions reports whether an expression that throws fails the step, and an object in a
// text is written as JSON. In the short form that holds for n8n's types too.
func (b *Binding) hasStrictExpressions() bool { return b.isShortForm || b.typ.strictExpressions() }

// isUnsetInput reports whether a slot is an optional input that was left out. The parameter then has its default.
func isUnsetInput(s *slot, parts expr.Parts) bool {
	return s.template.IsInput() && parts[0].Value == nil && !s.param.Required && !s.param.isElement()
}
