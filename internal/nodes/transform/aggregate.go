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

// Aggregate describes the node that makes one item of all.
func Aggregate() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.aggregate",
		Summary:  "Makes one item, with lists of the items' fields or of the items themselves.",
		Versions: []float64{1},
		Params: []node.Param{
			{
				Name:    "aggregate",
				Kind:    node.String,
				Choices: []string{"aggregateIndividualFields", "aggregateAllItemData"},
				Default: "aggregateIndividualFields",
				Doc:     "What to list.",
			},
			fieldsToAggregateParam(),
			{Name: "destinationFieldName", Kind: node.String, Default: "data", Doc: "For all data: the field to list the items in."},
			{
				Name:    "include",
				Kind:    node.String,
				Choices: []string{"allFields", "specifiedFields", "allFieldsExcept"},
				Default: "allFields",
				Doc:     "Which of their fields. An item that is left with none is dropped.",
			},
			node.NameList("fieldsToInclude", "For `specifiedFields`: the fields to keep."),
			node.NameList("fieldsToExclude", "For `allFieldsExcept`: the fields to leave out."),
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				dotNotationParam(),
				node.Flag("mergeLists", "Make one list of a field that holds lists."),
				node.Flag("keepMissing", "List a null where a field is null or missing."),
				node.Flag("includeBinaries", "Gather the binary data too. A name that is taken gets `_1`, `_2` and so on."),
				node.Flag("keepOnlyUnique", "Leave out files with the content of an earlier one."),
			}},
		},
		Flow: node.Mixes,
		Run:  runOnAll(aggregate),
	}
}

func fieldsToAggregateParam() node.Param {
	field := node.ObjectOf(
		node.Param{Name: "fieldToAggregate", Kind: node.String, Doc: "The field. Its list is named after its last part."},
		node.Flag("renameField", "Name the list otherwise."),
		node.Param{Name: "outputFieldName", Kind: node.String, Doc: "That name."},
	)
	return node.Param{
		Name:    "fieldsToAggregate",
		Kind:    node.Object,
		Default: value.NewObject("fieldToAggregate", []any{&value.Object{}}),
		Fields:  []node.Param{{Name: "fieldToAggregate", Kind: node.List, Doc: "The individual fields.", Of: field}},
	}
}

func aggregate(_ context.Context, call *node.Call, args node.Args) ([]value.Item, error) {
	var item value.Item
	var err error
	if args.String("aggregate") == "aggregateAllItemData" {
		item = listItems(call, args)
	} else {
		item, err = listFields(call, args)
	}
	if err != nil {
		return nil, err
	}
	options := args.Nested("options")
	if options.Bool("includeBinaries") {
		item.Binary = gatherFiles(call.Input, item.From, options.Bool("keepOnlyUnique"))
	}
	return []value.Item{item}, nil
}

// listItems makes an item with one list, which holds the JSON of the input items.
func listItems(call *node.Call, args node.Args) value.Item {
	var names []string
	var keepNamed bool
	switch args.String("include") {
	case "specifiedFields":
		names = args.Names("fieldsToInclude")
		keepNamed = true
	case "allFieldsExcept":
		names = args.Names("fieldsToExclude")
	}
	list, from := []any{}, []int{}
	for i, item := range call.Input {
		json := item.JSON
		if names != nil {
			json = filterFields(json, names, keepNamed)
			if json.Len() == 0 {
				continue
			}
		}
		list = append(list, json)
		from = append(from, i)
	}
	return value.Item{JSON: value.NewObject(args.String("destinationFieldName"), list), From: from}
}

// filterFields returns only the named fields of json or, without keepNamed, only the others.
func filterFields(json *value.Object, names []string, keepNamed bool) *value.Object {
	filtered := &value.Object{}
	for key, v := range json.All() {
		if slices.Contains(names, key) == keepNamed {
			filtered.Set(key, v)
		}
	}
	return filtered
}

// listFields makes an item with a list for each field that the node names.
func listFields(call *node.Call, args node.Args) (value.Item, error) {
	item := value.Item{JSON: &value.Object{}, From: node.Indexes(0, len(call.Input))}
	fields := args.Nested("fieldsToAggregate").Objects("fieldToAggregate")
	if fields == nil {
		return item, errors.New("parameters.fieldsToAggregate: name at least one field")
	}
	options := args.Nested("options")
	dots := !options.Bool("disableDotNotation")
	taken := map[string]bool{}
	for _, field := range fields {
		written, destination := listName(field, dots)
		if taken[written] {
			return item, fmt.Errorf("parameters.fieldsToAggregate: two fields are to be listed as %q", written)
		}
		taken[written] = true

		name := field.String("fieldToAggregate")
		if name == "" {
			continue
		}
		values, found := column(call, args, name)
		if !found {
			call.Warn("no item has the field %q", name)
		}
		list := listValues(values, options.Bool("keepMissing"), options.Bool("mergeLists"))
		value.Field(destination, dots).Set(item.JSON, list)
	}
	return item, nil
}

// listName returns the name that the workflow gives a field's list, which must be unique, and the
// field that the list goes in. They differ for a nested field: a.b is listed as b.
func listName(field node.Args, dots bool) (written, destination string) {
	if field.Bool("renameField") && field.Has("outputFieldName") {
		name := field.String("outputFieldName")
		return name, name
	}
	name := field.String("fieldToAggregate")
	if !dots {
		return name, name
	}
	return name, name[strings.LastIndexByte(name, '.')+1:]
}

func listValues(values []any, keepMissing, mergeLists bool) []any {
	list := []any{}
	for _, v := range values {
		inner, isList := v.([]any)
		if isList && !keepMissing {
			inner = slices.DeleteFunc(slices.Clone(inner), value.Missing)
			v = inner
		}
		switch {
		case isList && mergeLists:
			list = append(list, inner...)
		case keepMissing || !value.Missing(v):
			list = append(list, value.OrNull(v))
		}
	}
	return list
}

// gatherFiles returns the files of some input items. A field name that is taken gets _1, _2 and
// so on. With unique, a file that has the content of an earlier one is left out.
func gatherFiles(input []value.Item, indexes []int, unique bool) value.Binary {
	var binary value.Binary
	seenIDs := map[string]bool{}
	takenFields := map[string]bool{}
	lastSuffix := map[string]int{}
	for _, i := range indexes {
		for _, f := range input[i].Binary {
			if unique && seenIDs[f.ID] {
				continue
			}
			original := f.Field
			for takenFields[f.Field] {
				lastSuffix[original]++
				f.Field = fmt.Sprintf("%s_%d", original, lastSuffix[original])
			}
			seenIDs[f.ID] = true
			takenFields[f.Field] = true
			binary = append(binary, f)
		}
	}
	return binary
}
