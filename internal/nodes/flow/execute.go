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
			{
				Name:    "source",
				Kind:    node.String,
				Choices: []string{"database", "localFile", "parameter"},
				Default: "database",
				Literal: true,
				Doc:     "Which of the next three names the workflow.",
			},
			{
				Name: "workflowId",
				Kind: node.Any,
				Doc:  "For `database`: the id of a workflow in this one's folder, as text or as `{value: …}`.",
			},
			{Name: "workflowPath", Kind: node.String, Doc: "For `localFile`: its file."},
			{Name: "workflowJson", Kind: node.Any, HoldsWorkflow: true, Doc: "For `parameter`: the workflow, as JSON text."},
			workflowInputsParam(),
			{
				Name:    "mode",
				Kind:    node.String,
				Choices: []string{"once", "each"},
				Default: "once",
				Literal: true,
				Doc:     "Run it once with all the items, or once for each.",
			},
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				{
					Name:    "waitForSubWorkflow",
					Kind:    node.Boolean,
					Default: true,
					Doc:     "If false, the node passes its own items on, and the other's failure is only a warning. It still runs first.",
				},
			}},
			node.Ignored("operation"), node.Ignored("workflowUrl"),
		},
		Check: func(args node.Args, refuse func(field, message string)) {
			if _, field, err := reference(args); err != nil {
				refuse(field, err.Error())
			}
		},
		Calls: func(args node.Args) node.WorkflowRef {
			ref, _, _ := reference(args) // Check has already reported any error.
			return ref
		},
		Flow:        node.Delegates,
		Permissions: executePermissions,
		Run:         execute,
	}
}

func workflowInputsParam() node.Param {
	return node.Param{Name: "workflowInputs", Since: 1.2, Kind: node.Object, Fields: []node.Param{
		{
			Name: "value",
			Kind: node.Map,
			Of:   &node.Param{Name: "field", Kind: node.Any},
			Doc:  "Fields to set on each item before it is handed over.",
		},
		{
			Name:    "schema",
			Kind:    node.List,
			Literal: true,
			Doc:     "What the editor knows of those fields: their `id`, their `type`, and whether they are `removed`.",
			Of:      &node.Param{Kind: node.Map, Of: &node.Param{Kind: node.Any}},
		},
		node.Flag("attemptToConvertTypes", "Convert a value of another type, instead of failing."),
		node.Flag("convertFieldsToString", "Hold fields of the type `string` to that type too, as version 1.4 always does."),
		node.Ignored("mappingMode"), node.Ignored("matchingColumns"), node.Ignored("ignoreTypeMismatchErrors"),
	}}
}

func executePermissions(args node.Args) node.Permissions {
	p := node.Permissions{Keeps: true, Assigns: map[string][]string{}}
	guard := node.Guard{As: "a workflow to run", Instead: "Name the workflow here, and choose among several with a Switch"}
	p.Guard(guard, "workflowId", "workflowPath", "workflowJson")
	fields := args.Nested("workflowInputs").Nested("value")
	for name := range fields.All() {
		p.Assigns[name] = []string{"workflowInputs.value." + name}
	}
	if fields.Len() == 0 {
		p.Assigns[node.AnyField] = []string{"workflowInputs"}
	}
	return p
}

// reference returns the workflow to run, and the name of the parameter that gives it.
func reference(args node.Args) (ref node.WorkflowRef, field string, err error) {
	switch args.String("source") {
	case "database":
		field = "workflowId"
		ref.ID = args.String(field)
		if locator := args.Nested(field); locator.Object != nil {
			ref.ID = locator.String("value")
		}
	case "localFile":
		field = "workflowPath"
		ref.Path = args.String(field)
	default:
		field = "workflowJson"
		ref.Document, err = inlineDocument(args.Get(field))
		if err != nil {
			return ref, field, err
		}
	}
	if ref.ID == "" && ref.Path == "" && ref.Document == nil {
		return ref, field, errors.New("it is required")
	}
	return ref, field, nil
}

// inlineDocument reads the workflowJson parameter. It returns nil if that is missing.
func inlineDocument(v any) (any, error) {
	if value.Missing(v) {
		return nil, nil
	}
	text, isText := v.(string)
	if !isText {
		// The expressions in an object would be evaluated as the calling workflow's own.
		return nil, errors.New("expected JSON text; put the workflow in quotes, or in a file of its own")
	}
	if text == node.Unknown {
		return text, nil
	}
	document, err := value.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	return document, nil
}

func execute(ctx context.Context, call *node.Call) (node.Outputs, error) {
	// Every item is prepared first, so that a mistake in the last one costs no runs.
	items, args, err := prepareItems(ctx, call)
	if err != nil {
		return nil, err
	}
	batchSize := len(items)
	if args[0].String("mode") == "each" {
		batchSize = 1
	}
	outputs := node.Outputs{nil}
	for first := 0; first < len(items); first += batchSize {
		result, err := runOn(ctx, call, args[first], items[first:first+batchSize], first)
		switch {
		case err != nil && call.ContinuesAfter(ctx, err):
			failure := node.ErrorItem(first, err)
			failure.From = node.Indexes(first, batchSize)
			result = node.Outputs{{failure}}
		case err != nil && batchSize < len(items):
			return nil, fmt.Errorf("item %d: %w", first, err)
		case err != nil:
			return nil, err
		}
		outputs = appendOutputs(outputs, result)
	}
	return outputs, nil
}

// prepareItems returns each input item as it is handed over, and the parameters for it.
func prepareItems(ctx context.Context, call *node.Call) ([]value.Item, []node.Args, error) {
	items := make([]value.Item, len(call.Input))
	args := make([]node.Args, len(call.Input))
	for i, item := range call.Input {
		var err error
		args[i], err = call.Args(ctx, i)
		if err != nil {
			return nil, nil, fmt.Errorf("item %d: %w", i, err)
		}
		items[i], err = mapInputs(item.Passed(i), call.Node.Version, args[i].Nested("workflowInputs"))
		if err != nil {
			return nil, nil, fmt.Errorf("item %d: %w", i, err)
		}
	}
	return items, args, nil
}

// appendOutputs adds the items of each output of more to the same output of outputs.
func appendOutputs(outputs, more node.Outputs) node.Outputs {
	for i, items := range more {
		if i == len(outputs) {
			outputs = append(outputs, nil)
		}
		outputs[i] = append(outputs[i], items...)
	}
	return outputs
}

// runOn runs the sub-workflow on items. The first of them has the index first in the node's input.
func runOn(ctx context.Context, call *node.Call, args node.Args, items []value.Item, first int) (node.Outputs, error) {
	ref, field, err := reference(args)
	if err != nil {
		return nil, fmt.Errorf("parameters.%s: %w", field, err)
	}
	result, err := call.RunWorkflow(ctx, ref, items)
	if !args.Nested("options").Bool("waitForSubWorkflow") && ctx.Err() == nil && !node.IsFatal(err) {
		if err != nil {
			call.Warn("%v; the node was told not to wait for it, and goes on", err)
		}
		return node.Outputs{node.Passed(items, first)}, nil
	}
	// An item whose origin is unknown descends from all that the sub-workflow was given.
	all := node.Indexes(first, len(items))
	for _, given := range result {
		if len(given)*(len(all)-1) > node.MaxFurtherOrigins {
			all = []int{first, first + len(items) - 1} // These two stand for them all.
		}
		for i := range given {
			if given[i].From == nil || len(items) == 1 {
				given[i].From = all
			}
		}
	}
	return result, err
}

// mapInputs sets the fields that the node hands over, and holds them to the types of the schema.
func mapInputs(item value.Item, version float64, inputs node.Args) (value.Item, error) {
	fields, schema := inputs.Nested("value"), inputs.Objects("schema")
	if fields.Len() == 0 && schema == nil {
		return item, nil
	}
	item.JSON = item.JSON.Clone()
	for name, v := range fields.All() {
		if v == (value.Undefined{}) {
			item.JSON.Delete(name)
			continue
		}
		item.JSON.Set(name, v)
	}
	checksStrings := version >= 1.4 || inputs.Bool("convertFieldsToString")
	for _, field := range schema {
		name, typ := field.String("id"), field.String("type")
		if field.Bool("removed") {
			item.JSON.Delete(name)
			continue
		}
		v := fields.Get(name)
		acceptsAnything := typ == "" || typ == "any" || typ == "string" && !checksStrings
		if acceptsAnything || value.Missing(v) || value.HasType(v, typ) {
			continue
		}
		converted, err := convertInput(v, typ, inputs.Bool("attemptToConvertTypes"))
		if err != nil {
			return item, fmt.Errorf("parameters.workflowInputs.value.%s: %w", name, err)
		}
		item.JSON.Set(name, converted)
	}
	return item, nil
}

// convertInput converts a value that has the wrong type. It suggests the option only if that would help.
func convertInput(v any, typ string, allowed bool) (any, error) {
	converted, err := value.Convert(v, typ)
	if err != nil {
		return nil, err
	}
	if !allowed {
		return nil, fmt.Errorf("expected the type %s, got %s; convert it, or set attemptToConvertTypes", typ, value.Describe(v))
	}
	return converted, nil
}
