package trigger

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// ErrorTrigger describes the node at which an error workflow starts.
func ErrorTrigger() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.errorTrigger",
		Summary: "Starts the workflow when an execution has failed.",
		Doc: "See [error workflows](n8n.md#error-workflows). " +
			"Started by hand, it gives the items of `--input`, or a made-up failure.",
		Versions: []float64{1},
		Role:     node.Trigger,
		Occasion: node.OnFailure,
		Fields: []node.Field{
			{
				Name: "execution", Type: "object",
				Doc: "Its `id`, `mode` and `lastNodeExecuted`, and the `error` with its `message` and `node`.",
			},
			{Name: "workflow", Type: "object", Doc: "The `id` and `name` of the workflow that failed."},
		},
		Flow:        node.Makes,
		Permissions: node.Gives("the failure that is given to", "workflow"),
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			hasInput := len(call.Input) > 1 || call.Input[0].JSON.Len() > 0
			if hasInput {
				return node.PassOn(ctx, call)
			}
			return node.Outputs{{value.Derive(0, sampleFailure())}}, nil
		},
	}
}

// sampleFailure lets a person try an error workflow without making anything fail.
func sampleFailure() *value.Object {
	failure := value.NewObject(
		"node", value.NewObject("name", "Sample", "type", "n8n-nodes-base.stopAndError"),
		"message", "nothing failed; this is a trial",
	)
	return value.NewObject(
		"execution", value.NewObject("id", "sample", "error", failure, "lastNodeExecuted", "Sample", "mode", "cli"),
		"workflow", value.NewObject("id", "sample", "name", "Sample"),
	)
}
