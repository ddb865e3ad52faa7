package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	maxMergeInputs = 10
	// maxPairs bounds what Merge makes by pairing every item with many.
	maxPairs = 5_000_000
)

var errTooManyPairs = fmt.Errorf("it would make more than %d items", maxPairs)

// Merge describes the node that joins branches.
func Merge() *node.Type {
	choice := func(name, doc string, choices ...string) node.Param {
		return node.Param{Name: name, Kind: node.String, Choices: choices, Default: choices[0], Literal: true, Doc: doc}
	}
	flag := func(name, doc string) node.Param {
		return node.Param{Name: name, Kind: node.Boolean, Default: false, Doc: doc}
	}
	return &node.Type{
		Name:    "n8n-nodes-base.merge",
		Summary: "Waits for the items of several inputs, and joins them.",
		Doc: "Wires name its inputs from 0, and its parameters from 1. When nothing else is left to run, it makes do with the inputs that have come, " +
			"except for `chooseBranch`. Combining by SQL is not supported.",
		Versions: []float64{2, 2.1, 3, 3.1, 3.2},
		Params: slices.Concat([]node.Param{
			choice("mode", "One input after the other, items made from both, or one input alone.", "append", "combine", "chooseBranch"),
		}, node.Versioned(3, 0,
			node.Param{Name: "numberInputs", Kind: node.Integer, Min: 2, Max: maxMergeInputs, Default: value.Int(2), Literal: true, Doc: "Combining by fields, and all with all, take only two."},
			choice("combineBy", "For `combine`: which items go together.", "combineByFields", "combineByPosition", "combineAll"),
			node.Param{Name: "fieldsToMatchString", Kind: node.String, Doc: "The fields that must be equal, separated by commas."},
			flag("advanced", "Use `mergeByFields` in place of those."),
			choice("output", "For `chooseBranch`: an input, or one empty item.", "specifiedInput", "empty"),
			node.Param{Name: "useDataOfInput", Kind: node.Integer, Min: 1, Max: maxMergeInputs, Default: value.Int(1), Doc: "Which input."},
		), node.Versioned(0, 3,
			choice("combinationMode", "For `combine`: which items go together.", "mergeByFields", "mergeByPosition", "multiplex"),
			choice("output", "For `chooseBranch`: an input, or one empty item.", "input1", "input2", "empty"),
		), []node.Param{
			{Name: "mergeByFields", Kind: node.Object, Fields: []node.Param{
				{Name: "values", Kind: node.List, Doc: "The fields that must be equal.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
					{Name: "field1", Kind: node.String, Doc: "In input 1."},
					{Name: "field2", Kind: node.String, Doc: "In input 2."},
				}}},
			}},
			choice("joinMode", "By fields: which items to give. Matches come first.", "keepMatches", "keepNonMatches", "keepEverything", "enrichInput1", "enrichInput2"),
			choice("outputDataFrom", "For `keepMatches` and `keepNonMatches`: from which input.", "both", "input1", "input2"),
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				{Name: "clashHandling", Kind: node.Object, Fields: []node.Param{{Name: "values", Kind: node.Object, Fields: []node.Param{
					{Name: "resolveClash", Kind: node.String, Check: checkClash, Doc: "When items have the same field: `preferLast`, `preferInput1` and so on, or `addSuffix` to number every field by its input."},
					choice("mergeMode", "Whether objects and lists inside them are merged too.", "deepMerge", "shallowMerge"),
					flag("overrideEmpty", "Never prefer null or empty text."),
				}}}},
				flag("includeUnpaired", "By position: keep the items that have no partner."),
				choice("multipleMatches", "By fields: which matches in input 2 count.", "all", "first"),
				flag("fuzzyCompare", "By fields: let 2 equal \"2\", and the like."),
				flag("disableDotNotation", "By fields: read `a.b` as one name."),
			}},
			node.Ignored("chooseBranchMode"), node.Ignored("query"),
		}),
		Lint: func(args node.Args, warn func(field, message string)) {
			if mergeWay(args) == "combineByFields" && !args.Has("fieldsToMatchString") && args.Nested("mergeByFields").Len() == 0 {
				warn("mode", "it combines by fields but names none, and so will fail")
			}
		},
		Ports: func(_ float64, args node.Args) node.Ports {
			ports := node.Ports{Inputs: 2, Outputs: 1, NeedsBoth: args.String("mode") == "chooseBranch"}
			if way := mergeWay(args); way != "combineByFields" && way != "combineAll" {
				ports.Inputs = max(2, args.Int("numberInputs"))
			}
			return ports
		},
		Flow: node.Moves,
		Run:  merge,
	}
}

func checkClash(v any) error {
	if v != "preferLast" && v != "addSuffix" && preferredInput(value.Text(v)) < 0 {
		return fmt.Errorf("expected preferLast, addSuffix, or preferInput1 and so on, got %s", value.Describe(v))
	}
	return nil
}

// preferredInput returns the index of the input that a resolveClash names, or -1.
func preferredInput(resolve string) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(resolve, "preferInput"))
	return max(0, n) - 1
}

// mergeWay returns the mode, or the way of combining under its newer name.
func mergeWay(args node.Args) string {
	if mode := args.String("mode"); mode != "combine" {
		return mode
	}
	switch args.String("combinationMode") {
	case "mergeByFields":
		return "combineByFields"
	case "mergeByPosition":
		return "combineByPosition"
	case "multiplex":
		return "combineAll"
	}
	return args.String("combineBy")
}

func merge(ctx context.Context, call *node.Call) (node.Outputs, error) {
	args, err := call.Args(ctx, 0)
	if err != nil {
		return nil, err
	}
	inputs, first := make([][]value.Item, len(call.Inputs)), 0
	for i, items := range call.Inputs {
		inputs[i], first = node.Passed(items, first), first+len(items)
	}
	options := args.Nested("options")
	clash := newClash(options.Nested("clashHandling").Nested("values"))

	switch mergeWay(args) {
	case "append":
		return node.Outputs{slices.Concat(inputs...)}, nil
	case "chooseBranch":
		chosen := max(args.Int("useDataOfInput"), 1)
		switch output := args.String("output"); {
		case output == "empty":
			return node.Outputs{{{JSON: &value.Object{}, From: node.Indexes(0, len(call.Input))}}}, nil
		case output == "input2":
			chosen = 2
		case chosen > len(inputs):
			return nil, fmt.Errorf("parameters.useDataOfInput: there are only %d inputs", len(inputs))
		}
		return node.Outputs{inputs[chosen-1]}, nil
	case "combineByFields":
		return mergeByFields(ctx, call.Node.Version, args, clash, inputs[0], inputs[1])
	case "combineAll":
		return mergeAll(ctx, clash, inputs[0], inputs[1])
	}
	if call.Node.Version < 3 {
		return node.Outputs{mergePairs(clash, options.Bool("includeUnpaired"), inputs[0], inputs[1])}, nil
	}
	return mergeByPosition(clash, options.Bool("includeUnpaired"), inputs)
}

func mergeAll(ctx context.Context, c clash, a, b []value.Item) (node.Outputs, error) {
	if len(a)*len(b) > maxPairs {
		return nil, errTooManyPairs
	}
	a, b = c.arrange(a, b)
	items := make([]value.Item, 0, len(a)*len(b))
	for _, x := range a {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		for _, y := range b {
			items = append(items, c.join(x, y))
		}
	}
	return node.Outputs{items}, nil
}

// mergePairs is how version 2 combines by position.
func mergePairs(c clash, unpaired bool, a, b []value.Item) (items []value.Item) {
	if len(a) == 0 || len(b) == 0 {
		return slices.Concat(a, b)
	}
	a, b = c.arrange(a, b)
	pairs := min(len(a), len(b))
	for i := range pairs {
		items = append(items, c.join(a[i], b[i]))
	}
	if unpaired {
		return slices.Concat(items, a[pairs:], b[pairs:])
	}
	return items
}

// mergeByPosition lays the preferred input over the rest. Like n8n, it does so
// under the plain names even where all have been given suffixes.
func mergeByPosition(c clash, unpaired bool, inputs [][]value.Item) (node.Outputs, error) {
	preferred := preferredInput(c.resolve)
	if preferred >= len(inputs) {
		return nil, errors.New("parameters.options.clashHandling.values.resolveClash: there is no such input")
	} else if preferred < 0 {
		preferred = len(inputs) - 1
	}
	byLength := func(a, b []value.Item) int { return cmp.Compare(len(a), len(b)) }
	count := len(slices.MinFunc(inputs, byLength))
	if unpaired {
		count = len(slices.MaxFunc(inputs, byLength))
	}
	var layers [][]value.Item
	for i, items := range inputs {
		layers = append(layers, c.suffixed(items, i+1))
	}
	layers = append(layers, inputs[preferred])
	items := make([]value.Item, count)
	for i := range items {
		var parts []value.Item
		for _, layer := range layers {
			parts = append(parts, layer[min(i, len(layer)):min(i+1, len(layer))]...)
		}
		items[i] = c.join(parts...)
	}
	return node.Outputs{items}, nil
}
