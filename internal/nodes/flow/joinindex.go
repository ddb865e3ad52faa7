package flow

import (
	"iter"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// index finds the items that have a key, without looking at the rest.
type index struct {
	keys  [][]any
	fuzzy bool
	// buckets holds the positions in keys, grouped by [index.bucket].
	buckets map[string][]int
}

func newIndex(keys [][]any, fuzzy bool) *index {
	x := &index{keys: keys, fuzzy: fuzzy, buckets: map[string][]int{}}
	for i, key := range keys {
		bucket := x.bucket(key)
		x.buckets[bucket] = append(x.buckets[bucket], i)
	}
	return x
}

// bucket returns a text that is the same for any two keys that match. In a fuzzy index, keys that
// do not match can share it too.
func (x *index) bucket(key []any) string {
	if x.fuzzy {
		key = slices.Clone(key)
		for i := range key {
			key[i] = normalize(key[i])
		}
	}
	return value.Fingerprint(key)
}

// matches yields the positions of the keys that match key. A key with a missing field matches none.
func (x *index) matches(key []any) iter.Seq[int] {
	return func(yield func(int) bool) {
		if slices.Contains(key, any(value.Undefined{})) {
			return
		}
		for _, i := range x.buckets[x.bucket(key)] {
			if x.fuzzy && !slices.EqualFunc(key, x.keys[i], fuzzyEqual) {
				continue
			}
			if !yield(i) {
				return
			}
		}
	}
}

// normalize returns one value for all the values that can be fuzzily equal to each other.
func normalize(v any) any {
	if text, ok := v.(string); ok {
		v = parseLeniently(text)
	}
	if _, isBool := v.(bool); isBool {
		return value.Float(value.Numeric(v))
	}
	if isBlank(v) {
		return nil
	}
	return v
}

// parseLeniently returns the boolean or the JSON value that text spells, or else text itself.
func parseLeniently(text string) any {
	if lower := strings.ToLower(text); lower == "true" || lower == "false" {
		return lower == "true"
	}
	parsed, err := value.Parse(text)
	if err != nil {
		return text
	}
	return parsed
}

func isBlank(v any) bool {
	list, isList := v.([]any)
	return value.Missing(v) || v == "" || isList && len(list) == 0
}

// fuzzyEqual is n8n's fuzzy comparison.
func fuzzyEqual(a, b any) bool {
	if value.Fingerprint(a) == value.Fingerprint(b) {
		return true
	}
	if isBlank(a) && isBlank(b) {
		return true
	}
	return canBeWrittenAs(a, b) || canBeWrittenAs(b, a)
}

// canBeWrittenAs reports whether b is another way to write a, as "2" is for 2 and 1 is for true.
func canBeWrittenAs(a, b any) bool {
	text, isText := b.(string)
	switch a := a.(type) {
	case value.Number:
		return isText && text == value.Text(a)
	case bool:
		digit := value.Float(value.Numeric(a))
		return strings.EqualFold(text, value.Text(a)) || text == string(digit) || value.Identical(digit, b)
	case []any, *value.Object:
		parsed, err := value.Parse(text)
		return err == nil && value.Fingerprint(parsed) == value.Fingerprint(a)
	}
	return false
}
