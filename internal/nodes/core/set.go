package core

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Set describes n8n's Edit Fields node.
func Set() *node.Type {
	assignment := node.Param{Kind: node.Object, Fields: []node.Param{
		{Name: "name", Kind: node.String, Doc: "The field. Dots nest."},
		{Name: "value", Kind: node.Any, Default: "", Doc: "Its value."},
		{Name: "type", Kind: node.String, Choices: []string{"string", "number", "boolean", "array", "object"}, Doc: "What to convert the value to. With none it stays as it is."},
		ignored("id"),
	}}
	return &node.Type{
		Name:     "n8n-nodes-base.set",
		Summary:  "Builds each item anew from fields or from JSON.",
		Doc:      "Every expression sees the input item, not the fields set beside it.",
		Versions: []float64{1, 2, 3, 3.1, 3.2, 3.3, 3.4, 3.5},
		Params: []node.Param{
			{Name: "mode", Since: 3, Kind: node.String, Choices: []string{"manual", "raw"}, Default: "manual", Literal: true, Doc: "`manual` uses `assignments` or `fields`, and `raw` uses `jsonOutput`."},
			{Name: "assignments", Since: 3.3, Kind: node.Object, Fields: []node.Param{{Name: "assignments", Kind: node.List, Of: &assignment, Doc: "The fields to set."}}},
			typedFieldsParam(),
			{Name: "jsonOutput", Since: 3, Kind: node.Any, Pieces: true, Doc: "An object, or JSON text. In text, expressions that give text are inserted without escaping."},
			{Name: "includeOtherFields", Since: 3.3, Kind: node.Boolean, Default: false, Doc: "Keep fields of the input item."},
			{Name: "include", Since: 3, Kind: node.String, Choices: []string{"all", "selected", "except", "none"}, Default: "all", Doc: "Which fields of the input item to keep."},
			{Name: "includeFields", Since: 3, Kind: node.String, Doc: "For `selected`: names, separated by commas."},
			{Name: "excludeFields", Since: 3, Kind: node.String, Doc: "For `except`: names, separated by commas."},
			valuesParam(),
			{Name: "keepOnlySet", Before: 3, Kind: node.Boolean, Default: false, Doc: "Drop the fields and the binary data of the input item."},
			ignored("duplicateItem"), ignored("duplicateCount"), // n8n obeys them only in its editor
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				{Name: "dotNotation", Kind: node.Boolean, Default: true, Doc: "Read `a.b` as `b` inside `a`."},
				{Name: "ignoreConversionErrors", Since: 3, Kind: node.Boolean, Default: false, Doc: "Keep a value that cannot be converted."},
				{Name: "stripBinary", Since: 3, Kind: node.Boolean, Default: false, Doc: "Drop the binary data, which `includeOtherFields` otherwise keeps."},
				{Name: "includeBinary", Since: 3, Kind: node.Boolean, Default: false, Doc: "Before version 3.4: keep the binary data."},
			}},
		},
		Flow:        node.Moves,
		Permissions: setPermissions,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return call.Map(ctx, func(i int, args node.Args) ([]value.Item, error) {
				version := call.Node.Version
				if version < 3 {
					return []value.Item{setValues(call.Input[i], version, args)}, nil
				}
				fields, err := newFields(version, args)
				if err != nil {
					return nil, err
				}
				dots := args.Nested("options").Bool("dotNotation")
				json := &value.Object{}
				if version < 3.3 || args.Bool("includeOtherFields") {
					json = keptFields(call.Input[i].JSON, args, dots)
				}
				for name, v := range fields.All() {
					value.Field(name, dots).Set(json, v)
				}
				item := value.Item{JSON: json}
				if keepsBinary(version, args) {
					item.Binary = call.Input[i].Binary
				}
				return []value.Item{item}, nil
			})
		},
	}
}

func keepsBinary(version float64, args node.Args) bool {
	if version < 3.4 {
		return args.Nested("options").Bool("includeBinary")
	}
	return args.Bool("includeOtherFields") && args.String("include") != "none" && !args.Nested("options").Bool("stripBinary")
}

func newFields(version float64, args node.Args) (*value.Object, error) {
	if args.String("mode") == "raw" {
		fields, err := value.AsObject(args.Parts("jsonOutput").JSONValue())
		if err != nil {
			return nil, fmt.Errorf("parameters.jsonOutput: %w", err)
		}
		return fields, nil
	}
	assignments, err := typedFields(version, args)
	if err != nil {
		return nil, err
	}
	fields := &value.Object{}
	for _, a := range append(assignments, args.Nested("assignments").Objects("assignments")...) {
		v := a.Get("value")
		if value.Missing(v) {
			v = nil
		} else if converted, err := value.Convert(v, a.String("type")); err == nil {
			v = converted
		} else if !args.Nested("options").Bool("ignoreConversionErrors") {
			return nil, fmt.Errorf("field %q: %w", a.String("name"), err)
		}
		fields.Set(a.String("name"), v)
	}
	return fields, nil
}

func keptFields(input *value.Object, args node.Args, dots bool) *value.Object {
	kept := &value.Object{}
	switch args.String("include") {
	case "all":
		kept = input.Clone()
	case "except":
		kept = input.Clone()
		for _, name := range args.Names("excludeFields") {
			value.Field(name, dots).Delete(kept)
		}
	case "selected":
		for _, name := range args.Names("includeFields") {
			// n8n lifts a nested field to the top.
			path := value.Field(name, dots)
			if v, ok := path.Get(input); ok {
				kept.Set(path[len(path)-1], v)
			}
		}
	}
	return kept
}
