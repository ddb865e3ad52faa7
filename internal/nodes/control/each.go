package control

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// MaxElements is the length of the longest list that steps can be run for.
const MaxElements = 10_000

// Each describes the node that makes an item of each element of a list.
func Each() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-nightherd.each",
		Summary:  "Gives an item for each element of a list.",
		Doc:      PartOfShortForm,
		Versions: []float64{1},
		Params: []node.Param{
			{Name: "list", Kind: node.List, Of: &node.Param{Kind: node.Any}, Doc: "The list. Null counts as an empty one."},
			{Name: "bare", Kind: node.Boolean, Default: false, Literal: true, Doc: "Make each element, which is an object, the item."},
		},
		Fields: []node.Field{
			{Name: "item", Type: "any", Doc: "The element."},
			{Name: "index", Type: "number", Doc: "Its place in the list, from 0."},
		},
		Flow: node.Moves,
		Permissions: func(args node.Args) node.Permissions {
			if args.Bool("bare") {
				return node.Permissions{Assigns: map[string][]string{node.AnyField: {"list"}}}
			}
			return node.Permissions{Assigns: map[string][]string{"item": {"list"}, "index": {"bare"}}}
		},
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) { return call.Map(ctx, splitList) },
	}
}

func splitList(_ int, args node.Args) ([]value.Item, error) {
	list := args.List("list")
	if len(list) > MaxElements {
		return nil, fmt.Errorf("parameters.list: it has %d elements, and the limit is %d", len(list), MaxElements)
	}
	items := make([]value.Item, len(list))
	for i, element := range list {
		if !args.Bool("bare") {
			items[i].JSON = value.NewObject("item", element, "index", value.Int(i))
			continue
		}
		fields, isObject := element.(*value.Object)
		if !isObject {
			return nil, fmt.Errorf("parameters.list[%d]: expected an object, got %s", i, value.Describe(element))
		}
		items[i].JSON = fields.Clone()
	}
	return items, nil
}

// The inputs of batch and collect.
const (
	// Entering is for the items that go in.
	Entering = iota
	// Returning is for those that have come through the steps between.
	Returning
	// Failing is for those that have failed there, and have the field "error".
	Failing
)

// Batch describes the node that lets the items of an each node through a few at a time.
func Batch() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-nightherd.batch",
		Summary: "Gives the items of an each node a few at a time, and the next few when those come back.",
		Doc: "Its inputs are for the items, for those that come back, and for those that have failed. " +
			"A failure drops the rest of its list. " + PartOfShortForm,
		Versions: []float64{1},
		Ports:    func(float64, node.Args) node.Ports { return node.Ports{Inputs: 3, Outputs: 1} },
		Params: []node.Param{
			{Name: "size", Kind: node.Integer, Default: value.Int(1), Min: 1, Max: 64, Doc: "How many to give at a time."},
			{Name: "of", Kind: node.String, Required: true, Literal: true, Doc: "The name of the each node."},
		},
		Flow: node.Moves,
		Run:  runBatch,
	}
}

// runBatch keeps only its position, and recalls the items from the input of the run that got them.
func runBatch(ctx context.Context, call *node.Call) (node.Outputs, error) {
	args, err := call.Args(ctx, 0)
	if err != nil {
		return nil, err
	}
	state := node.Args{Object: call.State}
	items, first := call.Inputs[Entering], 0
	switch {
	case len(items) > 0:
		state.Set("firstRun", value.Int(call.Run))
		state.Set("next", value.Int(0))
	case state.Has("firstRun"):
		items, first = call.Recall(state.Int("firstRun"))
	default:
		return nil, errors.New("items have come back, but none has come to its first input")
	}
	var failedOwners []int
	for i := len(call.Input) - len(call.Inputs[Failing]); i < len(call.Input); i++ {
		element, _, _ := call.Tracer.Trace(i, args.String("of"))
		failedOwners = append(failedOwners, ownerOf(element))
	}
	// The elements of one list are next to each other, so the rest of a list that has failed comes first.
	from := state.Int("next")
	for from < len(items) && slices.Contains(failedOwners, ownerOf(items[from])) {
		from++
	}
	to := min(from+args.Int("size"), len(items))
	state.Set("next", value.Int(to))
	return node.Outputs{node.Passed(items[from:to], first+from)}, nil
}

// ownerOf returns the index of the input item for which a node has given an item.
func ownerOf(item value.Item) int {
	if len(item.From) == 0 {
		return 0
	}
	return max(0, item.From[0]) // A script may have made the index up.
}
