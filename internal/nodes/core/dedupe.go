package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The operations of removeDuplicates.
const (
	withinInput      = "removeDuplicateInputItems"
	acrossExecutions = "removeItemsSeenInPreviousExecutions"
	clearHistory     = "clearDeduplicationHistory"
)

// RemoveDuplicates describes the node that drops items which repeat others.
func RemoveDuplicates() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.removeDuplicates",
		Summary: "Drops items that repeat others, in its input or in earlier executions.",
		Doc: "Within its input, the first of equal items stays. Every item must have the compared fields, each with the same type throughout.\n\n" +
			"Across executions, new items go to the first output and the others to the second. Items with the same new value all count as new. " +
			"They are remembered at once, even if a later node fails, and [stored like static data](expressions.md#static-data).",
		Versions: []float64{1, 1.1, 2},
		Outputs:  []string{"kept", "discarded"},
		Ports: func(_ float64, args node.Args) node.Ports {
			if args.String("operation") == acrossExecutions {
				return node.Ports{Inputs: 1, Outputs: 2}
			}
			return node.Ports{Inputs: 1, Outputs: 1}
		},
		Params: slices.Concat([]node.Param{
			{Name: "operation", Kind: node.String, Since: 2, Choices: []string{withinInput, acrossExecutions, clearHistory}, Default: withinInput, Literal: true,
				Doc: "Look within the input, look at earlier executions, or forget those."},
			{Name: "compare", Kind: node.String, Choices: []string{"allFields", "allFieldsExcept", "selectedFields"}, Default: "allFields", Doc: "Which fields make items equal."},
			{Name: "fieldsToExclude", Kind: node.Any, Doc: "For `allFieldsExcept`: a list of names, or names separated by commas. Name a nested field in full."},
			{Name: "fieldsToCompare", Kind: node.Any, Doc: "For `selectedFields`: the same."},
		}, node.Versioned(2, 0,
			node.Param{Name: "logic", Kind: node.String, Choices: []string{byKey, byNumber, byDate}, Default: byKey, Literal: true,
				Doc: "What is new: a value not seen before, a number above all before, or a date after all before."},
			node.Param{Name: "dedupeValue", Kind: node.Any, Doc: "The value, which is compared as text."},
			node.Param{Name: "incrementalDedupeValue", Kind: node.Any, Doc: "The number."},
			node.Param{Name: "dateDedupeValue", Kind: node.Any, Doc: "The date."},
			node.Param{Name: "mode", Kind: node.String, Choices: []string{"cleanDatabase"}, Ignored: true},
		), []node.Param{{Name: "options", Kind: node.Object, Fields: []node.Param{
			{Name: "disableDotNotation", Kind: node.Boolean, Default: false, Doc: "Take a dot in a name literally."},
			{Name: "removeOtherFields", Kind: node.Boolean, Default: false, Doc: "Keep only the compared fields, and no binary data."},
			{Name: "scope", Kind: node.String, Since: 2, Choices: []string{"node", "workflow"}, Default: "node",
				Doc: "Whether the history is the node's own, or shared by the workflow's nodes. Clearing needs `workflow`."},
			{Name: "historySize", Kind: node.Integer, Since: 2, Default: value.Int(10_000), Min: 1, Max: maxHistory,
				Doc: "The node fails when the remembered values and its input items together are more than this."},
		}}}),
		Check: func(args node.Args, refuse func(field, message string)) {
			field := keyParam(args.String("logic"))
			if args.String("operation") == acrossExecutions && value.Text(args.Get(field)) == "" {
				refuse(field, "it is required")
			}
		},
		Flow: node.Moves,
		Run:  runRemoveDuplicates,
	}
}

func runRemoveDuplicates(ctx context.Context, call *node.Call) (outputs node.Outputs, err error) {
	args, err := call.Args(ctx, 0)
	if err != nil {
		return nil, err
	}
	switch args.String("operation") {
	case acrossExecutions:
		outputs, err = removeSeen(ctx, call, args)
	case clearHistory:
		outputs, err = forgetSeen(ctx, call, args)
	default:
		outputs, err = removeRepeats(call, args)
	}
	if err != nil && args.Has("operation") && call.ContinuesAfter(ctx, err) { // version 1 fails as a whole
		return node.Outputs{{node.ErrorItem(0, err)}}, nil
	}
	return outputs, err
}

// comparedField is a field by its name, and the path that the name stands for.
type comparedField struct {
	name string
	path value.Path
}

func removeRepeats(call *node.Call, args node.Args) (node.Outputs, error) {
	fields, err := comparedFields(call.Input, args)
	if err != nil {
		return nil, err
	}
	var kept []value.Item
	seen, types := map[string]bool{}, make([]string, len(fields))
	for i, item := range call.Input {
		values := make([]any, len(fields))
		picked := &value.Object{}
		for f, field := range fields {
			path := field.path
			if item.JSON.Has(field.name) {
				path = value.Path{field.name}
			}
			v, ok := path.Get(item.JSON)
			switch typ := typeOf(v); {
			case !ok:
				return nil, fmt.Errorf("item %d has no field %q to compare", i, field.name)
			case v == nil && call.Node.Version != 1: // from 1.1, null goes with any type
			case types[f] != "" && types[f] != typ:
				return nil, fmt.Errorf("the field %q is %s in item %d, and %s before it", field.name, typ, i, types[f])
			default:
				types[f] = typ
			}
			values[f] = v
			if args.Nested("options").Bool("removeOtherFields") {
				path.Set(picked, v)
				item.Binary = nil
			}
		}
		if args.Nested("options").Bool("removeOtherFields") {
			item.JSON = picked
		}
		if key := value.Fingerprint(values); !seen[key] {
			seen[key], kept = true, append(kept, item.Passed(i))
		}
	}
	return node.Outputs{kept}, nil
}

func comparedFields(items []value.Item, args node.Args) (fields []comparedField, err error) {
	dots, compare := !args.Nested("options").Bool("disableDotNotation"), args.String("compare")
	taken := map[string]bool{}
	add := func(name string, path value.Path) {
		if !taken[name] {
			taken[name], fields = true, append(fields, comparedField{name, path})
		}
	}
	switch compare {
	case "selectedFields":
		for _, name := range args.Names("fieldsToCompare") {
			add(name, value.Field(name, dots))
		}
		if fields == nil {
			return nil, errors.New("parameters.fieldsToCompare: it names no field")
		}
		return fields, nil
	case "allFieldsExcept":
		for _, name := range args.Names("fieldsToExclude") {
			taken[name] = true
		}
		if len(taken) == 0 {
			return nil, errors.New("parameters.fieldsToExclude: it names no field")
		}
		if dots {
			items = items[:1] // as in n8n
		}
	}
	var walk func(path value.Path, v any)
	walk = func(path value.Path, v any) {
		o, isObject := v.(*value.Object)
		list, isList := v.([]any)
		if !isObject && !isList || !dots && len(path) > 0 {
			add(strings.Join(path, "."), path)
			return
		}
		for key, e := range o.All() {
			walk(append(slices.Clip(path), key), e)
		}
		for i, e := range list {
			walk(append(slices.Clip(path), strconv.Itoa(i)), e)
		}
	}
	for _, item := range items {
		walk(nil, item.JSON)
	}
	return fields, nil
}

// typeOf tells types apart as JavaScript's typeof does.
func typeOf(v any) string {
	switch v.(type) {
	case string:
		return "text"
	case value.Number:
		return "a number"
	case bool:
		return "a boolean"
	}
	return "an object, a list or null"
}
