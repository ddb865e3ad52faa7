// Package flow has the n8n nodes that steer an execution: they join branches,
// loop, wait, stop, and run other workflows.
package flow

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// SplitInBatches describes n8n's Loop Over Items node.
func SplitInBatches() *node.Type {
	size := func(since, before float64, fallback int) node.Param {
		return node.Param{Name: "batchSize", Since: since, Before: before, Kind: node.Integer, Min: 1, Max: 1e9, Default: value.Int(fallback), Doc: "The number of items in a batch."}
	}
	return &node.Type{
		Name:    "n8n-nodes-base.splitInBatches",
		Summary: "Gives its items a batch at a time, and the next batch whenever items come back to it.",
		Doc: "After the last batch, done gives all the items that came back. If a pass returns none, the loop ends there and done gives nothing. " +
			"Version 2 has the outputs the other way round, and version 1 has only loop. Expressions can read `noItemsLeft`, `currentRunIndex`, " +
			"`maxRunIndex` and `done` from `$('Name').context`.",
		Versions: []float64{1, 2, 3},
		Outputs:  []string{"done", "loop"},
		Params: []node.Param{
			size(3, 0, 1), size(0, 3, 10),
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				{Name: "reset", Kind: node.Boolean, Default: false, Doc: "Start again with the items that have just come. A loop inside another needs an expression here."},
			}},
		},
		Ports: func(version float64, _ node.Args) node.Ports {
			return node.Ports{Inputs: 1, Outputs: min(2, int(version))}
		},
		Flow: node.Moves,
		Run:  loop,
	}
}

// loop keeps no items between its runs, only its place among them.
func loop(ctx context.Context, call *node.Call) (node.Outputs, error) {
	args, err := call.Args(ctx, 0)
	if err != nil {
		return nil, err
	}
	state, size := node.Args{Object: call.State}, args.Int("batchSize")
	set := func(key string, n int) { state.Set(key, value.Int(n)) }

	items, first := call.Input, 0
	if !state.Has("firstRun") || args.Nested("options").Bool("reset") {
		set("firstRun", call.Run)
		set("itemsGiven", 0)
		set("currentRunIndex", 0)
		set("maxRunIndex", (len(items)+size-1)/size)
	} else {
		set("currentRunIndex", state.Int("currentRunIndex")+1)
		if items, first = call.Recall(state.Int("firstRun")); call.Node.ExecuteOnce {
			items = items[:1]
		}
	}
	from := state.Int("itemsGiven")
	to := min(from+size, len(items))
	batch := node.Passed(items[from:to], first+from)
	set("itemsGiven", to)
	state.Set("noItemsLeft", to == len(items))

	if call.Node.Version == 1 {
		if len(batch) == 0 {
			return nil, nil
		}
		return node.Outputs{batch}, nil
	}
	var done []value.Item
	if state.Set("done", len(batch) == 0); len(batch) == 0 {
		for run := state.Int("firstRun") + 1; run < call.Run; run++ {
			done = append(done, node.Passed(call.Recall(run))...)
		}
		done = append(done, node.Passed(call.Input, 0)...)
	}
	if call.Node.Version == 2 {
		return node.Outputs{batch, done}, nil
	}
	return node.Outputs{done, batch}, nil
}
