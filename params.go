package nightherd

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Params are a node's parameters, under the names that a workflow file has for them. A value is
// an [Expr], a map or slice of values, or anything else that encoding/json can encode.
type Params map[string]any

// An Expr is text with n8n's expressions in it, which are evaluated for each item:
//
//	nightherd.Expr("Make the tests pass. They printed: {{ $json.stdout }}")
//
// It is code, so do not build one from data. Put the data in the input, and name it.
type Expr string

// convertParams returns parameters as JSON, and the paths of those that are expressions. Paths and
// errors begin with the given field.
func convertParams(field string, params Params) (_ *value.Object, expressions []string, _ error) {
	c := converter{isExpression: map[string]bool{}}
	converted, err := c.convertMap(field, reflect.ValueOf(params), 0)
	return converted, c.expressions, err
}

// convertSettings is [convertParams] for values that cannot be expressions.
func convertSettings(field string, settings Params) (*value.Object, error) {
	converted, expressions, err := convertParams(field, settings)
	if err != nil {
		return nil, err
	}
	if len(expressions) > 0 {
		return nil, fmt.Errorf("%s: a setting cannot be an expression", expressions[0])
	}
	return converted, nil
}

// converter turns Go values into JSON values, and notes where each [Expr] was.
type converter struct {
	// expressions has the paths of the expressions, in order.
	expressions []string
	// isExpression has an entry for every path that has been visited.
	isExpression map[string]bool
}

func (c *converter) convert(path string, given any, depth int) (any, error) {
	if depth > value.MaxDepth {
		return nil, value.ErrTooDeep
	}
	expression, isExpression := given.(Expr)
	// A key such as "a.b" can give two values the same path, and the path is what marks an expression.
	if wasExpression, visited := c.isExpression[path]; visited && wasExpression != isExpression {
		return nil, fmt.Errorf("%s: both an expression and data go by this name", path)
	}
	c.isExpression[path] = isExpression
	if isExpression {
		return c.convertExpression(path, string(expression))
	}
	if _, isDuration := given.(time.Duration); isDuration {
		return nil, fmt.Errorf("%s: a time.Duration has no unit here; give a number, such as that of its Seconds method", path)
	}
	if _, encodesItself := given.(json.Marshaler); encodesItself {
		return convertData(path, given, depth)
	}
	v := reflect.ValueOf(given)
	switch {
	case encodesAsObject(v):
		return c.convertMap(path, v, depth)
	case encodesAsArray(v):
		return c.convertSlice(path, v, depth)
	default:
		return convertData(path, given, depth)
	}
}

// encodesAsObject reports whether v is a map with strings for keys. A nil map is encoded as null.
func encodesAsObject(v reflect.Value) bool {
	return v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String && !v.IsNil()
}

// encodesAsArray reports whether v is a slice. Bytes are encoded as a string, and a nil slice as null.
func encodesAsArray(v reflect.Value) bool {
	return v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8 && !v.IsNil()
}

// convertExpression returns an expression as n8n writes it, with "=" in front.
func (c *converter) convertExpression(path, text string) (any, error) {
	if !strings.Contains(text, "{{") {
		return nil, fmt.Errorf("%s: an expression stands between {{ and }}", path)
	}
	if err := checkText(path, text); err != nil {
		return nil, err
	}
	c.expressions = append(c.expressions, path)
	return "=" + strings.TrimPrefix(text, "="), nil
}

// convertData leaves a value to encoding/json. That would turn an [Expr] inside it into plain text,
// so one is refused.
func convertData(path string, given any, depth int) (any, error) {
	// Encoding comes first, because it finds cycles.
	converted, err := encode(path, given)
	if err != nil {
		return nil, err
	}
	isExpr := func(v reflect.Value) bool { return v.Type() == reflect.TypeFor[Expr]() }
	if _, found := findPath(reflect.ValueOf(given), depth, isExpr); found {
		return nil, fmt.Errorf("%s: an Expr can be inside maps and slices, but not inside a struct, an array or a pointer", path)
	}
	return converted, nil
}

func (c *converter) convertMap(path string, m reflect.Value, depth int) (*value.Object, error) {
	keys := m.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	object := &value.Object{}
	for _, key := range keys {
		if isInvalidString(key) {
			return nil, fmt.Errorf("%s[%q]: %w", path, key, errNotUTF8)
		}
		member, err := c.convert(path+"."+key.String(), m.MapIndex(key).Interface(), depth+1)
		if err != nil {
			return nil, err
		}
		object.Set(key.String(), member)
	}
	return object, nil
}

func (c *converter) convertSlice(path string, slice reflect.Value, depth int) ([]any, error) {
	list := make([]any, slice.Len())
	for i := range list {
		element, err := c.convert(fmt.Sprintf("%s[%d]", path, i), slice.Index(i).Interface(), depth+1)
		if err != nil {
			return nil, err
		}
		list[i] = element
	}
	return list, nil
}
