package value

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Truthy converts as JavaScript's Boolean does.
func Truthy(v any) bool {
	if n, ok := v.(Number); ok {
		return n.Float() != 0
	}
	return !Missing(v) && v != false && v != ""
}

// Identical is JavaScript's ===, under which no two lists or objects are equal.
func Identical(a, b any) bool {
	switch a := a.(type) {
	case Number:
		b, ok := b.(Number)
		return ok && Text(a) == Text(b)
	case []any, *Object:
		return false
	}
	return a == b
}

// Order compares as JavaScript's < and > do: two texts as text, and anything else
// as numbers. It reports false if either is no number, and so neither is less.
func Order(a, b any) (order int, ok bool) {
	a, b = primitive(a), primitive(b)
	if a, isText := a.(string); isText {
		if b, isText := b.(string); isText {
			return compareUTF16(a, b), true
		}
	}
	x, y := Numeric(a), Numeric(b)
	return cmp.Compare(x, y), !math.IsNaN(x) && !math.IsNaN(y)
}

func primitive(v any) any {
	switch v.(type) {
	case []any, *Object:
		return Text(v)
	}
	return v
}

// Numeric converts as JavaScript's Number does, for decimal text.
func Numeric(v any) float64 {
	switch v := primitive(v).(type) {
	case nil:
		return 0
	case bool:
		if v {
			return 1
		}
		return 0
	case Number:
		return v.Float()
	case string:
		if n, ok := ParseNumber(v); ok || strings.TrimSpace(v) == "" {
			return n.Float()
		}
	}
	return math.NaN()
}

func compareUTF16(a, b string) int {
	for a != "" && b != "" {
		x, i := utf8.DecodeRuneInString(a)
		y, j := utf8.DecodeRuneInString(b)
		if x != y {
			return slices.Compare(utf16.AppendRune(nil, x), utf16.AppendRune(nil, y))
		}
		a, b = a[i:], b[j:]
	}
	return cmp.Compare(len(a), len(b))
}

// Fingerprint returns a text that two values share just if they have the same
// content, in whatever order their keys are.
func Fingerprint(v any) string { return string(appendFingerprint(nil, v)) }

func appendFingerprint(b []byte, v any) []byte {
	switch v := v.(type) {
	case Undefined:
		return append(b, '?')
	case Number:
		return append(b, Text(v)...)
	case string:
		return strconv.AppendQuote(b, v)
	case []any:
		b = append(b, '[')
		for _, e := range v {
			b = append(appendFingerprint(b, e), ',')
		}
		return append(b, ']')
	case *Object:
		members := v.Clone().members
		slices.SortFunc(members, func(x, y member) int { return strings.Compare(x.key, y.key) })
		b = append(b, '{')
		for _, m := range members {
			b = append(appendFingerprint(strconv.AppendQuote(b, m.key), m.value), ',')
		}
		return append(b, '}')
	}
	return appendJSON(b, v)
}
