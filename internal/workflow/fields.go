package workflow

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// fields reads the members of one object of a document, reporting what is wrong
// with them and remembering which were asked for.
type fields struct {
	object       *value.Object
	node, prefix string
	problems     *Problems
	known        []string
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
		f.errorf(key, "unknown value %q%s", word, suggest.Hint(word, choices))
	}
	return word
}

// ignore accepts members that only matter to n8n's editor or database.
func (f *fields) ignore(keys ...string) { f.known = append(f.known, keys...) }

func (f *fields) errorf(key, format string, args ...any) {
	f.problems.Errorf(f.node, f.prefix+key, format, args...)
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
		f.errorf(key, "unknown field%s", suggest.Hint(key, f.known))
	}
}

// refuseTypos is for objects to which every n8n release adds bookkeeping of its
// own. A stranger there is only worth a warning, but a near miss is refused:
// "conections" would silently run the nodes in listed order.
func (f *fields) refuseTypos(meaningful ...string) {
	for _, key := range f.unknown() {
		if best, ok := suggest.Closest(key, meaningful); ok {
			f.errorf(key, "unknown field; did you mean %q?", best)
		} else {
			f.problems.Warnf(f.node, f.prefix+key, "unknown field; it has no effect")
		}
	}
}
