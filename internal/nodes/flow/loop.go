// Package flow has the nodes that steer an execution. They join branches, loop, wait, ask for an
// approval, stop, and run other workflows.
package flow

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// SplitInBatches describes n8n's Loop Over Items node.
func SplitInBatches() *node.Type {
	size := func(since, before float64, fallback int) node.Param {
		return node.Param{
			Name:    "batchSize",
			Since:   since,
			Before:  before,
			Kind:    node.Integer,
			Min:     1,
			Max:     1e9,
			Default: value.Int(fallback),
			Doc:     "The number of items in a batch.",
		}
	}
	return &node.Type{
		Name:    "n8n-nodes-base.splitInBatches",
		Summary: "Gives its items a batch at a time, and the next batch whenever items come back to it.",
		Doc: "After the last batch, done gives all the items that came back. " +
			"If a pass returns none, the loop ends there and done gives nothing. " +
			"Version 2 has the outputs the other way round, and version 1 has only loop. " +
			"Expressions can read `noItemsLeft`, `currentRunIndex`, `maxRunIndex` and `done` from `$('Name').context`.",
		Versions: []float64{1, 2, 3},
		Outputs:  []string{"done", "loop"},
		Params: []node.Param{
			size(3, 0, 1), size(0, 3, 10),
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				node.Flag("reset", "Start again with the items that have just come. A loop inside another needs an expression here."),
			}},
		},
		Ports: func(version float64, _ node.Args) node.Ports {
			return node.Ports{Inputs: 1, Outputs: min(2, int(version))}
		},
		Flow: node.Moves,
		Run:  loop,
	}
}

// loop gives the next batch. Its state holds only its position. It recalls the items themselves
// from the inputs of its earlier runs.
func loop(ctx context.Context, call *node.Call) (node.Outputs, error) {
	args, err := call.Args(ctx, 0)
	if err != nil {
		return nil, err
	}
	batch := nextBatch(call, args.Int("batchSize"), args.Nested("options").Bool("reset"))
	finished := len(batch) == 0

	if call.Node.Version == 1 {
		if finished {
			return nil, nil
		}
		return node.Outputs{batch}, nil
	}
	call.State.Set("done", finished)
	var done []value.Item
	if finished {
		done = returnedItems(call)
	}
	if call.Node.Version == 2 {
		return node.Outputs{batch, done}, nil
	}
	return node.Outputs{done, batch}, nil
}

// nextBatch returns the next items, and moves the position in the node's state past them.
func nextBatch(call *node.Call, size int, reset bool) []value.Item {
	state := node.Args{Object: call.State}
	items, first := call.Input, 0
	if reset || !state.Has("firstRun") {
		state.Set("firstRun", value.Int(call.Run))
		state.Set("itemsGiven", value.Int(0))
		state.Set("currentRunIndex", value.Int(0))
		state.Set("maxRunIndex", value.Int((len(items)+size-1)/size))
	} else {
		state.Set("currentRunIndex", value.Int(state.Int("currentRunIndex")+1))
		items, first = call.Recall(state.Int("firstRun"))
		if call.Node.ExecuteOnce {
			items = items[:1]
		}
	}
	from := state.Int("itemsGiven")
	to := min(from+size, len(items))
	state.Set("itemsGiven", value.Int(to))
	state.Set("noItemsLeft", to == len(items))
	return node.Passed(items[from:to], first+from)
}

// returnedItems returns all the items that have come back to the node since its loop started.
func returnedItems(call *node.Call) []value.Item {
	var items []value.Item
	firstRun := node.Args{Object: call.State}.Int("firstRun")
	for run := firstRun + 1; run < call.Run; run++ {
		items = append(items, node.Passed(call.Recall(run))...)
	}
	return append(items, node.Passed(call.Input, 0)...)
}
