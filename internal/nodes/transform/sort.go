package transform

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Sort describes the node that orders items. Its code has the given limits.
func Sort(limits js.Limits) *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.sort",
		Summary:  "Orders the items by their fields, by code or at random.",
		Doc:      "Text is compared without regard to case, and `a10` comes before `a9`. Equal items keep their order.",
		Versions: []float64{1},
		Params: []node.Param{
			{
				Name:    "type",
				Kind:    node.String,
				Choices: []string{"simple", "random", "code"},
				Default: "simple",
				Literal: true,
				Doc:     "How to order them.",
			},
			{Name: "sortFieldsUi", Kind: node.Object, Fields: []node.Param{
				{Name: "sortField", Kind: node.List, Doc: "For `simple`: the fields, the most important first.", Of: node.ObjectOf(
					node.Param{Name: "fieldName", Kind: node.String, Required: true, Doc: "The field, which some item must have."},
					node.Param{
						Name:    "order",
						Kind:    node.String,
						Choices: []string{"ascending", "descending"},
						Default: "ascending",
						Doc:     "The direction.",
					},
				)},
			}},
			{
				Name:    "code",
				Kind:    node.String,
				Literal: true,
				Script:  true,
				Doc: "For `code`: the body of a JavaScript function of the items `a` and `b`, " +
					"which returns a negative number if `a` comes first.",
			},
			{Name: "options", Kind: node.Object, Fields: []node.Param{dotNotationParam()}},
		},
		Check: func(args node.Args, refuse func(field, message string)) {
			if args.String("type") == "code" && !strings.Contains(args.String("code"), "return") {
				refuse("code", "it must return a number")
			}
		},
		Flow: node.Moves,
		Run: runOnAll(func(ctx context.Context, call *node.Call, args node.Args) ([]value.Item, error) {
			order, err := sortOrder(ctx, call, args, limits)
			if err != nil {
				return nil, err
			}
			var items []value.Item
			for _, i := range order {
				items = append(items, call.Input[i].Passed(i))
			}
			return items, nil
		}),
	}
}

// sortOrder returns the indexes of the input items, in the order in which to give them.
func sortOrder(ctx context.Context, call *node.Call, args node.Args, limits js.Limits) ([]int, error) {
	switch args.String("type") {
	case "random":
		return rand.Perm(len(call.Input)), nil
	case "code":
		return orderByCode(ctx, call, args.String("code"), limits)
	}
	return orderByFields(call, args)
}

// sortKey is one field to sort by, with its value for each item.
type sortKey struct {
	values []any
	// fingerprints tell quickly whether two values are equal.
	fingerprints []string
	descending   bool
}

func newSortKey(values []any, descending bool) sortKey {
	key := sortKey{values: values, fingerprints: make([]string, len(values)), descending: descending}
	for i, v := range values {
		if text, ok := v.(string); ok {
			key.values[i] = strings.ToLower(text)
		}
		key.fingerprints[i] = value.Fingerprint(key.values[i])
	}
	return key
}

func orderByFields(call *node.Call, args node.Args) ([]int, error) {
	var keys []sortKey
	for _, field := range args.Nested("sortFieldsUi").Objects("sortField") {
		values, found := column(call, args, field.String("fieldName"))
		if !found {
			return nil, fmt.Errorf("no item has the field %q", field.String("fieldName"))
		}
		keys = append(keys, newSortKey(values, field.String("order") == "descending"))
	}
	if keys == nil {
		return nil, errors.New("parameters.sortFieldsUi.sortField: name at least one field")
	}
	before := func(a, b int) bool {
		for _, key := range keys {
			if key.fingerprints[a] != key.fingerprints[b] {
				return less(key.values[a], key.values[b]) != key.descending
			}
		}
		return false
	}
	return sorted(node.Indexes(0, len(call.Input)), before), nil
}

// less compares two texts as text, and anything else as numbers.
func less(a, b any) bool {
	if value.HasType(a, "string") && value.HasType(b, "string") {
		order, _ := value.Order(a, b)
		return order < 0
	}
	return value.Numeric(a) < value.Numeric(b)
}

// shortList is the length below which n8n's JavaScript engine sorts by insertion.
const shortList = 64

// sorted sorts list stably, in place. Values of mixed types have no true order, so where they end
// up depends on which pairs are compared. For a short list, sorted compares the same pairs as n8n:
// it finds the run that the list starts with, and inserts the rest by binary search.
func sorted(list []int, before func(a, b int) bool) []int {
	if len(list) >= shortList {
		sort.SliceStable(list, func(i, j int) bool { return before(list[i], list[j]) })
		return list
	}
	if len(list) < 2 {
		return list
	}
	descending := before(list[1], list[0])
	runLength := 2
	for runLength < len(list) && before(list[runLength], list[runLength-1]) == descending {
		runLength++
	}
	if descending {
		slices.Reverse(list[:runLength])
	}
	for i := runLength; i < len(list); i++ {
		next := list[i]
		at := sort.Search(i, func(j int) bool { return before(next, list[j]) })
		copy(list[at+1:i+1], list[at:i])
		list[at] = next
	}
	return list
}

// sortScript closes the user's function, and then does a merge sort with it. QuickJS's own sort
// will not do: if the function never returns 0, it orders equal items the opposite way to n8n.
const sortScript = `
}, all = $input.all();
const sorted = (list) => {
	if (list.length < 2) return list;
	const left = sorted(list.slice(0, list.length >> 1)), right = sorted(list.slice(list.length >> 1));
	let l = 0, r = 0;
	return list.map(() => l === left.length || r < right.length && __compare(all[right[r]], all[left[l]]) < 0 ? right[r++] : left[l++]);
};
return {order: sorted(all.map((_, i) => i))};`

func orderByCode(ctx context.Context, call *node.Call, body string, limits js.Limits) (order []int, err error) {
	code, err := expr.NewCode(ctx, "const __compare = (a, b) => {"+body+sortScript, call.Scope, limits)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	result, err := code.Run(ctx, expr.AllItems)
	if err != nil {
		return nil, err
	}
	o, _ := result.(*value.Object)
	for _, v := range (node.Args{Object: o}).List("order") {
		order = append(order, int(value.Numeric(v)))
	}
	// The user's code runs in the same runtime as the sorting, and may have interfered with it.
	if !slices.Equal(slices.Sorted(slices.Values(order)), node.Indexes(0, len(call.Scope.Input()))) {
		return nil, errors.New("parameters.code: it may only compare a and b")
	}
	// With executeOnce, the script sees all the input, but the node has only the first item.
	return slices.DeleteFunc(order, func(i int) bool { return i >= len(call.Input) }), nil
}
