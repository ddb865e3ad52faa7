package core

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Set describes n8n's Edit Fields node.
func Set() *node.Type {
	assignment := node.ObjectOf(
		node.Param{Name: "name", Kind: node.String, Doc: "The field. Dots nest."},
		node.Param{Name: "value", Kind: node.Any, Rewrite: keepDigitsOfText, Doc: "Its value."},
		node.Param{
			Name:    "type",
			Kind:    node.String,
			Choices: []string{"string", "number", "boolean", "array", "object"},
			Doc:     "What to convert the value to. With none it stays as it is.",
		},
		node.Ignored("id"),
	)
	return &node.Type{
		Name:     "n8n-nodes-base.set",
		Summary:  "Builds each item anew from fields or from JSON.",
		Doc:      "Every expression sees the input item, not the fields set beside it.",
		Versions: []float64{1, 2, 3, 3.1, 3.2, 3.3, 3.4, 3.5},
		Params: []node.Param{
			{
				Name:    "mode",
				Since:   3,
				Kind:    node.String,
				Choices: []string{"manual", "raw"},
				Default: "manual",
				Literal: true,
				Doc:     "`manual` uses `assignments` or `fields`, and `raw` uses `jsonOutput`.",
			},
			{Name: "assignments", Since: 3.3, Kind: node.Object, Fields: []node.Param{
				{Name: "assignments", Kind: node.List, Of: assignment, Doc: "The fields to set."},
			}},
			typedFieldsParam(),
			{
				Name:   "jsonOutput",
				Since:  3,
				Kind:   node.Any,
				Pieces: true,
				Doc:    "An object, or JSON text. In text, expressions that give text are inserted without escaping.",
			},
			{Name: "includeOtherFields", Since: 3.3, Kind: node.Boolean, Default: false, Doc: "Keep fields of the input item."},
			{
				Name:    "include",
				Since:   3,
				Kind:    node.String,
				Choices: []string{"all", "selected", "except", "none"},
				Default: "all",
				Doc:     "Which fields of the input item to keep.",
			},
			{Name: "includeFields", Since: 3, Kind: node.String, Doc: "For `selected`: names, separated by commas."},
			{Name: "excludeFields", Since: 3, Kind: node.String, Doc: "For `except`: names, separated by commas."},
			valuesParam(),
			{
				Name:    "keepOnlySet",
				Before:  3,
				Kind:    node.Boolean,
				Default: false,
				Doc:     "Drop the fields and the binary data of the input item.",
			},
			node.Ignored("duplicateItem"), node.Ignored("duplicateCount"), // n8n obeys these only in its editor.
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				{Name: "dotNotation", Kind: node.Boolean, Default: true, Doc: "Read `a.b` as `b` inside `a`."},
				{
					Name:    "ignoreConversionErrors",
					Since:   3,
					Kind:    node.Boolean,
					Default: false,
					Doc:     "Keep a value that cannot be converted.",
				},
				{
					Name:    "stripBinary",
					Since:   3,
					Kind:    node.Boolean,
					Default: false,
					Doc:     "Drop the binary data, which `includeOtherFields` otherwise keeps.",
				},
				{Name: "includeBinary", Since: 3, Kind: node.Boolean, Default: false, Doc: "Before version 3.4: keep the binary data."},
			}},
		},
		Flow:        node.Moves,
		Permissions: setPermissions,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return call.Map(ctx, func(i int, args node.Args) ([]value.Item, error) {
				item, err := setItem(call.Input[i], call.Node.Version, args)
				if err != nil {
					return nil, err
				}
				return []value.Item{item}, nil
			})
		},
	}
}

// keepDigitsOfText makes text of a number that is written for a field of the type string, so that an
// unquoted 1.10 does not become "1.1".
func keepDigitsOfText(v any, assignment *value.Object) any {
	if number, isNumber := v.(value.Number); isNumber && assignment.Get("type") == "string" {
		return string(number)
	}
	return v
}

// setItem builds the output item for one input item.
func setItem(input value.Item, version float64, args node.Args) (value.Item, error) {
	if version < 3 {
		return setValues(input, version, args), nil
	}
	fields, err := newFields(version, args)
	if err != nil {
		return value.Item{}, err
	}
	dots := args.Nested("options").Bool("dotNotation")
	item := value.Item{JSON: &value.Object{}}
	if version < 3.3 || args.Bool("includeOtherFields") {
		item.JSON = keptFields(input.JSON, args, dots)
	}
	for name, v := range fields.All() {
		value.Field(name, dots).Set(item.JSON, v)
	}
	if keepsBinary(version, args) {
		item.Binary = input.Binary
	}
	return item, nil
}

func keepsBinary(version float64, args node.Args) bool {
	if version < 3.4 {
		return args.Nested("options").Bool("includeBinary")
	}
	return args.Bool("includeOtherFields") && args.String("include") != "none" && !args.Nested("options").Bool("stripBinary")
}

// newFields returns the fields that the node sets, by the names that the workflow gives them.
func newFields(version float64, args node.Args) (*value.Object, error) {
	if args.String("mode") == "raw" {
		fields, err := value.AsLooseObject(args.Parts("jsonOutput").JSONValue())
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
		v, err := assignedValue(a, args.Nested("options").Bool("ignoreConversionErrors"))
		if err != nil {
			return nil, fmt.Errorf("field %q: %w", a.String("name"), err)
		}
		fields.Set(a.String("name"), v)
	}
	return fields, nil
}

// assignedValue returns the value of an assignment, converted to its type.
func assignedValue(assignment node.Args, ignoreErrors bool) (any, error) {
	v := assignment.Get("value")
	if value.Missing(v) {
		return nil, nil
	}
	converted, err := value.Convert(v, assignment.String("type"))
	if err != nil && ignoreErrors {
		return v, nil
	}
	return converted, err
}

// keptFields returns a copy of the input item's JSON with the fields that the node keeps.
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

// setPermissions says which parameters give which field, so that a trusted field stays trusted
// when an untrusted one is set beside it.
func setPermissions(args node.Args) node.Permissions {
	p := node.Permissions{Assigns: map[string][]string{node.AnyField: {"jsonOutput"}}}
	p.Keeps = args.Get("keepOnlySet") != true && args.Get("includeOtherFields") != false && args.String("include") != "none"
	// Selecting a nested field moves it to the top, so any field of the input can end up under any name.
	p.TakesInput = p.Keeps && args.String("include") == "selected"

	addAssigns(&p, args, "assignments", "assignments")
	addAssigns(&p, args, "fields", "values")
	for _, typ := range valueTypes {
		addAssigns(&p, args, "values", typ)
	}
	return p
}

// addAssigns records which top-level field each entry of the list at group.list sets. An
// expression can give the whole list, an entry or a name, and can then set any field.
func addAssigns(p *node.Permissions, args node.Args, group, list string) {
	assign := func(field, parameter string) { p.Assigns[field] = append(p.Assigns[field], parameter) }
	prefix := group + "." + list
	if len(args.Nested(group).List(list)) == 0 {
		assign(node.AnyField, prefix)
	}
	for i, entry := range args.Nested(group).Objects(list) {
		path := value.Field(entry.String("name"), args.Nested("options").Bool("dotNotation"))
		if entry.Object == nil || entry.String("name") == node.Unknown {
			path = value.Path{node.AnyField}
		}
		assign(path[0], fmt.Sprintf("%s[%d]", prefix, i))
		if len(path) > 1 && p.Keeps {
			assign(path[0], node.Kept) // Setting a.b keeps the rest of the input's a.
		}
	}
}
