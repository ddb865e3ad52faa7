package core

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// SplitOut describes the node that turns a list into items.
func SplitOut() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.splitOut",
		Summary:  "Makes an item of each element of a list, or each value of an object.",
		Versions: []float64{1},
		Params: []node.Param{
			{Name: "fieldToSplitOut", Kind: node.String, Required: true, Doc: "The field, or several separated by commas. `$binary` makes an item of each file."},
			{Name: "include", Kind: node.String, Choices: []string{"noOtherFields", "allOtherFields", "selectedOtherFields"}, Default: "noOtherFields", Doc: "Which other fields each new item gets."},
			{Name: "fieldsToInclude", Kind: node.String, Doc: "For `selectedOtherFields`: names, separated by commas."},
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				{Name: "destinationFieldName", Kind: node.String, Doc: "The field to put each element in; one for each field that is split."},
				{Name: "disableDotNotation", Kind: node.Boolean, Default: false, Doc: "Read `a.b` as one name."},
				{Name: "includeBinary", Kind: node.Boolean, Default: false, Doc: "Give each new item the binary data of the input item."},
			}},
		},
		Flow: node.Mixes,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return call.Map(ctx, func(i int, args node.Args) ([]value.Item, error) { return splitOut(call, call.Input[i], args) })
		},
	}
}

func splitOut(call *node.Call, input value.Item, args node.Args) ([]value.Item, error) {
	fields, include := args.Names("fieldToSplitOut"), args.String("include")
	destinations := args.Nested("options").Names("destinationFieldName")
	dots := !args.Nested("options").Bool("disableDotNotation")
	if destinations != nil && len(destinations) != len(fields) {
		return nil, errors.New("parameters.options.destinationFieldName: give as many names as there are fields to split")
	}
	alone := include == "noOtherFields" && destinations == nil && len(fields) == 1

	var items []value.Item
	itemAt := func(i int) *value.Item {
		if i == len(items) {
			items = append(items, value.Item{JSON: &value.Object{}})
		}
		return &items[i]
	}
	others := input.JSON.Clone()
	for f, name := range fields {
		if name == "$binary" {
			for i := range input.Binary {
				itemAt(i).Binary = input.Binary[i : i+1]
			}
			continue
		}
		name = strings.TrimPrefix(name, "$json.")
		whole, found := value.Field(name, dots).Get(input.JSON)
		if !found {
			call.Warn("parameters.fieldToSplitOut: an item has no field %q, and gives no items for it", name)
			continue
		}
		value.Field(name, dots).Delete(others)
		if destinations != nil {
			name = destinations[f]
		}
		for i, element := range elements(whole) {
			if spread := members(element); alone && spread != nil {
				itemAt(i).JSON = spread
			} else {
				itemAt(i).JSON.Set(name, element)
			}
		}
	}

	for i, item := range items {
		if item.Binary == nil && args.Nested("options").Bool("includeBinary") {
			items[i].Binary = input.Binary
		}
		switch include {
		case "allOtherFields":
			items[i].JSON = others.Clone()
			items[i].JSON.Merge(item.JSON)
		case "selectedOtherFields":
			for _, name := range args.Names("fieldsToInclude") {
				if v, ok := value.Field(name, dots).Get(input.JSON); ok {
					item.JSON.Set(name, v)
				}
			}
		}
	}
	return items, nil
}

func elements(v any) []any {
	switch v := v.(type) {
	case []any:
		return v
	case *value.Object:
		var list []any
		for _, e := range v.All() {
			list = append(list, e)
		}
		return list
	}
	return []any{v}
}

// members returns what JavaScript's {...v} would, or nil if v has no members.
func members(v any) *value.Object {
	list, isList := v.([]any)
	if !isList {
		o, _ := v.(*value.Object)
		return o
	}
	o := &value.Object{}
	for i, e := range list {
		o.Set(strconv.Itoa(i), e)
	}
	return o
}
