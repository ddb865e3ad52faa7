// Package random makes awkward data for seeded property tests.
package random

import (
	"math/rand/v2"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Text returns a short text that is full of characters with a special meaning to a shell, to JSON or
// to a template. It has no NUL. A shell that ran any of it as a command would create the file "ran".
func Text(r *rand.Rand) string {
	pieces := []string{
		"a", "Z", "0", " ", "  ", "\t", "\n", "\r\n",
		"'", `"`, "`", `\`, `\\`, `\n`, `\u`,
		"$", "$$", "$HOME", "${x}", "$(touch ran)", "`touch ran`", "; touch ran", "&&", "|", ">ran", "<", "#",
		"*", "?", "[", "]", "{", "}", "{{", "}}", "(", ")", "~", "!", "=", "-", "--help", "%s", "END",
		"\x01", "\x1b[2J", "\x7f", "é", "日本", "🐑", "\u2028", "\uE000",
	}
	var b strings.Builder
	for range r.IntN(8) {
		b.WriteString(pieces[r.IntN(len(pieces))])
	}
	return b.String()
}

// Value returns a JSON value that nests at most depth deep.
func Value(r *rand.Rand, depth int) any {
	kinds := 5 // The first five kinds are plain values.
	if depth > 0 {
		kinds = 8 // Of the other three, one is a list and two are objects.
	}
	switch r.IntN(kinds) {
	case 0:
		return nil
	case 1:
		return r.IntN(2) == 0
	case 2:
		return value.Int(r.IntN(2000) - 1000)
	case 3:
		return value.Float(r.NormFloat64() * 1e3)
	case 4:
		return Text(r)
	case 5:
		list := make([]any, r.IntN(4))
		for i := range list {
			list[i] = Value(r, depth-1)
		}
		return list
	}
	o := &value.Object{}
	for range r.IntN(4) {
		keys := []string{"a", "b", "length", Text(r)}
		o.Set(keys[r.IntN(len(keys))], Value(r, depth-1))
	}
	return o
}
