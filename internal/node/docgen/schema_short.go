package docgen

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// ShortForm describes the keys of the short form.
type ShortForm struct {
	// Workflow has those of the whole file, Input those of one input, and Workspace those of a workspace.
	Workflow, Input, Workspace []node.Param
	// Steps and Triggers list the kinds of each. The first whose key is there counts.
	Steps, Triggers []Kind
}

// Kind is a kind of step or of trigger. The first of its keys is the one that makes it that kind.
type Kind []node.Param

// SchemaOfBothForms is [Schema] for files that may also be in the short form.
func SchemaOfBothForms(types node.Types, form ShortForm) *value.Object {
	schema, s := graphSchema(types)
	s.allowExpressions, s.isShortForm = true, true
	short := s.define("short", s.shortWorkflowSchema(types, form))

	// While a file has no key that says which form it is in, an editor should offer the short one.
	isGraph := object("anyOf", list(object("required", list("nodes")), object("required", list("type"))))
	schema.Set("else", object("if", isGraph, "then", schema.Get("else"), "else", short))
	return schema
}

func (s schemaBuilder) shortWorkflowSchema(types node.Types, form ShortForm) *value.Object {
	// Steps hold steps, so their definition is referred to before it exists.
	steps := object("type", "array", "minItems", value.Int(1), "items", object("$ref", "#/definitions/short.step"))
	workspace := s.objectSchema("short.workspace", form.Workspace, nil)
	workspace.Set("type", list("string", "boolean", "object", "null"))
	nested := object("steps", steps, "else", steps, "on_failure", steps, "parallel", steps,
		"workspace", s.define("short.workspace", workspace))
	s.all.Set("short.step", s.kindsSchema("short.step", form.Steps, nested, types))

	trigger := s.define("short.trigger", s.kindsSchema("short.trigger", form.Triggers, nested, types))
	sideBySide := object("minProperties", value.Int(2), "propertyNames", object("enum", value.Strings(keysOf(form.Triggers))))
	nested.Set("on", object(
		"if", object("type", "array"),
		"then", object("items", trigger),
		"else", object("if", sideBySide, "else", trigger),
	))
	literal := s
	literal.allowExpressions = false
	input := literal.objectSchema("short.input", form.Input, nil)
	input.Set("type", list("object", "string", "null"))
	nested.Set("inputs", object("type", list("object", "null"), "additionalProperties", input))
	nested.Set("settings", literal.settingsSchema())

	schema := s.withNested(s.objectSchema("short", form.Workflow, []string{"$schema"}), nested)
	schema.Set("type", "object")
	schema.Set("required", list("steps"))
	return schema
}

// withNested gives those properties of a schema that nested has its schemas too.
func (s schemaBuilder) withNested(schema, nested *value.Object) *value.Object {
	properties := propertiesOf(schema)
	for key, inner := range nested.All() {
		if properties.Has(key) {
			properties.Set(key, object("allOf", list(properties.Get(key), inner)))
		}
	}
	return schema
}

// kindsSchema accepts an object of any of the kinds. One that is of none yet is offered the key of each.
func (s schemaBuilder) kindsSchema(path string, kinds []Kind, nested *value.Object, types node.Types) *value.Object {
	var firstKeys []node.Param
	var alternatives []any
	for _, kind := range kinds {
		firstKeys = append(firstKeys, kind[0])
		alternatives = append(alternatives, object("required", list(kind[0].Name)))
	}
	schema := object("properties", propertiesOf(s.objectSchema(path, firstKeys, nil)), "anyOf", alternatives)
	for _, kind := range slices.Backward(kinds) {
		name := path + "." + kind[0].Name
		ofKind := s.withNested(s.objectSchema(name, kind, nil), nested)
		if kind[0].Name == "uses" {
			ofKind.Set("allOf", s.usesCases(types))
		}
		schema = object("if", object("required", list(kind[0].Name)), "then", s.define(name, ofKind), "else", schema)
	}
	schema.Set("type", "object")
	return schema
}

// usesCases checks the key "with" against the newest version of the type that "uses" names.
func (s schemaBuilder) usesCases(types node.Types) []any {
	cases := list(object("properties", object("uses", s.define("type", typeNameSchema(types)))))
	for _, t := range types {
		s.version = t.Version(0)
		applies := hasProperty("uses", object("enum", value.Strings(acceptedNames(t))))
		// A required parameter may be among from_inputs.
		applies.Set("not", object("anyOf", list(object("required", list("version")), object("required", list("from_inputs")))))
		with := propertiesOf(s.parametersSchema(t)).Get("parameters")
		cases = append(cases, object("if", applies, "then", object("properties", object("with", with))))
	}
	return list(s.define("short.with", object("allOf", cases)))
}

func keysOf(kinds []Kind) []string {
	keys := make([]string, len(kinds))
	for i, kind := range kinds {
		keys[i] = kind[0].Name
	}
	return keys
}
