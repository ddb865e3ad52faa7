// Package transform has the n8n nodes that work on all their items together.
package transform

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func flag(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.Boolean, Default: false, Doc: doc}
}

func noDots() node.Param { return flag("disableDotNotation", "Read `a.b` as one name.") }

// whole makes the Run of a node that reads its parameters once, for the first item.
func whole(f func(ctx context.Context, call *node.Call, args node.Args) ([]value.Item, error)) func(context.Context, *node.Call) (node.Outputs, error) {
	return func(ctx context.Context, call *node.Call) (node.Outputs, error) {
		args, err := call.Args(ctx, 0)
		if err != nil {
			return nil, err
		}
		items, err := f(ctx, call, args)
		return node.Outputs{items}, err
	}
}

// column returns a field of every item, and whether any has it.
func column(call *node.Call, args node.Args, name string) (values []any, found bool) {
	field := value.Reader(name, !args.Nested("options").Bool("disableDotNotation"))
	values = make([]any, len(call.Input))
	for i, item := range call.Input {
		values[i] = field(item.JSON)
		found = found || values[i] != value.Undefined{}
	}
	return values, found
}

// Aggregate describes the node that makes one item of all.
func Aggregate() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.aggregate",
		Summary:  "Makes one item, with lists of the items' fields or of the items themselves.",
		Versions: []float64{1},
		Params: []node.Param{
			{Name: "aggregate", Kind: node.String, Choices: []string{"aggregateIndividualFields", "aggregateAllItemData"}, Default: "aggregateIndividualFields", Doc: "What to list."},
			{Name: "fieldsToAggregate", Kind: node.Object, Default: value.NewObject("fieldToAggregate", []any{&value.Object{}}), Fields: []node.Param{
				{Name: "fieldToAggregate", Kind: node.List, Doc: "The individual fields.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
					{Name: "fieldToAggregate", Kind: node.String, Doc: "The field. Its list is named after its last part."},
					flag("renameField", "Name the list otherwise."),
					{Name: "outputFieldName", Kind: node.String, Doc: "That name."},
				}}},
			}},
			{Name: "destinationFieldName", Kind: node.String, Default: "data", Doc: "For all data: the field to list the items in."},
			{Name: "include", Kind: node.String, Choices: []string{"allFields", "specifiedFields", "allFieldsExcept"}, Default: "allFields", Doc: "Which of their fields. An item that is left with none is dropped."},
			{Name: "fieldsToInclude", Kind: node.String, Doc: "For `specifiedFields`: names, separated by commas."},
			{Name: "fieldsToExclude", Kind: node.String, Doc: "For `allFieldsExcept`: names, separated by commas."},
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				noDots(),
				flag("mergeLists", "Make one list of a field that holds lists."),
				flag("keepMissing", "List a null where a field is null or missing."),
				flag("includeBinaries", "Gather the binary data too. A name that is taken gets `_1`, `_2` and so on."),
				flag("keepOnlyUnique", "Leave out files with the content of an earlier one."),
			}},
		},
		Flow: node.Mixes,
		Run: whole(func(_ context.Context, call *node.Call, args node.Args) (_ []value.Item, err error) {
			var item value.Item
			if args.String("aggregate") == "aggregateAllItemData" {
				item = listItems(call, args)
			} else if item, err = listFields(call, args); err != nil {
				return nil, err
			}
			if options := args.Nested("options"); options.Bool("includeBinaries") {
				item.Binary = gather(call.Input, item.From, options.Bool("keepOnlyUnique"))
			}
			return []value.Item{item}, nil
		}),
	}
}

func listItems(call *node.Call, args node.Args) value.Item {
	var names []string
	only := args.String("include") == "specifiedFields"
	if only {
		names = args.Names("fieldsToInclude")
	} else if args.String("include") == "allFieldsExcept" {
		names = args.Names("fieldsToExclude")
	}
	list, from := []any{}, []int{}
	for i, item := range call.Input {
		json := item.JSON
		if names != nil {
			json = &value.Object{}
			for key, v := range item.JSON.All() {
				if slices.Contains(names, key) == only {
					json.Set(key, v)
				}
			}
		}
		if names == nil || json.Len() > 0 {
			list, from = append(list, json), append(from, i)
		}
	}
	return value.Item{JSON: value.NewObject(args.String("destinationFieldName"), list), From: from}
}

func listFields(call *node.Call, args node.Args) (value.Item, error) {
	item := value.Item{JSON: &value.Object{}, From: node.Indexes(0, len(call.Input))}
	fields, options := args.Nested("fieldsToAggregate").Objects("fieldToAggregate"), args.Nested("options")
	if fields == nil {
		return item, errors.New("parameters.fieldsToAggregate: name at least one field")
	}
	dots := !options.Bool("disableDotNotation")
	var taken []string
	for _, field := range fields {
		name := field.String("fieldToAggregate")
		given, destination := name, name
		if dots {
			destination = name[strings.LastIndexByte(name, '.')+1:]
		}
		if field.Bool("renameField") && field.Has("outputFieldName") {
			given, destination = field.String("outputFieldName"), field.String("outputFieldName")
		}
		if slices.Contains(taken, given) {
			return item, fmt.Errorf("parameters.fieldsToAggregate: two fields are to be listed as %q", given)
		} else if taken = append(taken, given); name == "" {
			continue
		}
		values, found := column(call, args, name)
		if !found {
			call.Warn("no item has the field %q", name)
		}
		value.Field(destination, dots).Set(item.JSON, listValues(values, options.Bool("keepMissing"), options.Bool("mergeLists")))
	}
	return item, nil
}

func listValues(values []any, keepMissing, mergeLists bool) []any {
	list := []any{}
	for _, v := range values {
		inner, isList := v.([]any)
		if isList && !keepMissing {
			inner = slices.DeleteFunc(slices.Clone(inner), value.Missing)
			v = inner
		}
		if isList && mergeLists {
			list = append(list, inner...)
		} else if keepMissing || !value.Missing(v) {
			list = append(list, value.OrNull(v))
		}
	}
	return list
}

func gather(input []value.Item, indexes []int, unique bool) (binary value.Binary) {
	seen, taken, tried := map[string]bool{}, map[string]bool{}, map[string]int{}
	for _, i := range indexes {
		for _, f := range input[i].Binary {
			if unique && seen[f.ID] {
				continue
			}
			for field := f.Field; taken[f.Field]; {
				tried[field]++
				f.Field = fmt.Sprint(field, "_", tried[field])
			}
			seen[f.ID], taken[f.Field], binary = true, true, append(binary, f)
		}
	}
	return binary
}
