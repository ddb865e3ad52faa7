package core

import (
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// This file has the two ways in which Set listed its fields before version 3.3.

func valuesParam() node.Param {
	list := func(typ string, fallback any, doc string) node.Param {
		return node.Param{Name: typ, Kind: node.List, Doc: doc, Of: &node.Param{Kind: node.Object, Fields: []node.Param{
			{Name: "name", Kind: node.String, Default: "propertyName", KeepBlank: true, Doc: "The field."},
			{Name: "value", Kind: node.Any, Default: fallback, Doc: "Its value."},
		}}}
	}
	return node.Param{Name: "values", Before: 3, Kind: node.Object, Fields: []node.Param{
		list("boolean", false, "Fields that become true or false."),
		list("number", value.Int(0), "Fields that version 2 turns into numbers where it can."),
		list("string", "", "Fields whose value stays as it is."),
	}}
}

func setValues(input value.Item, version float64, args node.Args) value.Item {
	item := value.Item{JSON: &value.Object{}}
	if !args.Bool("keepOnlySet") {
		item = value.Item{JSON: input.JSON.Clone(), Binary: input.Binary}
	}
	for _, typ := range []string{"boolean", "number", "string"} {
		for _, field := range args.Nested("values").Objects(typ) {
			v := field.Get("value")
			if _, isText := v.(string); typ == "boolean" {
				v = value.Truthy(v)
			} else if typ == "number" && isText && version >= 2 {
				if n, err := value.Convert(v, typ); err == nil {
					v = n
				}
			}
			path := value.Field(field.String("name"), args.Nested("options").Bool("dotNotation"))
			if path.Set(item.JSON, value.OrNull(v)); v == (value.Undefined{}) {
				path.Delete(item.JSON)
			}
		}
	}
	return item
}

func typedFieldsParam() node.Param {
	return node.Param{Name: "fields", Since: 3, Before: 3.3, Kind: node.Object, Fields: []node.Param{
		{Name: "values", Kind: node.List, Doc: "The fields to set.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
			{Name: "name", Kind: node.String, Doc: "The field."},
			{Name: "type", Kind: node.String, Choices: []string{"stringValue", "numberValue", "booleanValue", "arrayValue", "objectValue"}, Default: "stringValue", Doc: "Which of the following has its value."},
			{Name: "stringValue", Kind: node.Any, Default: "", Doc: "Text."},
			{Name: "numberValue", Kind: node.Any, Default: "", Doc: "A number."},
			{Name: "booleanValue", Kind: node.Any, Default: "true", Doc: "True or false."},
			{Name: "arrayValue", Kind: node.Any, Default: "", Doc: "A list, or JSON text."},
			{Name: "objectValue", Kind: node.Any, Default: "{}", Pieces: true, Doc: "An object, or JSON text."},
		}}},
	}}
}

// typedFields returns the fields of versions 3 to 3.2 as assignments.
func typedFields(version float64, args node.Args) (assignments []node.Args, err error) {
	for _, field := range args.Nested("fields").Objects("values") {
		key := field.String("type")
		v := field.Parts(key).JSONValue()
		if key == "stringValue" && value.Missing(v) {
			switch {
			case version == 3 && v == nil:
				v = "null"
			case version == 3:
				v = "undefined"
			case version == 3.1 && !args.Nested("options").Bool("ignoreConversionErrors"):
				return nil, fmt.Errorf("field %q: expected text, got %s", field.String("name"), value.Describe(v))
			}
		}
		assignments = append(assignments, node.Args{Object: value.NewObject("name", field.Get("name"), "type", strings.TrimSuffix(key, "Value"), "value", v)})
	}
	return assignments, nil
}

// setPermissions says which parameters give which field, so that a trusted field stays so beside
// an untrusted one.
func setPermissions(args node.Args) node.Permissions {
	r := node.Permissions{Assigns: map[string][]string{node.AnyField: {"jsonOutput"}}}
	r.Keeps = args.Get("keepOnlySet") != true && args.Get("includeOtherFields") != false && args.String("include") != "none"
	r.TakesInput = r.Keeps && args.String("include") == "selected" // which can rename
	for _, list := range [][2]string{{"assignments", "assignments"}, {"fields", "values"}, {"values", "boolean"}, {"values", "number"}, {"values", "string"}} {
		prefix := list[0] + "." + list[1]
		// An expression can give a whole list, an entry of it, or a name.
		if len(args.Nested(list[0]).List(list[1])) == 0 {
			r.Assigns[node.AnyField] = append(r.Assigns[node.AnyField], prefix)
		}
		for i, field := range args.Nested(list[0]).Objects(list[1]) {
			parameter := fmt.Sprintf("%s[%d]", prefix, i)
			path := value.Field(field.String("name"), args.Nested("options").Bool("dotNotation"))
			if field.Object == nil || field.String("name") == node.Unknown {
				path = value.Path{node.AnyField}
			}
			if r.Assigns[path[0]] = append(r.Assigns[path[0]], parameter); len(path) > 1 && r.Keeps {
				r.Assigns[path[0]] = append(r.Assigns[path[0]], node.Kept)
			}
		}
	}
	return r
}
