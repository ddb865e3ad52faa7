package expr

import (
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Part is a piece of an evaluated template.
type Part struct {
	Value any
	// Evaluated says that the part came from an expression, and is not the author's own text.
	Evaluated bool
	// Untrusted says that the expression read untrusted data.
	Untrusted bool

	// nonJSONText is set if the expression gave something that JSON cannot hold, such as a date.
	// It is how that value is written among text.
	nonJSONText *string
	// placeholder says that the part only stands for what an expression will give.
	placeholder bool
}

// Text returns the part as n8n writes it among text.
func (p Part) Text() string {
	if p.nonJSONText != nil {
		return *p.nonJSONText
	}
	return value.Text(p.Value)
}

// Parts is an evaluated template whose pieces are still apart, for parameters
// that treat data differently from the text around it.
type Parts []Part

// Value joins the parts as n8n does: a lone expression keeps its type, and
// anything else is text.
func (ps Parts) Value() any { return ps.join(Part.Text) }

// ReadableValue is like Value, but writes an object among text as JSON, where
// n8n writes "[object Object]".
func (ps Parts) ReadableValue() any {
	return ps.join(func(p Part) string { return Readable(p.Value) })
}

// JSONValue is like Value, but writes objects, lists, dates and null among text as JSON. As in n8n,
// no value is written as undefined.
func (ps Parts) JSONValue() any {
	return ps.join(func(p Part) string {
		if p.Value == (value.Undefined{}) {
			return "undefined"
		}
		if isContainer(p.Value) || p.Value == nil || p.nonJSONText != nil {
			return value.JSON(p.Value)
		}
		return p.Text()
	})
}

func (ps Parts) join(render func(Part) string) any {
	if len(ps) == 1 {
		return ps[0].Value
	}
	var b strings.Builder
	for _, p := range ps {
		b.WriteString(render(p))
	}
	return b.String()
}

// Readable writes v as n8n writes it among text. Where that would lose what v holds, as
// "[object Object]" does, it writes JSON.
func Readable(v any) string {
	list, isList := v.([]any)
	if isContainer(v) && (!isList || slices.ContainsFunc(list, isContainer)) {
		return value.JSON(v)
	}
	return value.Text(v)
}

func isContainer(v any) bool {
	switch v.(type) {
	case []any, *value.Object:
		return true
	}
	return false
}

// Sketch returns the parts that evaluating t would give if each expression gave v. It lets a
// node be checked before there is any data.
func (t *Template) Sketch(v any) Parts {
	parts := make(Parts, len(t.segments))
	for i, s := range t.segments {
		parts[i] = Part{Value: s.text}
		if s.isExpression() {
			parts[i] = Part{Value: v, Evaluated: true, placeholder: true}
		}
	}
	return parts
}

// Sketched reports whether any part only stands for what an expression will give.
func (ps Parts) Sketched() bool {
	return slices.ContainsFunc(ps, func(p Part) bool { return p.placeholder })
}
