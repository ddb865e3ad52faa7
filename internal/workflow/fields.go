package workflow

import (
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// fields reads the members of one object in a document. It reports what is wrong with them, and
// remembers which were asked for, so that it can report the others as unknown.
type fields struct {
	object *value.Object
	// node is the name of the node that the object belongs to, if any.
	node string
	// prefix is the object's path with a final dot, as in "settings.budget.", for messages.
	prefix   string
	problems *Problems
	known    []string
	// fromN8n says that the object is held to n8n's rules. See [Node.FromN8n].
	fromN8n bool
}

// child returns a reader for the object in a member.
func (f *fields) child(key string) *fields {
	return &fields{object: f.nested(key), node: f.node, prefix: f.prefix + key + ".", problems: f.problems, fromN8n: f.fromN8n}
}

// read converts the member key. It gives fallback if the member is absent, null
// or wrong.
func read[T any](f *fields, key string, convert func(any) (T, error), fallback T) T {
	f.known = append(f.known, key)
	raw := f.object.Get(key)
	if raw == nil {
		return fallback
	}
	v, err := convert(raw)
	if err != nil {
		f.errorf(key, "%v", err)
		return fallback
	}
	return v
}

func (f *fields) text(key string) string          { return read(f, key, value.AsText, "") }
func (f *fields) flag(key string) bool            { return read(f, key, value.AsBool, false) }
func (f *fields) list(key string) []any           { return read(f, key, value.AsList, nil) }
func (f *fields) nested(key string) *value.Object { return read(f, key, value.AsObject, nil) }

func (f *fields) number(key string, fallback value.Number) float64 {
	return read(f, key, value.AsNumber, fallback).Float()
}

// choice reads one of the given words; the first is the default.
func (f *fields) choice(key string, choices ...string) string {
	word := read(f, key, value.AsText, choices[0])
	if !slices.Contains(choices, word) {
		f.reportIgnorable(key, "unknown value %q%s", word, suggest.Hint(word, choices))
		return choices[0]
	}
	return word
}

// ignore accepts members that only matter to n8n's editor or database.
func (f *fields) ignore(keys ...string) { f.known = append(f.known, keys...) }

func (f *fields) errorf(key, format string, args ...any) {
	f.problems.Errorf(f.node, f.prefix+key, format, args...)
}

// reportIgnorable reports a mistake that n8n passes over. It is an error except under n8n's rules.
func (f *fields) reportIgnorable(key, format string, args ...any) {
	if f.fromN8n {
		f.problems.WarnIgnored(f.node, f.prefix+key, fmt.Sprintf(format, args...))
		return
	}
	f.errorf(key, format, args...)
}

// unknown lists the members that nothing has asked for.
func (f *fields) unknown() []string {
	var keys []string
	for key := range f.object.All() {
		if !slices.Contains(f.known, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (f *fields) refuseUnknown() {
	for _, key := range f.unknown() {
		f.reportIgnorable(key, "unknown field%s", suggest.Hint(key, f.known))
	}
}

// refuseTypos is for objects to which every n8n release adds fields of its own. An unknown field
// there gets only a warning, unless it is close to a meaningful one that is absent. That is refused,
// because "conections" would silently run the nodes in the order that they are listed.
func (f *fields) refuseTypos(meaningful ...string) {
	for _, key := range f.unknown() {
		if best, ok := suggest.Closest(key, meaningful); ok && !f.object.Has(best) {
			f.errorf(key, "unknown field; did you mean %q?", best)
		} else {
			f.problems.Warnf(f.node, f.prefix+key, "unknown field; it has no effect")
		}
	}
}
