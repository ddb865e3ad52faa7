// Package value holds the data that flows between nodes: JSON that keeps its
// key order and its digits, and the items that carry it.
//
// A JSON value is one of nil, bool, [Number], string, []any and *[Object].
// Values are shared freely between items and steps, so nothing may change one
// after handing it on; copy it first.
package value

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Undefined is what an expression gives when it has no value. It never appears
// inside an item.
type Undefined struct{}

// Missing reports whether v is null or undefined.
func Missing(v any) bool { return v == nil || v == Undefined{} }

// Number is a JSON number as it was written, so that a 64-bit id or the
// version 1.10 passes through a workflow unchanged.
type Number string

// Int returns n as a Number.
func Int[T ~int | ~int64](n T) Number { return Number(strconv.FormatInt(int64(n), 10)) }

// Float returns f, which must be finite, written as JavaScript writes it.
func Float(f float64) Number {
	if f == 0 {
		return "0"
	}
	return Number(jsontext.AppendFloat(nil, f, 64))
}

// ParseNumber reads a decimal number that may have spaces around it.
func ParseNumber(s string) (Number, bool) {
	s = strings.TrimSpace(s)
	f, err := strconv.ParseFloat(s, 64)
	if err != nil || math.IsInf(f, 0) || math.IsNaN(f) || strings.ContainsAny(s, "_xX") {
		return "", false
	}
	// An integer keeps all its digits, provided that JSON allows it as written, which it does not for 007.
	if n := Number(s); n.isInteger() && jsontext.Value(s).IsValid() {
		return n, true
	}
	return Float(f), true
}

// Float returns the nearest float64.
func (n Number) Float() float64 {
	f, _ := strconv.ParseFloat(string(n), 64) // A number out of range gives ±Inf, as in JavaScript.
	return f
}

func (n Number) isInteger() bool { return !strings.ContainsAny(string(n), ".eE") && n != "-0" }

// Text converts v as JavaScript's String does, except that null and undefined
// vanish, as they do in the text around an n8n expression.
func Text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case bool:
		return strconv.FormatBool(v)
	case Number:
		if v.isInteger() || math.IsInf(v.Float(), 0) {
			return string(v)
		}
		return string(Float(v.Float()))
	case []any:
		parts := make([]string, len(v))
		for i, e := range v {
			parts[i] = Text(e)
		}
		return strings.Join(parts, ",")
	case *Object:
		return "[object Object]"
	}
	return ""
}

// Describe names v for an error message: its type and, if short, its content.
func Describe(v any) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case string:
		// Quoting part of a long text could cut a secret in two, and half a
		// secret is not recognised by redaction.
		if len(v) > 60 {
			return "a long text"
		}
		return "the text " + strconv.Quote(v)
	case bool:
		return strconv.FormatBool(v)
	case Number:
		return "the number " + string(v)
	case []any:
		return "a list"
	case *Object:
		return "an object"
	}
	return "no value"
}

// MapStrings returns v with f applied to every string, key and number in it.
// The parts that f leaves alone are shared with v, not copied.
func MapStrings(v any, f func(string) string) any {
	mapped, _ := mapStrings(v, f)
	return mapped
}

func mapStrings(v any, f func(string) string) (mapped any, changed bool) {
	switch t := v.(type) {
	case string:
		if s := f(t); s != t {
			return s, true
		}
	case Number:
		if s := f(string(t)); s != string(t) {
			return s, true
		}
	case []any:
		if list := mapList(t, f); list != nil {
			return list, true
		}
	case *Object:
		if o := mapObject(t, f); o != nil {
			return o, true
		}
	}
	return v, false
}

// mapList returns a changed copy of list, or nil if f changes nothing in it.
func mapList(list []any, f func(string) string) []any {
	var mapped []any
	for i, element := range list {
		element, changed := mapStrings(element, f)
		if !changed {
			continue
		}
		if mapped == nil {
			mapped = slices.Clone(list)
		}
		mapped[i] = element
	}
	return mapped
}

// mapObject returns a changed copy of o, or nil if f changes nothing in it.
func mapObject(o *Object, f func(string) string) *Object {
	var mapped *Object
	for i, m := range o.members {
		key := f(m.key)
		v, changed := mapStrings(m.value, f)
		if mapped == nil && (changed || key != m.key) {
			// This is the first change, so copy the members before it.
			mapped = &Object{}
			for _, kept := range o.members[:i] {
				mapped.Set(kept.key, kept.value)
			}
		}
		if mapped != nil {
			mapped.Set(key, v)
		}
	}
	return mapped
}

// Strings returns list as a JSON array.
func Strings(list []string) []any {
	out := make([]any, len(list))
	for i, s := range list {
		out[i] = s
	}
	return out
}
