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

const maxMergeInputs = 10

// The ways in which Merge can combine items, under the names that version 3 gives them.
const (
	combineByFields   = "combineByFields"
	combineByPosition = "combineByPosition"
	combineAll        = "combineAll"
)

// Merge describes the node that joins branches.
func Merge() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.merge",
		Summary: "Waits for the items of several inputs, and joins them.",
		Doc: "Wires name its inputs from 0, and its parameters from 1. " +
			"When nothing else is left to run, it makes do with the inputs that have come, except for `chooseBranch`. " +
			"Combining by SQL is not supported.",
		Versions: []float64{2, 2.1, 3, 3.1, 3.2},
		Params:   mergeParams(),
		Lint:     lintMerge,
		Ports:    mergePorts,
		Flow:     node.Moves,
		Run:      merge,
	}
}

func lintMerge(args node.Args, warn func(field, message string)) {
	namesFields := args.Has("fieldsToMatchString") || args.Nested("mergeByFields").Len() > 0
	if mergeMethod(args) == combineByFields && !namesFields {
		warn("mode", "it combines by fields but names none, and so will fail")
	}
}

func mergePorts(_ float64, args node.Args) node.Ports {
	ports := node.Ports{Inputs: 2, Outputs: 1, NeedsBoth: args.String("mode") == "chooseBranch"}
	if method := mergeMethod(args); method != combineByFields && method != combineAll {
		ports.Inputs = max(2, args.Int("numberInputs"))
	}
	return ports
}

// mergeMethod returns "append", "chooseBranch", or one of the ways of combining.
func mergeMethod(args node.Args) string {
	if mode := args.String("mode"); mode != "combine" {
		return mode
	}
	switch args.String("combinationMode") { // This is the parameter of version 2.
	case "mergeByFields":
		return combineByFields
	case "mergeByPosition":
		return combineByPosition
	case "multiplex":
		return combineAll
	}
	return args.String("combineBy")
}

func merge(ctx context.Context, call *node.Call) (node.Outputs, error) {
	args, err := call.Args(ctx, 0)
	if err != nil {
		return nil, err
	}
	inputs := make([][]value.Item, len(call.Inputs))
	first := 0
	for i, items := range call.Inputs {
		inputs[i] = node.Passed(items, first)
		first += len(items)
	}
	options := args.Nested("options")
	c := newCombiner(options)

	switch mergeMethod(args) {
	case "append":
		return node.Outputs{slices.Concat(inputs...)}, nil
	case "chooseBranch":
		return chooseBranch(call, args, inputs)
	case combineByFields:
		return mergeByFields(ctx, call, args, inputs[0], inputs[1])
	case combineAll:
		return mergeAll(ctx, call, c, inputs[0], inputs[1])
	}
	if call.Node.Version < 3 {
		return node.Outputs{mergePairs(c, options.Bool("includeUnpaired"), inputs[0], inputs[1])}, nil
	}
	return mergeByPosition(c, options.Bool("includeUnpaired"), inputs)
}

// chooseBranch gives the items of one input, or one empty item.
func chooseBranch(call *node.Call, args node.Args, inputs [][]value.Item) (node.Outputs, error) {
	switch args.String("output") {
	case "empty":
		empty := value.Item{JSON: &value.Object{}, From: node.Indexes(0, len(call.Input))}
		return node.Outputs{{empty}}, nil
	case "input2":
		return node.Outputs{inputs[1]}, nil
	}
	chosen := max(args.Int("useDataOfInput"), 1)
	if chosen > len(inputs) {
		return nil, fmt.Errorf("parameters.useDataOfInput: there are only %d inputs", len(inputs))
	}
	return node.Outputs{inputs[chosen-1]}, nil
}

// mergeAll combines every item of one input with every item of the other.
func mergeAll(ctx context.Context, call *node.Call, c combiner, a, b []value.Item) (node.Outputs, error) {
	if err := call.Memory.CheckItems(len(a) * len(b)); err != nil {
		return nil, err
	}
	a, b = c.arrange(a, b)
	items := make([]value.Item, 0, len(a)*len(b))
	for _, x := range a {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		for _, y := range b {
			pair := c.combine(x, y)
			if err := call.Hold(pair); err != nil {
				return nil, err
			}
			items = append(items, pair)
		}
	}
	return node.Outputs{items}, nil
}

// mergePairs is how version 2 combines by position.
func mergePairs(c combiner, keepUnpaired bool, a, b []value.Item) (items []value.Item) {
	if len(a) == 0 || len(b) == 0 {
		return slices.Concat(a, b)
	}
	a, b = c.arrange(a, b)
	pairs := min(len(a), len(b))
	for i := range pairs {
		items = append(items, c.combine(a[i], b[i]))
	}
	if keepUnpaired {
		return slices.Concat(items, a[pairs:], b[pairs:])
	}
	return items
}

// mergeByPosition combines the items at each position, with the preferred input's last. Like
// n8n, it adds that input's fields under their plain names even if all have been given suffixes.
func mergeByPosition(c combiner, keepUnpaired bool, inputs [][]value.Item) (node.Outputs, error) {
	preferred := preferredInput(c.resolve)
	if preferred >= len(inputs) {
		return nil, errors.New("parameters.options.clashHandling.values.resolveClash: there is no such input")
	}
	if preferred < 0 {
		preferred = len(inputs) - 1
	}
	byLength := func(a, b []value.Item) int { return cmp.Compare(len(a), len(b)) }
	count := len(slices.MinFunc(inputs, byLength))
	if keepUnpaired {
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
			if i < len(layer) {
				parts = append(parts, layer[i])
			}
		}
		items[i] = c.combine(parts...)
	}
	return node.Outputs{items}, nil
}
