package transform

import (
	"context"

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
		Run: runOnAll(func(_ context.Context, call *node.Call, args node.Args) ([]value.Item, error) {
			count := min(args.Int("maxItems"), len(call.Input))
			first := 0
			if args.String("keep") == "lastItems" {
				first = len(call.Input) - count
			}
			return node.Passed(call.Input[first:first+count], first), nil
		}),
	}
}
