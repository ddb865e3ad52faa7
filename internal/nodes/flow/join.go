package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// side is one input of a merge by fields.
type side struct {
	items   []value.Item
	names   []string
	keys    [][]any // the values of those fields, for each item
	matched []bool
}

func (s *side) read(dots bool) {
	s.keys, s.matched = make([][]any, len(s.items)), make([]bool, len(s.items))
	for _, name := range s.names {
		field := value.Reader(name, dots)
		for i, item := range s.items {
			s.keys[i] = append(s.keys[i], field(item.JSON))
		}
	}
}

// lacks returns a field that no item has, or "".
func (s *side) lacks() string {
	for f, name := range s.names {
		if !slices.ContainsFunc(s.keys, func(key []any) bool { return key[f] != value.Undefined{} }) {
			return name
		}
	}
	return ""
}

func (s *side) those(matched bool) (items []value.Item) {
	for i, item := range s.items {
		if s.matched[i] == matched {
			items = append(items, item)
		}
	}
	return items
}

func matchFields(version float64, args node.Args) (a, b []string, err error) {
	if version >= 3 && !args.Bool("advanced") {
		if a = args.Names("fieldsToMatchString"); a == nil {
			err = errors.New("parameters.fieldsToMatchString: name at least one field to match on")
		}
		return a, a, err
	}
	for _, pair := range args.Nested("mergeByFields").Objects("values") {
		a, b = append(a, pair.String("field1")), append(b, pair.String("field2"))
	}
	if a == nil || slices.Contains(a, "") || slices.Contains(b, "") {
		err = errors.New("parameters.mergeByFields.values: give at least one pair, each with field1 and field2")
	}
	return a, b, err
}

func mergeByFields(ctx context.Context, version float64, args node.Args, c clash, input1, input2 []value.Item) (_ node.Outputs, err error) {
	a, b, options := &side{items: input1}, &side{items: input2}, args.Nested("options")
	if a.names, b.names, err = matchFields(version, args); err != nil {
		return nil, err
	}
	for i, s := range []*side{a, b} {
		if s.read(!options.Bool("disableDotNotation")); version == 2 && s.lacks() != "" {
			return nil, fmt.Errorf("no item of input %d has the field %q", i+1, s.lacks())
		}
	}
	mode, from := args.String("joinMode"), args.String("outputDataFrom")
	if mode != "keepMatches" && mode != "keepNonMatches" {
		from = "both"
	}
	if len(input1) == 0 || len(input2) == 0 {
		return mergeWithNothing(version, mode, from, input1, input2), nil
	}

	if c.resolve == "" && mode == "enrichInput2" {
		c.resolve = "preferInput1"
	}
	joins := from == "both" && mode != "keepNonMatches"
	left, right := c.suffixed(input1, 1), c.suffixed(input2, 2)
	var joined []value.Item
	index := newIndex(b.keys, options.Bool("fuzzyCompare"))
	for i, key := range a.keys {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		for j := range index.matches(key) {
			a.matched[i], b.matched[j] = true, true
			switch {
			case len(joined) == maxPairs:
				return nil, errTooManyPairs
			case joins && c.resolve == "preferInput1":
				joined = append(joined, c.join(right[j], left[i]))
			case joins:
				joined = append(joined, c.join(left[i], right[j]))
			}
			if from == "input1" || joins && options.String("multipleMatches") == "first" {
				break
			}
		}
	}

	switch {
	case from == "input1":
		return node.Outputs{a.those(mode == "keepMatches")}, nil
	case from == "input2":
		return node.Outputs{b.those(mode == "keepMatches")}, nil
	case mode == "keepNonMatches":
		return node.Outputs{append(labelled(a.those(false), "input1"), labelled(b.those(false), "input2")...)}, nil
	}
	if mode == "enrichInput1" || mode == "keepEverything" {
		joined = append(joined, c.suffixed(a.those(false), 1)...)
	}
	if mode == "enrichInput2" || mode == "keepEverything" {
		joined = append(joined, c.suffixed(b.those(false), 2)...)
	}
	return node.Outputs{joined}, nil
}

// mergeWithNothing is n8n's answer when an input is empty.
func mergeWithNothing(version float64, mode, from string, input1, input2 []value.Item) node.Outputs {
	empty := "1"
	if len(input1) > 0 {
		empty = "2"
	}
	switch {
	case mode == "keepMatches" || mode == "enrichInput"+empty:
		if version >= 3 {
			return node.Outputs{}
		}
		return node.Outputs{nil}
	case from == "input"+empty:
		return node.Outputs{nil}
	}
	return node.Outputs{slices.Concat(input1, input2)}
}

func labelled(items []value.Item, source string) []value.Item {
	for i := range items {
		items[i].JSON = items[i].JSON.Clone()
		items[i].JSON.Set("_source", source)
	}
	return items
}

// index finds the items that have a key, without looking at the rest.
type index struct {
	keys    [][]any
	fuzzy   bool
	buckets map[string][]int
}

func newIndex(keys [][]any, fuzzy bool) *index {
	x := &index{keys, fuzzy, map[string][]int{}}
	for i, key := range keys {
		bucket := x.bucket(key)
		x.buckets[bucket] = append(x.buckets[bucket], i)
	}
	return x
}

// bucket is the same for any two keys that match.
func (x *index) bucket(key []any) string {
	if x.fuzzy {
		key = slices.Clone(key)
		for i := range key {
			key[i] = blur(key[i])
		}
	}
	return value.Fingerprint(key)
}

func (x *index) matches(key []any) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		if slices.Contains(key, any(value.Undefined{})) {
			return
		}
		for _, i := range x.buckets[x.bucket(key)] {
			if (!x.fuzzy || slices.EqualFunc(key, x.keys[i], resembles)) && !yield(i) {
				return
			}
		}
	}
}

// blur gives the same for all values that may resemble each other.
func blur(v any) any {
	if text, ok := v.(string); ok {
		if lower := strings.ToLower(text); lower == "true" || lower == "false" {
			v = lower == "true"
		} else if parsed, err := value.Parse(text); err == nil {
			v = parsed
		}
	}
	if is, ok := v.(bool); ok {
		return value.Float(value.Numeric(is))
	} else if isBlank(v) {
		return nil
	}
	return v
}

func isBlank(v any) bool {
	list, isList := v.([]any)
	return value.Missing(v) || v == "" || isList && len(list) == 0
}

// resembles is n8n's fuzzy comparison.
func resembles(a, b any) bool {
	return value.Fingerprint(a) == value.Fingerprint(b) || isBlank(a) && isBlank(b) || spells(a, b) || spells(b, a)
}

// spells reports whether b is a way to write a.
func spells(a, b any) bool {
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
