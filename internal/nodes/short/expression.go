package short

import (
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// braces returns the text that is one expression.
func braces(source string) string { return "{{ " + source + " }}" }

// withoutBraces returns the source of a text that is one expression, also in the style of GitHub
// Actions. Any other text is taken for the source itself.
func withoutBraces(text string) string {
	text = strings.TrimSpace(text)
	if pieces := expr.Split(strings.TrimPrefix(text, "$")); len(pieces) == 1 && pieces[0].IsExpression {
		return pieces[0].Text
	}
	return expr.EscapeLineBreaks(text)
}

func hasExpression(text string) bool {
	return slices.ContainsFunc(expr.Split(text), func(p expr.Piece) bool { return p.IsExpression })
}

// javaScript returns an operand that gives what a parameter's value would.
func javaScript(v any) string {
	if list, isList := v.([]any); isList {
		return "[" + strings.Join(value.Each(list, javaScript), ", ") + "]"
	}
	text, isText := v.(string)
	if !isText || !hasExpression(text) {
		return value.JSON(v)
	}
	var operands []string
	for _, piece := range expr.Split(text) {
		if piece.IsExpression {
			operands = append(operands, "("+piece.Text+")")
		} else {
			operands = append(operands, value.JSON(piece.Text))
		}
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return "[" + strings.Join(operands, ", ") + "].join('')"
}

// eachText calls f for every text in a value.
func eachText(v any, f func(string)) {
	value.MapStrings(v, func(text string) string {
		f(text)
		return text
	})
}

// pathsIn returns the names that the expressions in a value read.
func pathsIn(v any) (paths []value.Path) {
	eachText(v, func(text string) {
		for _, piece := range expr.Split(text) {
			if piece.IsExpression {
				found, _ := expr.Names(piece.Text)
				paths = append(paths, found...)
			}
		}
	})
	return paths
}

// paths returns the names that a step's own keys read.
func (s *step) paths() (paths []value.Path) {
	for key, v := range s.fields.All() {
		text, isText := v.(string)
		switch {
		case slices.Contains([]string{"steps", "else", "on_failure", parallelAction}, key):
		case isText && slices.Contains([]string{"if", "until", eachAction, "items", "script"}, key):
			found, _ := expr.Names(withoutBraces(text))
			paths = append(paths, found...)
		default:
			paths = append(paths, pathsIn(v)...)
		}
	}
	return paths
}

// reads reports whether a step's own keys read one of the variables.
func (s *step) reads(variables ...string) bool {
	return slices.ContainsFunc(s.paths(), func(path value.Path) bool { return slices.Contains(variables, path[0]) })
}
