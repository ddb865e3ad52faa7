package flow

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// ExecuteWorkflow describes the node that runs a sub-workflow.
func ExecuteWorkflow() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.executeWorkflow",
		Summary:  "Runs another workflow on its items, and gives what that one's last node gave.",
		Doc:      "See [sub-workflows](n8n.md#sub-workflows) for how the other workflow is found.",
		Versions: []float64{1, 1.1, 1.2, 1.3, 1.4},
		Params: []node.Param{
			{Name: "source", Kind: node.String, Choices: []string{"database", "localFile", "parameter"}, Default: "database", Literal: true, Doc: "Which of the next three names the workflow."},
			{Name: "workflowId", Kind: node.Any, Doc: "For `database`: the id of a workflow in this one's folder, as text or as `{value: …}`."},
			{Name: "workflowPath", Kind: node.String, Doc: "For `localFile`: its file."},
			{Name: "workflowJson", Kind: node.Any, HoldsWorkflow: true, Doc: "For `parameter`: the workflow, as JSON text."},
			{Name: "workflowInputs", Since: 1.2, Kind: node.Object, Fields: []node.Param{
				{Name: "value", Kind: node.Map, Of: &node.Param{Name: "field", Kind: node.Any}, Doc: "Fields to set on each item before it is handed over."},
				{Name: "schema", Kind: node.List, Literal: true, Doc: "What the editor knows of those fields: their `id`, their `type`, and whether they are `removed`.", Of: &node.Param{Kind: node.Map, Of: &node.Param{Kind: node.Any}}},
				{Name: "attemptToConvertTypes", Kind: node.Boolean, Default: false, Doc: "Convert a value of another type, instead of failing."},
				{Name: "convertFieldsToString", Kind: node.Boolean, Default: false, Doc: "Hold fields of the type `string` to that type too, as version 1.4 always does."},
				node.Ignored("mappingMode"), node.Ignored("matchingColumns"), node.Ignored("ignoreTypeMismatchErrors"),
			}},
			{Name: "mode", Kind: node.String, Choices: []string{"once", "each"}, Default: "once", Literal: true, Doc: "Run it once with all the items, or once for each."},
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				{Name: "waitForSubWorkflow", Kind: node.Boolean, Default: true, Doc: "If false, the node passes its own items on, and the other's failure is only a warning. It still runs first."},
			}},
			node.Ignored("operation"), node.Ignored("workflowUrl"),
		},
		Check: func(args node.Args, refuse func(field, message string)) {
			if _, field, err := reference(args); err != nil {
				refuse(field, err.Error())
			}
		},
		Calls: func(args node.Args) node.WorkflowRef {
			ref, _, _ := reference(args) // Check has passed it
			return ref
		},
		Flow:        node.Delegates,
		Permissions: executePermissions,
		Run:         execute,
	}
}

func executePermissions(args node.Args) node.Permissions {
	r := node.Permissions{Keeps: true, Assigns: map[string][]string{}}
	r.Guard(node.Guard{As: "a workflow to run", Instead: "Name the workflow here, and choose among several with a Switch"}, "workflowId", "workflowPath", "workflowJson")
	fields := args.Nested("workflowInputs").Nested("value")
	for name := range fields.All() {
		r.Assigns[name] = []string{"workflowInputs.value." + name}
	}
	if fields.Len() == 0 {
		r.Assigns[node.AnyField] = []string{"workflowInputs"}
	}
	return r
}

// reference returns the workflow that is meant, and the parameter that says so.
func reference(args node.Args) (ref node.WorkflowRef, field string, err error) {
	switch args.String("source") {
	case "database":
		if field, ref.ID = "workflowId", args.String("workflowId"); args.Nested(field).Object != nil {
			ref.ID = args.Nested(field).String("value")
		}
	case "localFile":
		field, ref.Path = "workflowPath", args.String("workflowPath")
	default:
		field, ref.Document = "workflowJson", value.OrNull(args.Get("workflowJson"))
		if text, isText := ref.Document.(string); isText && text != node.Unknown {
			if ref.Document, err = value.Parse(text); err != nil {
				return ref, field, fmt.Errorf("invalid JSON: %w", err)
			}
		} else if ref.Document != nil && !isText {
			// Its expressions would be taken for the caller's.
			return ref, field, errors.New("expected JSON text; put the workflow in quotes, or in a file of its own")
		}
	}
	if ref.ID == "" && ref.Path == "" && ref.Document == nil {
		err = errors.New("it is required")
	}
	return ref, field, err
}

func execute(ctx context.Context, call *node.Call) (node.Outputs, error) {
	// Every item is prepared first, so that a bad last one costs nothing.
	items, args := make([]value.Item, len(call.Input)), make([]node.Args, len(call.Input))
	for i, item := range call.Input {
		var err error
		if args[i], err = call.Args(ctx, i); err == nil {
			items[i], err = mapInputs(item.Passed(i), call.Node.Version, args[i].Nested("workflowInputs"))
		}
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
	}
	each, size := args[0].String("mode") == "each", len(items)
	if each {
		size = 1
	}
	outputs := node.Outputs{nil}
	for first := 0; first < len(items); first += size {
		answer, err := runOn(ctx, call, args[first], items[first:first+size], first)
		switch {
		case err != nil && call.ContinuesAfter(ctx, err):
			answer = node.Outputs{{node.ErrorItem(first, err)}}
			answer[0][0].From = node.Indexes(first, size)
		case err != nil && each && len(items) > 1:
			return nil, fmt.Errorf("item %d: %w", first, err)
		case err != nil:
			return nil, err
		}
		for output, given := range answer {
			if output == len(outputs) {
				outputs = append(outputs, nil)
			}
			outputs[output] = append(outputs[output], given...)
		}
	}
	return outputs, nil
}

// runOn runs the workflow on items, which are the node's from the index first on.
func runOn(ctx context.Context, call *node.Call, args node.Args, items []value.Item, first int) (node.Outputs, error) {
	ref, field, err := reference(args)
	if err != nil {
		return nil, fmt.Errorf("parameters.%s: %w", field, err)
	}
	answer, err := call.RunWorkflow(ctx, ref, items)
	if !args.Nested("options").Bool("waitForSubWorkflow") && ctx.Err() == nil {
		if err != nil {
			call.Warn("%v; the node was told not to wait for it, and goes on", err)
		}
		return node.Outputs{node.Passed(items, first)}, nil
	}
	all := node.Indexes(first, len(items))
	for _, given := range answer {
		for i := range given {
			if given[i].From == nil || len(items) == 1 {
				given[i].From = all
			}
		}
	}
	return answer, err
}

// mapInputs sets the fields that the node hands over.
func mapInputs(item value.Item, version float64, inputs node.Args) (value.Item, error) {
	fields, schema := inputs.Nested("value"), inputs.Objects("schema")
	if fields.Len() == 0 && schema == nil {
		return item, nil
	}
	item.JSON = item.JSON.Clone()
	for name, v := range fields.All() {
		if item.JSON.Set(name, v); v == (value.Undefined{}) {
			item.JSON.Delete(name)
		}
	}
	for _, field := range schema {
		name, typ := field.String("id"), field.String("type")
		v, unchecked := fields.Get(name), typ == "" || typ == "any" || typ == "string" && version < 1.4 && !inputs.Bool("convertFieldsToString")
		if field.Bool("removed") {
			item.JSON.Delete(name)
			continue
		} else if value.Missing(v) || unchecked || value.HasType(v, typ) {
			continue
		}
		converted, err := value.Convert(v, typ)
		if err == nil && !inputs.Bool("attemptToConvertTypes") {
			err = fmt.Errorf("expected the type %s, got %s; convert it, or set attemptToConvertTypes", typ, value.Describe(v))
		}
		if err != nil {
			return item, fmt.Errorf("parameters.workflowInputs.value.%s: %w", name, err)
		}
		item.JSON.Set(name, converted)
	}
	return item, nil
}
