// Package trigger has the n8n nodes at which something other than a person starts
// an execution, and the one that answers a webhook.
package trigger

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// ExecuteWorkflowTrigger describes the node at which a sub-workflow starts.
func ExecuteWorkflowTrigger() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.executeWorkflowTrigger",
		Summary:  "Starts the workflow with the items that another hands over, or with those of `--input`.",
		Doc:      "Where it lists fields, each item has just those, with null for the ones that it lacked.",
		Versions: []float64{1, 1.1, 1.2},
		Role:     node.Trigger,
		Occasion: node.OnCall,
		Params: append(node.Versioned(1.1, 0,
			node.Param{Name: "inputSource", Kind: node.String, Choices: []string{"workflowInputs", "jsonExample", "passthrough"}, Default: "workflowInputs", Literal: true, Doc: "Which of the following lists the fields, or `passthrough` for all."},
			node.Param{Name: "workflowInputs", Kind: node.Object, Literal: true, Fields: []node.Param{
				{Name: "values", Kind: node.List, Doc: "The fields.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
					{Name: "name", Kind: node.String, Required: true, Doc: "Its name."},
					{Name: "type", Kind: node.String, Choices: []string{"any", "string", "number", "boolean", "array", "object"}, Default: "string", Doc: "Its type, which it is for the caller to check."},
				}}},
			}},
			node.Param{Name: "jsonExample", Kind: node.Map, Of: &node.Param{Kind: node.Any}, Literal: true, Doc: "An item that has the fields, or JSON text."},
		),
			node.Param{Name: "returnOutput", Before: 1.2, Kind: node.String, Choices: []string{"lastRunOnly", "allRuns"}, Default: "lastRunOnly", Literal: true, Doc: "Which runs of the last node the caller gets. From version 1.2 it gets all."},
			node.Ignored("events"),
		),
		Check: func(args node.Args, refuse func(field, message string)) {
			if source := args.String("inputSource"); source != "" && source != "passthrough" && inputFields(args) == nil {
				refuse(source, `list at least one field, or set "inputSource": "passthrough"`)
			}
		},
		Flow: node.Moves,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			args := call.Binding.Constants()
			call.State.Set(node.ReturnsAllRuns, args.String("returnOutput") != "lastRunOnly")
			items, fields := node.Passed(call.Input, 0), inputFields(args)
			for i := 0; i < len(items) && fields != nil; i++ {
				items[i].JSON = &value.Object{}
				for _, name := range fields {
					items[i].JSON.Set(name, call.Input[i].JSON.Get(name))
				}
			}
			return node.Outputs{items}, nil
		},
	}
}

func inputFields(args node.Args) (names []string) {
	switch args.String("inputSource") {
	case "workflowInputs":
		for _, field := range args.Nested("workflowInputs").Objects("values") {
			names = append(names, field.String("name"))
		}
	case "jsonExample":
		for name := range args.Nested("jsonExample").All() {
			names = append(names, name)
		}
	}
	return names
}

// ErrorTrigger describes the node at which an error workflow starts.
func ErrorTrigger() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.errorTrigger",
		Summary:  "Starts the workflow when an execution has failed.",
		Doc:      "See [error workflows](n8n.md#error-workflows). Started by hand, it gives the items of `--input`, or a made-up failure.",
		Versions: []float64{1},
		Role:     node.Trigger,
		Occasion: node.OnFailure,
		Fields: []node.Field{
			{Name: "execution", Type: "object", Doc: "Its `id`, `mode` and `lastNodeExecuted`, and the `error` with its `message` and `node`."},
			{Name: "workflow", Type: "object", Doc: "The `id` and `name` of the workflow that failed."},
		},
		Flow:        node.Makes,
		Permissions: node.Gives("the failure that is given to", "workflow"),
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			if len(call.Input) > 1 || call.Input[0].JSON.Len() > 0 {
				return node.PassOn(ctx, call)
			}
			failure := value.NewObject("node", value.NewObject("name", "Sample", "type", "n8n-nodes-base.stopAndError"), "message", "nothing failed; this is a trial")
			return node.Outputs{{value.Derive(0, value.NewObject(
				"execution", value.NewObject("id", "sample", "error", failure, "lastNodeExecuted", "Sample", "mode", "cli"),
				"workflow", value.NewObject("id", "sample", "name", "Sample"),
			))}}, nil
		},
	}
}
