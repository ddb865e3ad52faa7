// Package expr evaluates n8n's expressions and the JavaScript of Code nodes.
package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// variables are the names that mark braces as an expression where there is no
// leading "=". The list must not grow, or text would turn into expressions.
const variables = " $ $binary $credentials $env $evaluateExpression $execution $executionId $getWorkflowStaticData $if $ifEmpty" +
	" $input $item $itemIndex $items $jmesPath $jmespath $json $max $min $node $nodeId $nodeVersion $now $parameter $prevNode $runIndex" +
	" $secrets $today $vars $workflow "

// Template is a parameter's text with the expressions in it.
type Template struct {
	segments []segment
}

type segment struct {
	text string // literal text, or an expression's source
	// For an expression: the source of a function that returns it, and the
	// path below $json if that is all it is.
	function  string
	path      value.Path
	narrowed  *narrowed
	operation *operation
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

// NeedsRuntime reports whether t has an expression that only JavaScript can evaluate.
func (t *Template) NeedsRuntime() bool {
	return slices.ContainsFunc(t.segments, func(s segment) bool { return s.function != "" && s.path == nil && s.operation == nil })
}

func (t *Template) addText(text string) {
	if text != "" {
		t.segments = append(t.segments, segment{text: text})
	}
}

func (t *Template) addExpression(source string) {
	code := javaScript(source)
	t.segments = append(t.segments, segment{
		text:      source,
		function:  "(__index) => __expression(__index, () => (" + code + "\n))",
		path:      plainPath(source),
		narrowed:  narrow(code),
		operation: plainOperation(source),
	})
}

// javaScript returns what to evaluate for the source of an expression.
func javaScript(source string) string {
	return rewrite(cmp.Or(strings.TrimRight(source, ";"+spaces), "undefined"))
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
	s = strings.TrimLeft(s, spaces)
	name := identifier(s)
	// "$" alone is n8n's only when it is called; {{ $.Values }} is Helm's.
	return among(variables, name) && (name != "$" || strings.HasPrefix(s, "$("))
}

// Part is a piece of an evaluated template.
type Part struct {
	Value     any
	Evaluated bool // it came from an expression, and is not the author's own text
	Untrusted bool // and that expression read untrusted data

	// unusual is set if the expression gave what JSON has not, such as a date. It is
	// how that reads among text.
	unusual  *string
	sketched bool
}

// Text returns the part as n8n writes it among text.
func (p Part) Text() string {
	if p.unusual != nil {
		return *p.unusual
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

// JSONValue is like Value, but writes objects, lists and dates among text as JSON.
func (ps Parts) JSONValue() any {
	return ps.join(func(p Part) string {
		if isContainer(p.Value) || p.unusual != nil {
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
