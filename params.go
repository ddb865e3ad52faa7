package nightherd

import (
	"encoding/json"
	"errors"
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

// encode returns the JSON value of a Go value.
func encode(v any) (any, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return value.Parse(string(text))
}

// decode is the reverse of encode.
func decode(from, into any) error { return json.Unmarshal([]byte(value.JSON(from)), into) }

// convertParams returns parameters as JSON, with the fields among them that are expressions.
func convertParams(field string, params Params) (_ *value.Object, expressions []string, _ error) {
	c := converter{seen: map[string]bool{}}
	o, err := c.members(field, reflect.ValueOf(params), 0)
	return o, c.expressions, err
}

func convertSettings(field string, settings Params) (*value.Object, error) {
	o, expressions, err := convertParams(field, settings)
	if err == nil && expressions != nil {
		err = fmt.Errorf("%s: a setting cannot be an expression", expressions[0])
	}
	return o, err
}

type converter struct {
	expressions []string
	// seen says of each field whether it is an expression.
	seen map[string]bool
}

func (c *converter) convert(field string, given any, depth int) (converted any, err error) {
	if depth > value.MaxDepth {
		return nil, value.ErrTooDeep
	}
	text, isExpr := given.(Expr)
	// A key such as "a.b" can give two values one name, and the name is what marks an expression.
	if was, twice := c.seen[field]; twice && was != isExpr {
		return nil, fmt.Errorf("%s: both an expression and data go by this name", field)
	}
	c.seen[field] = isExpr
	_, encodesItself := given.(json.Marshaler)
	switch v := reflect.ValueOf(given); {
	case isExpr && !strings.Contains(string(text), "{{"):
		err = errors.New("an expression stands between {{ and }}")
	case isExpr:
		c.expressions = append(c.expressions, field)
		return "=" + strings.TrimPrefix(string(text), "="), nil
	case v.IsValid() && v.Type() == reflect.TypeFor[time.Duration]():
		err = errors.New("a time.Duration has no unit here; give a number, such as that of its Seconds method")
	case !encodesItself && v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String && !v.IsNil():
		return c.members(field, v, depth)
	case !encodesItself && v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8 && !v.IsNil():
		return c.elements(field, v, depth)
	default:
		// Encoding comes first, since it finds cycles.
		if converted, err = encode(given); err == nil && holdsExpr(v, depth) {
			err = errors.New("an Expr can be inside maps and slices, but not inside a struct, an array or a pointer")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return converted, nil
}

func (c *converter) members(field string, m reflect.Value, depth int) (*value.Object, error) {
	o, keys := &value.Object{}, m.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	for _, key := range keys {
		v, err := c.convert(field+"."+key.String(), m.MapIndex(key).Interface(), depth+1)
		if err != nil {
			return nil, err
		}
		o.Set(key.String(), v)
	}
	return o, nil
}

func (c *converter) elements(field string, slice reflect.Value, depth int) (list []any, err error) {
	list = make([]any, slice.Len())
	for i := 0; i < len(list) && err == nil; i++ {
		list[i], err = c.convert(fmt.Sprintf("%s[%d]", field, i), slice.Index(i).Interface(), depth+1)
	}
	return list, err
}

// holdsExpr reports whether encoding v would turn an [Expr] into text.
func holdsExpr(v reflect.Value, depth int) bool {
	if !v.IsValid() || depth > value.MaxDepth {
		return false
	}
	var parts []reflect.Value
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		parts = append(parts, v.Elem())
	case reflect.Struct:
		for field, part := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				parts = append(parts, part)
			}
		}
	case reflect.Map, reflect.Slice, reflect.Array:
		for _, part := range v.Seq2() {
			if holdsExpr(part, depth+1) {
				return true
			}
		}
	}
	return v.Type() == reflect.TypeFor[Expr]() || slices.ContainsFunc(parts, func(part reflect.Value) bool { return holdsExpr(part, depth+1) })
}
