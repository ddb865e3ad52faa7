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
		Params:   subworkflowParams(),
		Check: func(args node.Args, refuse func(field, message string)) {
			source := args.String("inputSource")
			if source != "" && source != "passthrough" && inputFields(args) == nil {
				refuse(source, `list at least one field, or set "inputSource": "passthrough"`)
			}
		},
		Flow: node.Moves,
		Run:  runSubworkflowTrigger,
	}
}

func subworkflowParams() []node.Param {
	inputSource := choiceParam("inputSource", "Which of the following lists the fields, or `passthrough` for all.",
		"workflowInputs", "jsonExample", "passthrough")
	field := node.Param{Kind: node.Object, Fields: []node.Param{
		{Name: "name", Kind: node.String, Required: true, Doc: "Its name."},
		{
			Name: "type", Kind: node.String, Default: "string",
			Choices: []string{"any", "string", "number", "boolean", "array", "object"},
			Doc:     "Its type, which it is for the caller to check.",
		},
	}}
	workflowInputs := node.Param{Name: "workflowInputs", Kind: node.Object, Fields: []node.Param{
		{Name: "values", Kind: node.List, Of: &field, Doc: "The fields."},
	}}
	jsonExample := node.Param{
		Name: "jsonExample", Kind: node.Map, Of: &node.Param{Kind: node.Any},
		Doc: "An item that has the fields, or JSON text.",
	}
	returnOutput := choiceParam("returnOutput", "Which runs of the last node the caller gets. From version 1.2 it gets all.",
		"lastRunOnly", "allRuns")
	returnOutput.Before = 1.2

	params := node.Versioned(1.1, 0, literal(inputSource), literal(workflowInputs), literal(jsonExample))
	return append(params, literal(returnOutput), node.Ignored("events"))
}

func runSubworkflowTrigger(_ context.Context, call *node.Call) (node.Outputs, error) {
	args := call.Binding.Constants()
	call.State.Set(node.ReturnsAllRuns, args.String("returnOutput") != "lastRunOnly")
	items := node.Passed(call.Input, 0)
	fields := inputFields(args)
	if fields == nil {
		return node.Outputs{items}, nil
	}
	for i := range items {
		items[i].JSON = &value.Object{}
		for _, name := range fields {
			items[i].JSON.Set(name, call.Input[i].JSON.Get(name))
		}
	}
	return node.Outputs{items}, nil
}

// inputFields returns the fields that the sub-workflow takes, or nil if it takes all.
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
