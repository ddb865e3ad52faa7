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

// Order compares as JavaScript's < and > do: two texts as text, and anything else as numbers. ok
// is false if either is not a number, because then neither is less than the other.
func Order(a, b any) (order int, ok bool) {
	a, b = primitive(a), primitive(b)
	textA, aIsText := a.(string)
	textB, bIsText := b.(string)
	if aIsText && bIsText {
		return compareUTF16(textA, textB), true
	}
	x, y := Numeric(a), Numeric(b)
	return cmp.Compare(x, y), !math.IsNaN(x) && !math.IsNaN(y)
}

// primitive turns a list or an object into text, as JavaScript does before it compares one.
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
		if strings.TrimSpace(v) == "" {
			return 0
		}
		if n, ok := ParseNumber(v); ok {
			return n.Float()
		}
	}
	return math.NaN()
}

// compareUTF16 orders texts by their UTF-16 code units, as JavaScript does. Go's order, by bytes, differs for emoji.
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

// Fingerprint returns a text that is the same for two values if and only if they have the same
// content. The order of an object's keys does not count.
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
			b = appendFingerprint(b, e)
			b = append(b, ',')
		}
		return append(b, ']')
	case *Object:
		members := v.Clone().members
		slices.SortFunc(members, func(x, y member) int { return strings.Compare(x.key, y.key) })
		b = append(b, '{')
		for _, m := range members {
			b = strconv.AppendQuote(b, m.key)
			b = appendFingerprint(b, m.value)
			b = append(b, ',')
		}
		return append(b, '}')
	}
	return appendJSON(b, v)
}
