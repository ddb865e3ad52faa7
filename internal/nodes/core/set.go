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
		Versions: []float64{3.3, 3.4},
		Params: []node.Param{
			{Name: "mode", Kind: node.String, Choices: []string{"manual", "raw"}, Default: "manual", Literal: true, Doc: "`manual` uses `assignments`, and `raw` uses `jsonOutput`."},
			{Name: "assignments", Kind: node.Object, Fields: []node.Param{{Name: "assignments", Kind: node.List, Of: &assignment, Doc: "The fields to set."}}},
			{Name: "jsonOutput", Kind: node.Any, Pieces: true, Doc: "An object, or JSON text. In text, expressions that give text are inserted without escaping."},
			{Name: "includeOtherFields", Kind: node.Boolean, Default: false, Doc: "Keep fields of the input item."},
			{Name: "include", Kind: node.String, Choices: []string{"all", "selected", "except", "none"}, Default: "all", Doc: "Which of them."},
			{Name: "includeFields", Kind: node.String, Doc: "For `selected`: names, separated by commas."},
			{Name: "excludeFields", Kind: node.String, Doc: "For `except`: names, separated by commas."},
			ignored("duplicateItem"), ignored("duplicateCount"), // n8n obeys them only in its editor
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				{Name: "dotNotation", Kind: node.Boolean, Default: true, Doc: "Read `a.b` as `b` inside `a`."},
				{Name: "ignoreConversionErrors", Kind: node.Boolean, Default: false, Doc: "Keep a value that cannot be converted."},
				{Name: "stripBinary", Kind: node.Boolean, Default: false, Doc: "Drop the binary data, which `includeOtherFields` otherwise keeps."},
				{Name: "includeBinary", Kind: node.Boolean, Default: false, Doc: "For version 3.3: keep the binary data."},
			}},
		},
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return call.Map(ctx, func(i int, args node.Args) ([]value.Item, error) {
				fields, err := newFields(args)
				if err != nil {
					return nil, err
				}
				dots := args.Nested("options").Bool("dotNotation")
				json := keptFields(call.Input[i].JSON, args, dots)
				for name, v := range fields.All() {
					fieldPath(name, dots).Set(json, v)
				}
				item := value.Item{JSON: json}
				if keepsBinary(call.Node.Version, args) {
					item.Binary = call.Input[i].Binary
				}
				return []value.Item{item}, nil
			})
		},
	}
}

func keepsBinary(version float64, args node.Args) bool {
	if version == 3.3 {
		return args.Nested("options").Bool("includeBinary")
	}
	return args.Bool("includeOtherFields") && args.String("include") != "none" && !args.Nested("options").Bool("stripBinary")
}

func newFields(args node.Args) (*value.Object, error) {
	if args.String("mode") == "raw" {
		fields, err := value.AsObject(args.Parts("jsonOutput").JSONValue())
		if err != nil {
			return nil, fmt.Errorf("parameters.jsonOutput: %w", err)
		}
		return fields, nil
	}
	fields := &value.Object{}
	for _, a := range args.Nested("assignments").Objects("assignments") {
		v := a.Get("value")
		if value.Missing(v) {
			v = nil
		} else if converted, err := convert(v, a.String("type")); err == nil {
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
	if !args.Bool("includeOtherFields") {
		return kept
	}
	switch args.String("include") {
	case "all":
		kept = input.Clone()
	case "except":
		kept = input.Clone()
		for _, name := range fieldNames(args.String("excludeFields")) {
			fieldPath(name, dots).Delete(kept)
		}
	case "selected":
		for _, name := range fieldNames(args.String("includeFields")) {
			// n8n lifts a nested field to the top.
			path := fieldPath(name, dots)
			if v, ok := path.Get(input); ok {
				kept.Set(path[len(path)-1], v)
			}
		}
	}
	return kept
}
