// Package expr evaluates n8n's expressions and the JavaScript of Code nodes.
package expr

import (
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// variables are the names that mark braces as an expression where there is no
// leading "=". The list is n8n's, including those that evaluating refuses, so
// that gaining one later does not change what a workflow means.
var variables = []string{
	"$", "$binary", "$credentials", "$env", "$execution", "$if", "$ifEmpty", "$input", "$item", "$itemIndex", "$items",
	"$jmespath", "$json", "$max", "$min", "$node", "$now", "$parameter", "$prevNode", "$runIndex", "$secrets", "$today",
	"$vars", "$workflow",
}

// Template is a parameter's text with the expressions in it.
type Template struct {
	segments []segment
}

type segment struct {
	text string // literal text, or an expression's source
	// For an expression: the source of a function that returns it, and the
	// path below $json if that is all it is.
	function string
	path     value.Path
}

// Compile splits s at its expressions. It returns nil if s is plain text.
//
// As in n8n, text that starts with "=" is a template, and the first "}}" ends
// an expression. With bare set, other text is a template too if it has braces
// that open with an n8n variable; other braces in it, such as {{.Id}}, stay text.
func Compile(s string, bare bool) *Template {
	s, marked := strings.CutPrefix(s, "=")
	if !marked && !bare {
		return nil
	}
	t := &Template{}
	for at := 0; ; {
		open := strings.Index(s[at:], "{{")
		if open < 0 {
			break
		}
		open += at
		if !marked && !opensWithVariable(s[open+2:]) {
			at = open + 1
			continue
		}
		source, rest, closed := strings.Cut(s[open+2:], "}}")
		if !closed {
			break
		}
		t.addText(s[:open])
		t.addExpression(strings.TrimSpace(source))
		s, at = rest, 0
	}
	if !marked && t.segments == nil {
		return nil
	}
	t.addText(s)
	return t
}

func (t *Template) addText(text string) {
	if text != "" {
		t.segments = append(t.segments, segment{text: text})
	}
}

func (t *Template) addExpression(source string) {
	body := strings.TrimRight(source, "; \t\r\n")
	if body == "" {
		body = "undefined"
	}
	t.segments = append(t.segments, segment{
		text:     source,
		function: "(index) => __expression(index, () => (" + body + "\n))",
		path:     plainPath(source),
	})
}

func identifier(s string) string {
	end := strings.IndexFunc(s, func(r rune) bool {
		return r != '_' && r != '$' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	if end < 0 {
		return s
	}
	return s[:end]
}

func opensWithVariable(s string) bool {
	s = strings.TrimLeft(s, " \t\r\n")
	name := identifier(s)
	// "$" alone is n8n's only when it is called; {{ $.Values }} is Helm's.
	return slices.Contains(variables, name) && (name != "$" || strings.HasPrefix(s, "$("))
}

// plainPath recognises $json.a.b, which needs no JavaScript.
func plainPath(source string) value.Path {
	names := strings.Split(source, ".")
	if names[0] != "$json" {
		return nil
	}
	for _, name := range names[1:] {
		if name == "" || identifier(name) != name || name[0] >= '0' && name[0] <= '9' {
			return nil
		}
	}
	return names[1:]
}

// Part is a piece of an evaluated template.
type Part struct {
	Value     any
	Evaluated bool // it came from an expression, and is not the author's own text
}

// Parts is an evaluated template whose pieces are still apart, for parameters
// that treat data differently from the text around it.
type Parts []Part

// Value joins the parts as n8n does: a lone expression keeps its type, and
// anything else is text.
func (ps Parts) Value() any { return ps.join(value.Text) }

// ReadableValue is like Value, but writes an object among text as JSON, where
// n8n writes "[object Object]".
func (ps Parts) ReadableValue() any { return ps.join(Readable) }

// JSONValue is like Value, but writes objects and lists among text as JSON.
func (ps Parts) JSONValue() any {
	return ps.join(func(v any) string {
		if isContainer(v) {
			return value.JSON(v)
		}
		return value.Text(v)
	})
}

func (ps Parts) join(render func(any) string) any {
	if len(ps) == 1 {
		return ps[0].Value
	}
	var b strings.Builder
	for _, p := range ps {
		b.WriteString(render(p.Value))
	}
	return b.String()
}

// Readable writes v as n8n writes it among text, unless that would lose what v
// holds; then as JSON.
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
