package expr

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// operation is a plain path and one operator, with another path or a literal on its right: the
// likes of $json.n + 1, $json.a === $json.b and $json.name || "none". A server starts a runtime
// for each execution that needs one, and that costs more than all the rest of a short execution.
type operation struct {
	left, right value.Path // right is nil for a literal
	operator    string
	literal     any
}

// plainOperation returns nil unless source is such an operation, with a space on each side of
// its operator.
func plainOperation(source string) *operation {
	left, rest, _ := strings.Cut(source, " ")
	operator, right, _ := strings.Cut(rest, " ")
	o := &operation{left: plainPath(left), right: plainPath(right), operator: operator}
	if o.left == nil || right == "" || !slices.Contains(strings.Fields("+ - * / % < <= > >= === !== || ??"), operator) {
		return nil
	} else if o.right != nil {
		return o
	}
	if text, quoted := strings.CutSuffix(right[1:], right[:1]); right[0] == '"' || right[0] == '\'' {
		if o.literal = text; !quoted || strings.ContainsAny(text, right[:1]+"\\\r\n") {
			return nil
		}
	} else if literal, err := value.ParseStrict(right); err == nil { // which leaves out 010, an octal number
		o.literal = literal
	}
	if _, ok := primitive(o.literal); !ok {
		return nil
	}
	return o
}

// primitive returns v as JavaScript has it, if it is a text, a finite number or a boolean.
func primitive(v any) (any, bool) {
	switch v := v.(type) {
	case value.Number:
		return v.Float(), !math.IsInf(v.Float(), 0)
	case string:
		return v, utf8.ValidString(v)
	case bool:
		return v, true
	}
	return nil, false
}

// evaluate leaves to JavaScript whatever is missing, and whatever would need a conversion.
func (o *operation) evaluate(json *value.Object) (_ any, ok bool) {
	left, _ := o.left.Get(json)
	right := o.literal
	if o.right != nil {
		right, _ = o.right.Get(json)
	}
	a, leftOK := primitive(left)
	b, rightOK := primitive(right)
	if !leftOK || !rightOK {
		return nil, false
	}
	switch result := operate(a, o.operator, b).(type) {
	case float64:
		if math.IsNaN(result) || math.IsInf(result, 0) {
			return nil, false
		}
		return value.Float(result), true
	default:
		return result, result != nil
	}
}

// operate returns nil for what it does not cover.
func operate(a any, operator string, b any) any {
	switch operator {
	case "===", "!==":
		return (a == b) == (operator == "===")
	case "||", "??":
		if operator == "||" && (a == false || a == "" || a == 0.0) {
			return b
		}
		return a
	}
	x, leftIsNumber := a.(float64)
	y, rightIsNumber := b.(float64)
	if !leftIsNumber || !rightIsNumber {
		return nil
	}
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "%":
		return math.Mod(x, y)
	case "<":
		return x < y
	case "<=":
		return x <= y
	case ">":
		return x > y
	}
	return x >= y
}
