package core

import (
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// This file has the two ways in which Set listed its fields before version 3.3. Versions 1 and 2
// have "values", with a list for each type. Versions 3 to 3.2 have "fields", where each has a type.

// valueTypes names the lists in "values", in the order that n8n applies them.
var valueTypes = []string{"boolean", "number", "string"}

func valuesParam() node.Param {
	list := func(typ string, fallback any, doc string) node.Param {
		v := node.Param{Name: "value", Kind: node.Any, Default: fallback, Doc: "Its value."}
		if typ == "string" {
			v.Rewrite = nullAsEmptyText
		}
		return node.Param{Name: typ, Kind: node.List, Doc: doc, Of: node.ObjectOf(
			node.Param{Name: "name", Kind: node.String, Default: "propertyName", KeepBlank: true, Doc: "The field."},
			v,
		)}
	}
	return node.Param{Name: "values", Before: 3, Kind: node.Object, Fields: []node.Param{
		list("boolean", false, "Fields that become true or false."),
		list("number", value.Int(0), "Fields that version 2 turns into numbers where it can."),
		list("string", "", "Fields whose value stays as it is."),
	}}
}

// nullAsEmptyText is for a text that is written as null, for which n8n takes its default.
func nullAsEmptyText(v any, _ *value.Object) any {
	if v == nil {
		return ""
	}
	return v
}

// asWrittenText is nullAsEmptyText for a value that becomes text. A number keeps its digits.
func asWrittenText(v any, siblings *value.Object) any {
	if number, isNumber := v.(value.Number); isNumber {
		return string(number)
	}
	return nullAsEmptyText(v, siblings)
}

// setValues builds an item as versions 1 and 2 do.
func setValues(input value.Item, version float64, args node.Args) value.Item {
	item := value.Item{JSON: &value.Object{}}
	if !args.Bool("keepOnlySet") {
		item = value.Item{JSON: input.JSON.Clone(), Binary: input.Binary}
	}
	for _, typ := range valueTypes {
		for _, field := range args.Nested("values").Objects(typ) {
			v := convertValue(field.Get("value"), typ, version)
			path := value.Field(field.String("name"), args.Nested("options").Bool("dotNotation"))
			// An undefined value removes the field, but still creates the objects on the way to it.
			path.Set(item.JSON, value.OrNull(v))
			if v == (value.Undefined{}) {
				path.Delete(item.JSON)
			}
		}
	}
	return item
}

// convertValue converts as versions 1 and 2 do, which never fail.
func convertValue(v any, typ string, version float64) any {
	if typ == "boolean" {
		return value.Truthy(v)
	}
	_, isText := v.(string)
	if typ != "number" || !isText || version < 2 {
		return v
	}
	number, err := value.Convert(v, typ)
	if err != nil {
		return v
	}
	return number
}

func typedFieldsParam() node.Param {
	return node.Param{Name: "fields", Since: 3, Before: 3.3, Kind: node.Object, Fields: []node.Param{
		{Name: "values", Kind: node.List, Doc: "The fields to set.", Of: node.ObjectOf(
			node.Param{Name: "name", Kind: node.String, Doc: "The field."},
			node.Param{
				Name:    "type",
				Kind:    node.String,
				Choices: []string{"stringValue", "numberValue", "booleanValue", "arrayValue", "objectValue"},
				Default: "stringValue",
				Doc:     "Which of the following has its value.",
			},
			node.Param{Name: "stringValue", Kind: node.Any, Default: "", Rewrite: asWrittenText, Doc: "Text."},
			node.Param{Name: "numberValue", Kind: node.Any, Default: "", Doc: "A number."},
			node.Param{Name: "booleanValue", Kind: node.Any, Default: "true", Doc: "True or false."},
			node.Param{Name: "arrayValue", Kind: node.Any, Default: "", Doc: "A list, or JSON text."},
			node.Param{Name: "objectValue", Kind: node.Any, Default: "{}", Pieces: true, Doc: "An object, or JSON text."},
		)},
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
		assignment := value.NewObject("name", field.Get("name"), "type", strings.TrimSuffix(key, "Value"), "value", v)
		assignments = append(assignments, node.Args{Object: assignment})
	}
	return assignments, nil
}
