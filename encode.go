package nightherd

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/value"
)

var errNotUTF8 = errors.New("it is not valid UTF-8, and would not arrive unchanged")

// encode returns the JSON value of a Go value. Its errors begin with the name of the field.
func encode(field string, v any) (any, error) {
	encoded, err := json.Marshal(v)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	text := string(encoded)
	// Marshal silently replaces invalid bytes, so look for some if its output has a replacement character.
	if strings.Contains(text, `\ufffd`) || strings.ContainsRune(text, utf8.RuneError) {
		path, found := findPath(reflect.ValueOf(v), 0, isInvalidString)
		if found || !utf8.ValidString(text) {
			return nil, fmt.Errorf("%s%s: %w", field, path, errNotUTF8)
		}
	}
	parsed, err := value.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return parsed, nil
}

// decode is the reverse of encode.
func decode(from, into any) error {
	return json.Unmarshal([]byte(value.JSON(from)), into)
}

// checkText refuses a string that JSON cannot hold.
func checkText(field, text string) error {
	if !utf8.ValidString(text) {
		return fmt.Errorf("%s: %w", field, errNotUTF8)
	}
	return nil
}

func isInvalidString(v reflect.Value) bool {
	return v.Kind() == reflect.String && !utf8.ValidString(v.String())
}

// findPath returns the path to a key or a value that matches, among those that encoding v would visit.
func findPath(v reflect.Value, depth int, matches func(reflect.Value) bool) (path string, found bool) {
	if !v.IsValid() || depth > value.MaxDepth {
		return "", false
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return findPath(v.Elem(), depth+1, matches)
	case reflect.Struct:
		for field, part := range v.Fields() {
			if !isEncoded(field) {
				continue
			}
			if path, found := findPath(part, depth+1, matches); found {
				return "." + field.Name + path, true
			}
		}
	case reflect.Map, reflect.Slice, reflect.Array:
		for key, part := range v.Seq2() {
			if path, found := findPath(part, depth+1, matches); found || matches(key) {
				return fmt.Sprintf("[%#v]%s", key, path), true
			}
		}
	}
	return "", matches(v)
}

// isEncoded reports whether encoding/json visits a struct's field.
func isEncoded(field reflect.StructField) bool {
	return (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-"
}
