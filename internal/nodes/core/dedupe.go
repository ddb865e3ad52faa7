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
		Doc: "Within its input, the first of equal items stays. " +
			"Every item must have the compared fields, each with the same type throughout.\n\n" +
			"Across executions, new items go to the first output and the others to the second. " +
			"Items with the same new value all count as new. " +
			"They are remembered at once, even if a later node fails, and [stored like static data](expressions.md#static-data).",
		Versions: []float64{1, 1.1, 2},
		Outputs:  []string{"kept", "discarded"},
		Ports: func(_ float64, args node.Args) node.Ports {
			if args.String("operation") == acrossExecutions {
				return node.Ports{Inputs: 1, Outputs: 2}
			}
			return node.Ports{Inputs: 1, Outputs: 1}
		},
		Params: removeDuplicatesParams(),
		Check: func(args node.Args, refuse func(field, message string)) {
			field := keyParam(args.String("logic"))
			if args.String("operation") == acrossExecutions && args.String(field) == "" {
				refuse(field, "it is required")
			}
		},
		Flow: node.Moves,
		Run:  runRemoveDuplicates,
	}
}

func removeDuplicatesParams() []node.Param {
	params := []node.Param{
		{
			Name:    "operation",
			Kind:    node.String,
			Since:   2,
			Choices: []string{withinInput, acrossExecutions, clearHistory},
			Default: withinInput,
			Literal: true,
			Doc:     "Look within the input, look at earlier executions, or forget those.",
		},
		{
			Name:    "compare",
			Kind:    node.String,
			Choices: []string{"allFields", "allFieldsExcept", "selectedFields"},
			Default: "allFields",
			Doc:     "Which fields make items equal.",
		},
		node.NameList("fieldsToExclude", "For `allFieldsExcept`: the fields that do not count. Name a nested field in full."),
		node.NameList("fieldsToCompare", "For `selectedFields`: the fields that count."),
	}
	history := node.Versioned(2, 0,
		node.Param{
			Name:    "logic",
			Kind:    node.String,
			Choices: []string{byKey, byNumber, byDate},
			Default: byKey,
			Literal: true,
			Doc:     "What is new: a value not seen before, a number above all before, or a date after all before.",
		},
		node.Param{Name: "dedupeValue", Kind: node.Any, Doc: "The value, which is compared as text."},
		node.Param{Name: "incrementalDedupeValue", Kind: node.Any, Doc: "The number."},
		node.Param{Name: "dateDedupeValue", Kind: node.Any, Doc: "The date."},
		node.Param{Name: "mode", Kind: node.String, Choices: []string{"cleanDatabase"}, Ignored: true},
	)
	options := node.Param{Name: "options", Kind: node.Object, Fields: []node.Param{
		node.Flag("disableDotNotation", "Take a dot in a name literally."),
		node.Flag("removeOtherFields", "Keep only the compared fields, and no binary data."),
		{
			Name:    "scope",
			Kind:    node.String,
			Since:   2,
			Choices: []string{"node", "workflow"},
			Default: "node",
			Doc:     "Whether the history is the node's own, or shared by the workflow's nodes. Clearing needs `workflow`.",
		},
		{
			Name:    "historySize",
			Kind:    node.Integer,
			Since:   2,
			Default: value.Int(10_000),
			Min:     1,
			Max:     maxHistory,
			Doc:     "The node fails when the remembered values and its input items together are more than this.",
		},
	}}
	return slices.Concat(params, history, []node.Param{options})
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
	// Version 1, which has no operation, fails as a whole.
	if err != nil && args.Has("operation") && call.ContinuesAfter(ctx, err) {
		return node.Outputs{{node.ErrorItem(0, err)}}, nil
	}
	return outputs, err
}

// comparedField is a field by its name, and the path that the name stands for.
type comparedField struct {
	name string
	path value.Path
}

// pathIn returns where the field is in an item. A key that is spelled like the name, dots and all, comes first.
func (f comparedField) pathIn(json *value.Object) value.Path {
	if json.Has(f.name) {
		return value.Path{f.name}
	}
	return f.path
}

// removeRepeats keeps the first of each set of equal items in the input.
func removeRepeats(call *node.Call, args node.Args) (node.Outputs, error) {
	fields, err := comparedFields(call.Input, args)
	if err != nil {
		return nil, err
	}
	// From version 1.1 on, null goes with any type.
	reader := keyReader{fields: fields, types: make([]string, len(fields)), nullIsAnyType: call.Node.Version != 1}
	var kept []value.Item
	seen := map[string]bool{}
	for i, item := range call.Input {
		values, err := reader.read(i, item.JSON)
		if err != nil {
			return nil, err
		}
		key := value.Fingerprint(values)
		if seen[key] {
			continue
		}
		seen[key] = true
		if args.Nested("options").Bool("removeOtherFields") {
			item = withOnlyFields(item, fields, values)
		}
		kept = append(kept, item.Passed(i))
	}
	return node.Outputs{kept}, nil
}

// keyReader reads the compared fields of one item after another, and checks that each keeps its type.
type keyReader struct {
	fields []comparedField
	// types holds the type that each field has had so far.
	types         []string
	nullIsAnyType bool
}

func (r *keyReader) read(index int, json *value.Object) ([]any, error) {
	values := make([]any, len(r.fields))
	for i, field := range r.fields {
		v, ok := field.pathIn(json).Get(json)
		if !ok {
			return nil, fmt.Errorf("item %d has no field %q to compare", index, field.name)
		}
		values[i] = v
		if v == nil && r.nullIsAnyType {
			continue
		}
		typ := typeOf(v)
		if r.types[i] != "" && r.types[i] != typ {
			return nil, fmt.Errorf("the field %q is %s in item %d, and %s before it", field.name, typ, index, r.types[i])
		}
		r.types[i] = typ
	}
	return values, nil
}

func withOnlyFields(item value.Item, fields []comparedField, values []any) value.Item {
	json := &value.Object{}
	for i, field := range fields {
		field.pathIn(item.JSON).Set(json, values[i])
		item.Binary = nil
	}
	item.JSON = json
	return item
}

// comparedFields returns the fields that decide whether two items are equal.
func comparedFields(items []value.Item, args node.Args) ([]comparedField, error) {
	list := fieldList{dots: !args.Nested("options").Bool("disableDotNotation"), skip: map[string]bool{}}
	switch args.String("compare") {
	case "selectedFields":
		for _, name := range args.Names("fieldsToCompare") {
			list.add(name, value.Field(name, list.dots))
		}
		if list.fields == nil {
			return nil, errors.New("parameters.fieldsToCompare: it names no field")
		}
		return list.fields, nil
	case "allFieldsExcept":
		for _, name := range args.Names("fieldsToExclude") {
			list.skip[name] = true
		}
		if len(list.skip) == 0 {
			return nil, errors.New("parameters.fieldsToExclude: it names no field")
		}
		if list.dots {
			items = items[:1] // In this case n8n takes the fields of the first item only.
		}
	}
	for _, item := range items {
		list.addAll(nil, item.JSON)
	}
	return list.fields, nil
}

// fieldList collects fields, each name once.
type fieldList struct {
	fields []comparedField
	// dots says that a dot in a name leads to a nested field.
	dots bool
	// skip holds the names that are excluded, or are in the list already.
	skip map[string]bool
}

func (l *fieldList) add(name string, path value.Path) {
	if !l.skip[name] {
		l.skip[name] = true
		l.fields = append(l.fields, comparedField{name: name, path: path})
	}
}

// addAll adds the fields inside v, which is at path: the innermost ones with dots, and otherwise the top-level ones.
func (l *fieldList) addAll(path value.Path, v any) {
	o, isObject := v.(*value.Object)
	elements, isList := v.([]any)
	descends := (isObject || isList) && (l.dots || len(path) == 0)
	if !descends {
		l.add(strings.Join(path, "."), path)
		return
	}
	for key, e := range o.All() {
		l.addAll(append(slices.Clip(path), key), e)
	}
	for i, e := range elements {
		l.addAll(append(slices.Clip(path), strconv.Itoa(i)), e)
	}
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
