package control

import (
	"cmp"
	"context"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The outputs of collect.
const (
	CollectedSome = iota
	CollectedNone
	CollectedFailure
)

// Collect describes the node that makes one item again of those that have come of it.
func Collect() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-nightherd.collect",
		Summary: "Gives one item for each that went into a node, with the results of all the items that have come of it.",
		Doc: "Its inputs are for the items that went into the node, for those that have come of them, and for those that have " +
			"failed on the way. " + PartOfShortForm,
		Versions: []float64{1},
		Outputs:  []string{"some", "none", "failed"},
		Ports:    func(float64, node.Args) node.Ports { return node.Ports{Inputs: 3, Outputs: 3} },
		Joins:    true,
		Params: []node.Param{
			{Name: "of", Kind: node.String, Required: true, Literal: true, Doc: "The name of the node."},
			{Name: "result", Kind: node.Any, Doc: "The result of one item that has come back."},
		},
		Fields: []node.Field{
			{Name: "results", Type: "list", Doc: "With `result`: the results, in the order in which the node gave its items."},
			{Name: "error", Type: "string", Doc: "On `failed`: why."},
			{Name: "feedback", Type: "string", Doc: "On `failed`: what went wrong, for an agent."},
		},
		Flow: node.Moves,
		Permissions: func(node.Args) node.Permissions {
			return node.Permissions{Assigns: map[string][]string{"results": {"result"}, "error": {node.Kept}, "feedback": {node.Kept}}}
		},
		Run: runCollect,
	}
}

// family is what has come of one item.
type family struct {
	members  []member
	failures []node.Args
	// isAbsorbed is set if the node has made one item of this and others, which belongs to another family.
	isAbsorbed bool
}

// member is an item that has come back.
type member struct {
	// index is its place in the input, and position that of its ancestor among the node's items.
	index, position int
}

func runCollect(ctx context.Context, call *node.Call) (node.Outputs, error) {
	outputs := make(node.Outputs, 3)
	for owner, f := range findFamilies(call) {
		if f.isAbsorbed && f.members == nil {
			continue
		}
		slices.SortStableFunc(f.members, func(a, b member) int { return cmp.Compare(a.position, b.position) })
		output, item, err := f.collect(ctx, call, owner)
		if err != nil {
			return nil, err
		}
		outputs[output] = append(outputs[output], item)
	}
	return outputs, nil
}

// findFamilies returns a family for each item of the first input.
func findFamilies(call *node.Call) []family {
	of := call.Binding.Constants().String("of")
	families := make([]family, len(call.Inputs[Entering]))
	firstFailure := len(call.Input) - len(call.Inputs[Failing])
	for i := len(families); i < len(call.Input); i++ {
		ancestor, position, found := call.Tracer.Trace(i, of)
		if !found || ownerOf(ancestor) >= len(families) {
			continue
		}
		f := &families[ownerOf(ancestor)]
		f.members = append(f.members, member{index: i, position: position})
		if i >= firstFailure {
			f.failures = append(f.failures, node.Args{Object: call.Input[i].JSON})
		}
		origins := ancestor.From
		if len(origins) == 0 { // The node has not said which items it was made from, so it may be all.
			origins = node.Indexes(0, len(families))
		}
		for _, origin := range origins {
			if origin >= 0 && origin < len(families) {
				families[origin].isAbsorbed = true
			}
		}
	}
	return families
}

// collect returns the family's one item, and the output for it.
func (f family) collect(ctx context.Context, call *node.Call, owner int) (output int, item value.Item, err error) {
	item = value.Item{JSON: &value.Object{}}
	for _, m := range f.members {
		item.From = append(item.From, m.index)
	}
	if f.failures != nil {
		item.JSON = joinFailures(f.failures).Object
		return CollectedFailure, item, nil
	}
	if call.Binding.Written("result") != nil {
		results := []any{}
		for _, m := range f.members {
			args, err := call.Args(ctx, m.index)
			if err != nil {
				return 0, item, err
			}
			results = append(results, value.OrNull(args.Get("result")))
		}
		item.JSON.Set("results", results)
	}
	if f.members == nil {
		item.From = []int{owner}
		return CollectedNone, item, nil
	}
	return CollectedSome, item, nil
}
