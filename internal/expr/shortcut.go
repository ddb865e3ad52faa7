package expr

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Handing a whole item to JavaScript costs more than most expressions do. This file has two
// ways to avoid it, and a test checks that both give what JavaScript gives.

// plainPath returns the path of an expression such as $json.a?.b["c d"][0], which needs no
// JavaScript. It returns nil for any other expression.
func plainPath(source string) value.Path { return plainPathFrom("$json", source) }

// plainPathFrom is [plainPath] for the given variable.
func plainPathFrom(variable, source string) value.Path {
	if !strings.HasPrefix(source, variable) {
		return nil
	}
	c := cursor{tokenize(source)}
	if !c.accept(variable) {
		return nil
	}
	path := value.Path{}
	for c.peek().text != "" {
		key, ok := c.property()
		if !ok {
			return nil
		}
		path = append(path, key)
	}
	return path
}

// maxFields is the most fields that are worth passing one by one.
const maxFields = 8

// narrowed is an expression that reads only a few fields of $json, so that only those need
// to be handed to JavaScript.
type narrowed struct {
	fields []string
	// function is the source of a function that takes the item's index and then the fields' values.
	function string
}

// narrow returns nil if code uses $json in any other way than $json.name.
func narrow(code string) *narrowed {
	fields := fieldsRead(code)
	if len(fields) == 0 {
		return nil
	}
	var parameters, members strings.Builder
	for i, name := range fields {
		fmt.Fprintf(&parameters, ", __%d", i)
		fmt.Fprintf(&members, "%s: __%d, ", name, i)
	}
	// The inner function is made once, and not for each item.
	const format = "((__evaluate) => (__index%s) => __expression(__index, __evaluate, {%s}))(($json) => (%s\n))"
	return &narrowed{fields: fields, function: fmt.Sprintf(format, &parameters, &members, code)}
}

// fieldsRead returns the names that code reads as $json.name. It returns nil if there are too
// many, or if $json appears anywhere else, even in a string.
func fieldsRead(code string) []string {
	var fields []string
	unexplained := strings.Count(code, "$json")
	for c := (cursor{tokenize(code)}); !c.atLast(); {
		if c.peek().isEscapedName() {
			return nil
		}
		if c.next().text != "$json" || c.next().text != "." {
			continue
		}
		name := c.next()
		if !name.isPlainName() || name.text == "__proto__" {
			return nil
		}
		unexplained--
		if !slices.Contains(fields, name.text) {
			fields = append(fields, name.text)
		}
		if len(fields) > maxFields {
			return nil
		}
	}
	if unexplained > 0 {
		return nil
	}
	return fields
}

// arguments returns what to call the function with. It returns nil if a field is anything
// but a string, a finite number or a boolean.
func (n *narrowed) arguments(index int, json *value.Object) []any {
	args := append(make([]any, 0, 1+len(n.fields)), index)
	for _, name := range n.fields {
		v, ok := primitive(json.Get(name))
		if !ok {
			return nil
		}
		args = append(args, v)
	}
	return args
}

// primitive returns v in the form that JavaScript takes, if it is a string, a finite number or a boolean.
func primitive(v any) (any, bool) {
	switch v := v.(type) {
	case value.Number:
		// QuickJS computes faster with integers, but has none for -0.
		if n, err := strconv.Atoi(string(v)); err == nil && v != "-0" {
			return n, true
		}
		f := v.Float()
		return f, !math.IsInf(f, 0)
	case string:
		return v, utf8.ValidString(v)
	case bool:
		return v, true
	}
	return nil, false
}
