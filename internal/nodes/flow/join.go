package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The values of Merge's joinMode parameter.
const (
	keepMatches    = "keepMatches"
	keepNonMatches = "keepNonMatches"
	keepEverything = "keepEverything"
	enrichInput1   = "enrichInput1"
	enrichInput2   = "enrichInput2"
)

// join is a merge by fields, which pairs the items of two inputs whose fields are equal.
type join struct {
	left, right *joinInput
	combiner    combiner
	// mode is the joinMode parameter.
	mode string
	// from says whose items are given: "input1", "input2" or "both".
	from string
	// fuzzy says that values such as 2 and "2" are equal.
	fuzzy bool
	// firstOnly says that an item of input 1 is combined with its first match only.
	firstOnly bool
}

// joinInput is one input of a join.
type joinInput struct {
	items []value.Item
	// fields names the fields to match on, and keys holds their values for each item.
	fields []string
	keys   [][]any
	// matched says, for each item, whether the other input has a match for it.
	matched []bool
}

func newJoinInput(items []value.Item, fields []string, dots bool) *joinInput {
	in := &joinInput{items: items, fields: fields, keys: make([][]any, len(items)), matched: make([]bool, len(items))}
	for _, name := range fields {
		read := value.Reader(name, dots)
		for i, item := range items {
			in.keys[i] = append(in.keys[i], read(item.JSON))
		}
	}
	return in
}

// missingField returns the name of a field that no item has, or "".
func (in *joinInput) missingField() string {
	for i, name := range in.fields {
		hasField := func(key []any) bool { return key[i] != value.Undefined{} }
		if !slices.ContainsFunc(in.keys, hasField) {
			return name
		}
	}
	return ""
}

// filter returns the items that have a match, or those that have none.
func (in *joinInput) filter(matched bool) []value.Item {
	var items []value.Item
	for i, item := range in.items {
		if in.matched[i] == matched {
			items = append(items, item)
		}
	}
	return items
}

func (in *joinInput) unmatched() []value.Item { return in.filter(false) }

// fieldsToMatch returns the names of the fields that must be equal, for each input.
func fieldsToMatch(version float64, args node.Args) (left, right []string, err error) {
	if version >= 3 && !args.Bool("advanced") {
		names := args.Names("fieldsToMatchString")
		if names == nil {
			return nil, nil, errors.New("parameters.fieldsToMatchString: name at least one field to match on")
		}
		return names, names, nil
	}
	for _, pair := range args.Nested("mergeByFields").Objects("values") {
		left = append(left, pair.String("field1"))
		right = append(right, pair.String("field2"))
	}
	if left == nil || slices.Contains(left, "") || slices.Contains(right, "") {
		return nil, nil, errors.New("parameters.mergeByFields.values: give at least one pair, each with field1 and field2")
	}
	return left, right, nil
}

func mergeByFields(ctx context.Context, call *node.Call, args node.Args, input1, input2 []value.Item) (node.Outputs, error) {
	version := call.Node.Version
	j, err := newJoin(version, args, input1, input2)
	if err != nil {
		return nil, err
	}
	if len(input1) == 0 || len(input2) == 0 {
		return j.outputsWithEmptyInput(version), nil
	}
	pairs, err := j.match(ctx, call)
	if err != nil {
		return nil, err
	}
	return node.Outputs{j.result(pairs)}, nil
}

func newJoin(version float64, args node.Args, input1, input2 []value.Item) (*join, error) {
	leftFields, rightFields, err := fieldsToMatch(version, args)
	if err != nil {
		return nil, err
	}
	options := args.Nested("options")
	dots := !options.Bool("disableDotNotation")
	j := &join{
		left:      newJoinInput(input1, leftFields, dots),
		right:     newJoinInput(input2, rightFields, dots),
		combiner:  newCombiner(options),
		mode:      args.String("joinMode"),
		from:      args.String("outputDataFrom"),
		fuzzy:     options.Bool("fuzzyCompare"),
		firstOnly: options.String("multipleMatches") == "first",
	}
	if j.mode != keepMatches && j.mode != keepNonMatches {
		j.from = "both"
	}
	if j.mode == enrichInput2 && j.combiner.resolve == "" {
		j.combiner.resolve = "preferInput1"
	}
	if version != 2 {
		return j, nil
	}
	// Only version 2 fails for a field that no item has.
	for i, in := range []*joinInput{j.left, j.right} {
		if field := in.missingField(); field != "" {
			return nil, fmt.Errorf("no item of input %d has the field %q", i+1, field)
		}
	}
	return j, nil
}

// match marks the items that have a match. If the output has combined items, it also returns those.
func (j *join) match(ctx context.Context, call *node.Call) ([]value.Item, error) {
	combines := j.from == "both" && j.mode != keepNonMatches
	oneMatchIsEnough := j.from == "input1" || combines && j.firstOnly
	leftItems := j.combiner.suffixed(j.left.items, 1)
	rightItems := j.combiner.suffixed(j.right.items, 2)
	index := newIndex(j.right.keys, j.fuzzy)

	var pairs []value.Item
	for l, key := range j.left.keys {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		for r := range index.matches(key) {
			j.left.matched[l] = true
			j.right.matched[r] = true
			if combines {
				pair := j.combine(leftItems[l], rightItems[r])
				pairs = append(pairs, pair)
				if err := cmp.Or(call.Memory.CheckItems(len(pairs)), call.Hold(pair)); err != nil {
					return nil, err
				}
			}
			if oneMatchIsEnough {
				break
			}
		}
	}
	return pairs, nil
}

func (j *join) combine(left, right value.Item) value.Item {
	if j.combiner.resolve == "preferInput1" {
		return j.combiner.combine(right, left)
	}
	return j.combiner.combine(left, right)
}

// result returns the output items, given the combined items that [join.match] returned.
func (j *join) result(pairs []value.Item) []value.Item {
	switch {
	case j.from == "input1":
		return j.left.filter(j.mode == keepMatches)
	case j.from == "input2":
		return j.right.filter(j.mode == keepMatches)
	case j.mode == keepNonMatches:
		return append(withSource(j.left.unmatched(), "input1"), withSource(j.right.unmatched(), "input2")...)
	}
	items := pairs
	if j.mode == enrichInput1 || j.mode == keepEverything {
		items = append(items, j.combiner.suffixed(j.left.unmatched(), 1)...)
	}
	if j.mode == enrichInput2 || j.mode == keepEverything {
		items = append(items, j.combiner.suffixed(j.right.unmatched(), 2)...)
	}
	return items
}

// outputsWithEmptyInput returns what n8n gives when an input has no items.
func (j *join) outputsWithEmptyInput(version float64) node.Outputs {
	emptyInput := "1"
	if len(j.left.items) > 0 {
		emptyInput = "2"
	}
	givesNothing := j.mode == keepMatches || j.mode == "enrichInput"+emptyInput
	if givesNothing && version >= 3 {
		return node.Outputs{} // There is not even an empty output.
	}
	if givesNothing || j.from == "input"+emptyInput {
		return node.Outputs{nil}
	}
	return node.Outputs{slices.Concat(j.left.items, j.right.items)}
}

// withSource adds to each item the field _source, which names its input.
func withSource(items []value.Item, source string) []value.Item {
	for i := range items {
		items[i].JSON = items[i].JSON.Clone()
		items[i].JSON.Set("_source", source)
	}
	return items
}
