// Package expr evaluates n8n's expressions and the JavaScript of Code nodes.
//
// [Compile] splits a parameter's text into a [Template], and an [Evaluator] evaluates that for
// each item. [Code] runs the body of a Code node. Both run in QuickJS (package js), where the
// modules in the lib folder define n8n's variables and methods. Those get their data by calling
// back into Go, which answers from the step's [Scope]. [References] says, before anything runs,
// what a script may read.
package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// markerVariables are the names that mark braces as an expression in text that has no leading
// "=". The list must not grow, or what is text in users' workflows would turn into expressions.
var markerVariables = []string{
	"$binary", "$credentials", "$env", "$evaluateExpression", "$execution", "$executionId", "$getWorkflowStaticData", "$if", "$ifEmpty",
	"$input", "$item", "$itemIndex", "$items", "$jmesPath", "$jmespath", "$json", "$max", "$min", "$node", "$nodeId", "$nodeVersion",
	"$now", "$parameter", "$prevNode", "$runIndex", "$secrets", "$today", "$vars", "$workflow",
}

// Template is a parameter's text with the expressions in it.
type Template struct {
	segments []segment
}

// segment is a piece of a template: either literal text or one expression.
type segment struct {
	// text is the literal text, or the source of the expression.
	text string
	// function is the source of a function that evaluates the expression. It is empty for literal text.
	function string
	// path is set if the expression is only a path below $json.
	path value.Path
	// narrowed is set if the expression reads only a few fields of $json.
	narrowed *narrowed
	// variables lists what the expression reads of the short form's variables. variablePath is set if
	// the expression is only a path below one of them.
	variables    []Reference
	variablePath value.Path
	// concatenation is the same for all the segments that were split from one expression, and is
	// otherwise 0.
	concatenation int
}

func (s segment) isExpression() bool { return s.function != "" }

func (s segment) needsRuntime() bool {
	return s.isExpression() && s.path == nil && s.variablePath == nil
}

// Compile splits s at its expressions. It returns nil if s is plain text.
//
// As in n8n, text that starts with "=" is a template, and the first "}}" ends
// an expression. With bare set, other text is a template too if it has braces
// that open with an n8n variable; other braces in it, such as {{.Id}}, stay text.
func Compile(s string, bare bool) *Template {
	rest, marked := strings.CutPrefix(s, "=")
	if !marked && !bare {
		return nil
	}
	t := &Template{}
	for {
		open := indexOfExpression(rest, marked)
		if open < 0 {
			break
		}
		source, after, closed := strings.Cut(rest[open+len("{{"):], "}}")
		if !closed {
			break
		}
		t.addText(rest[:open])
		t.addExpression(strings.TrimSpace(source))
		rest = after
	}
	if !marked && t.segments == nil {
		return nil
	}
	t.addText(rest)
	return t
}

// indexOfExpression returns the offset of the first "{{" that opens an expression, or -1.
func indexOfExpression(s string, marked bool) int {
	for from := 0; ; {
		offset := strings.Index(s[from:], "{{")
		if offset < 0 {
			return -1
		}
		open := from + offset
		if marked || opensWithVariable(s[open+len("{{"):]) {
			return open
		}
		from = open + 1
	}
}

func (t *Template) addText(text string) {
	if text != "" {
		t.segments = append(t.segments, segment{text: text})
	}
}

func (t *Template) addExpression(source string) {
	code := javaScript(source)
	t.segments = append(t.segments, segment{
		text:     source,
		function: "(__index) => __expression(__index, () => (" + code + "\n))",
		path:     plainPath(source),
		narrowed: narrow(code),
	})
}

// javaScript returns what to evaluate for the source of an expression.
func javaScript(source string) string {
	return rewrite(cmp.Or(strings.TrimRight(source, ";"+spaces), "undefined"))
}

func opensWithVariable(s string) bool {
	s = strings.TrimLeft(s, spaces)
	// A lone "$" is n8n's only when it is called. In {{ $.Values }} it is Helm's.
	return strings.HasPrefix(s, "$(") || slices.Contains(markerVariables, leadingWord(s))
}
