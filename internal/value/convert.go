package value

import (
	"fmt"
	"strings"
)

// These conversions accept what people mean by a setting: 30 or "30", true or
// "true". Their errors read well after the name of a field.

// AsText accepts text, and a number or boolean as it was written.
func AsText(v any) (string, error) {
	switch t := v.(type) {
	case Number:
		return string(t), nil
	case string, bool:
		return Text(v), nil
	}
	return "", expected("text", v)
}

// AsNumber accepts a number, in quotes or not.
func AsNumber(v any) (Number, error) {
	switch t := v.(type) {
	case Number:
		return t, nil
	case string:
		if n, ok := ParseNumber(t); ok {
			return n, nil
		}
	}
	return "", expected("a number", v)
}

// AsBool accepts true and false, in quotes or not.
func AsBool(v any) (bool, error) {
	switch t := v.(type) {
	case bool:
		return t, nil
	case string:
		if word := strings.ToLower(strings.TrimSpace(t)); word == "true" || word == "false" {
			return word == "true", nil
		}
	}
	return false, expected("true or false", v)
}

// AsList accepts a list, or JSON text that holds one.
func AsList(v any) ([]any, error) { return asContainer[[]any](v, "a list", "[") }

// AsObject accepts an object, or JSON text that holds one.
func AsObject(v any) (*Object, error) { return asContainer[*Object](v, "an object", "{") }

// asContainer returns v as a T. If v is text that starts with the opening bracket, it parses that first.
func asContainer[T any](v any, name, opening string) (T, error) {
	var none T
	if text, ok := v.(string); ok && strings.HasPrefix(strings.TrimSpace(text), opening) {
		parsed, err := Parse(text)
		if err != nil {
			return none, fmt.Errorf("invalid JSON: %w", err)
		}
		v = parsed
	}
	container, ok := v.(T)
	if !ok {
		return none, expected(name, v)
	}
	return container, nil
}

func expected(what string, got any) error {
	return fmt.Errorf("expected %s, got %s", what, Describe(got))
}
