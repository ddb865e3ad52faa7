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

// Limit describes the node that keeps a few items.
func Limit() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.limit",
		Summary:  "Keeps the first or the last few items.",
		Versions: []float64{1},
		Params: []node.Param{
			{Name: "maxItems", Kind: node.Integer, Max: 1e15, Default: value.Int(1), Doc: "How many."},
			{Name: "keep", Kind: node.String, Choices: []string{"firstItems", "lastItems"}, Default: "firstItems", Doc: "From which end."},
		},
		Flow: node.Moves,
		Run: whole(func(_ context.Context, call *node.Call, args node.Args) ([]value.Item, error) {
			first, count := 0, min(args.Int("maxItems"), len(call.Input))
			if args.String("keep") == "lastItems" {
				first = len(call.Input) - count
			}
			return node.Passed(call.Input[first:first+count], first), nil
		}),
	}
}

// Sort describes the node that orders items. Its code has the given limits.
func Sort(limits js.Limits) *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.sort",
		Summary:  "Orders the items by their fields, by code or at random.",
		Doc:      "Text is compared without regard to case, and `a10` comes before `a9`. Equal items keep their order.",
		Versions: []float64{1},
		Params: []node.Param{
			{Name: "type", Kind: node.String, Choices: []string{"simple", "random", "code"}, Default: "simple", Literal: true, Doc: "How to order them."},
			{Name: "sortFieldsUi", Kind: node.Object, Fields: []node.Param{
				{Name: "sortField", Kind: node.List, Doc: "For `simple`: the fields, the most important first.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
					{Name: "fieldName", Kind: node.String, Required: true, Doc: "The field, which some item must have."},
					{Name: "order", Kind: node.String, Choices: []string{"ascending", "descending"}, Default: "ascending", Doc: "The direction."},
				}}},
			}},
			{Name: "code", Kind: node.String, Literal: true, Script: true, Doc: "For `code`: the body of a JavaScript function of the items `a` and `b`, which returns a negative number if `a` comes first."},
			{Name: "options", Kind: node.Object, Fields: []node.Param{noDots()}},
		},
		Check: func(args node.Args, refuse func(field, message string)) {
			if args.String("type") == "code" && !strings.Contains(args.String("code"), "return") {
				refuse("code", "it must return a number")
			}
		},
		Flow: node.Moves,
		Run: whole(func(ctx context.Context, call *node.Call, args node.Args) (items []value.Item, err error) {
			var order []int
			switch args.String("type") {
			case "random":
				order = rand.Perm(len(call.Input))
			case "code":
				order, err = orderByCode(ctx, call, args.String("code"), limits)
			default:
				order, err = orderByFields(call, args)
			}
			for _, i := range order {
				items = append(items, call.Input[i].Passed(i))
			}
			return items, err
		}),
	}
}

func orderByFields(call *node.Call, args node.Args) ([]int, error) {
	type key struct {
		values     []any
		prints     []string
		descending bool
	}
	var keys []key
	for _, field := range args.Nested("sortFieldsUi").Objects("sortField") {
		values, found := column(call, args, field.String("fieldName"))
		if !found {
			return nil, fmt.Errorf("no item has the field %q", field.String("fieldName"))
		}
		prints := make([]string, len(values))
		for i, v := range values {
			if text, ok := v.(string); ok {
				values[i] = strings.ToLower(text)
			}
			prints[i] = value.Fingerprint(values[i])
		}
		keys = append(keys, key{values, prints, field.String("order") == "descending"})
	}
	if keys == nil {
		return nil, errors.New("parameters.sortFieldsUi.sortField: name at least one field")
	}
	return sorted(node.Indexes(0, len(call.Input)), func(a, b int) bool {
		for _, k := range keys {
			if k.prints[a] != k.prints[b] {
				return less(k.values[a], k.values[b]) != k.descending
			}
		}
		return false
	}), nil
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

// sorted is a stable sort. Items of mixed types have no true order, so where they
// end up depends on which are compared; for a short list, those are the same as in
// n8n.
func sorted(list []int, before func(a, b int) bool) []int {
	if len(list) >= shortList {
		sort.SliceStable(list, func(i, j int) bool { return before(list[i], list[j]) })
		return list
	}
	run := min(2, len(list))
	falls := run == 2 && before(list[1], list[0])
	for run < len(list) && before(list[run], list[run-1]) == falls {
		run++
	}
	if falls {
		slices.Reverse(list[:run])
	}
	for i := run; i < len(list); i++ {
		next := list[i]
		at := sort.Search(i, func(j int) bool { return before(next, list[j]) })
		copy(list[at+1:i+1], list[at:i])
		list[at] = next
	}
	return list
}

// sortScript follows the user's function. QuickJS's own sort would turn the equal
// items of a function that never returns 0 the other way round from n8n's.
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
	// The code shares its realm with the sorting, and may have upset it.
	if !slices.Equal(slices.Sorted(slices.Values(order)), node.Indexes(0, len(call.Scope.Input()))) {
		return nil, errors.New("parameters.code: it may only compare a and b")
	}
	return slices.DeleteFunc(order, func(i int) bool { return i >= len(call.Input) }), nil
}
