package nightherd

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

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

// encode returns the JSON value of a Go value. Its errors begin with the name of the field.
func encode(field string, v any) (any, error) {
	encoded, err := json.Marshal(v)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	text := string(encoded)
	// Marshal replaces bad bytes without a word, so look for them wherever there is a replacement.
	if strings.Contains(text, `\ufffd`) || strings.ContainsRune(text, utf8.RuneError) {
		if path, found := find(reflect.ValueOf(v), 0, isBadText); found || !utf8.ValidString(text) {
			return nil, fmt.Errorf("%s%s: %w", field, path, errNotText)
		}
	}
	parsed, err := value.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return parsed, nil
}

var errNotText = errors.New("it is not valid UTF-8, and would not arrive unchanged")

func isBadText(v reflect.Value) bool {
	return v.Kind() == reflect.String && !utf8.ValidString(v.String())
}

func checkText(field, text string) error {
	if !utf8.ValidString(text) {
		return fmt.Errorf("%s: %w", field, errNotText)
	}
	return nil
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
	case isExpr && !utf8.ValidString(string(text)):
		err = errNotText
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
		if converted, err = encode(field, given); err != nil {
			return nil, err
		} else if _, found := find(v, depth, func(v reflect.Value) bool { return v.Type() == reflect.TypeFor[Expr]() }); found {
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
		if isBadText(key) {
			return nil, fmt.Errorf("%s[%q]: %w", field, key, errNotText)
		}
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

// find returns the path to a key or value that matches, among those that encoding v would visit.
func find(v reflect.Value, depth int, matches func(reflect.Value) bool) (path string, found bool) {
	if !v.IsValid() || depth > value.MaxDepth {
		return "", false
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return find(v.Elem(), depth+1, matches)
	case reflect.Struct:
		for field, part := range v.Fields() {
			if !field.IsExported() && !field.Anonymous || field.Tag.Get("json") == "-" {
				continue
			} else if path, found := find(part, depth+1, matches); found {
				return "." + field.Name + path, true
			}
		}
	case reflect.Map, reflect.Slice, reflect.Array:
		for key, part := range v.Seq2() {
			if path, found := find(part, depth+1, matches); found || matches(key) {
				return fmt.Sprintf("[%#v]%s", key, path), true
			}
		}
	}
	return "", matches(v)
}
