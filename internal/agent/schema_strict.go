package agent

// OpenAI's API holds a model to a schema only if the schema is strict: every object requires
// all its properties and allows no others, and only some keywords appear. It rejects any other
// schema. This file rewrites an ordinary schema as a strict one where that is possible.

import (
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// These are within OpenAI's limits on a strict schema. The size also keeps it below those on
// the number of properties and the length of enums.
const (
	maxStrictDepth = 10
	maxStrictSize  = 15_000
	maxStrictEnums = 1000
)

// plainKeywords are the keywords that a strict schema may have, and that hold no further schema.
var plainKeywords = []string{
	"type", "enum", "const", "title", "description", "minItems", "maxItems",
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
}

// ignoredKeywords say nothing about which answers are valid.
var ignoredKeywords = []string{"$schema", "$id", "$comment", "default", "examples", "deprecated", "readOnly", "writeOnly"}

// strict returns the schema in strict form, or false if it has none. In that form an optional
// property is required but may be null. See [Schema.withoutPlaceholders].
func (s *Schema) strict() (string, bool) {
	if !s.isObject() || len(s.text) > maxStrictSize {
		return "", false
	}
	converter := &strictConverter{}
	converted := converter.convert(s.object, 1, true)
	if converter.failed || converter.enums > maxStrictEnums {
		return "", false
	}
	return value.JSON(converted), true
}

type strictConverter struct {
	failed bool
	enums  int
}

// convert rewrites one schema. Optional properties are allowed only where
// [withoutNulls] will find them again, which is along properties and items.
func (c *strictConverter) convert(v any, depth int, allowOptional bool) *value.Object {
	schema, isObject := v.(*value.Object)
	converted := &value.Object{}
	if !isObject || depth > maxStrictDepth {
		c.failed = true
		return converted
	}
	for keyword, argument := range schema.All() {
		switch {
		case slices.Contains(ignoredKeywords, keyword):
		case slices.Contains(plainKeywords, keyword):
			converted.Set(keyword, argument)
		case keyword == "properties", keyword == "required", keyword == "additionalProperties":
			c.failed = c.failed || !hasType(schema, "object")
		case keyword == "items":
			converted.Set(keyword, c.convert(argument, depth+1, allowOptional))
		case keyword == "anyOf":
			var choices []any
			for _, choice := range listAt(schema, "anyOf") {
				choices = append(choices, c.convert(choice, depth+1, false))
			}
			converted.Set(keyword, choices)
		case keyword == "$defs" && depth == 1:
			converted.Set(keyword, c.convertEach(argument, depth+1, false))
		case keyword == "$ref" && schema.Len() == 1 && isDefinitionReference(argument):
			converted.Set(keyword, argument)
		default:
			c.failed = true
		}
	}
	c.enums += len(listAt(schema, "enum"))

	switch {
	case hasType(schema, "object"):
		c.convertProperties(schema, converted, depth, allowOptional)
	case hasType(schema, "array"):
		c.failed = c.failed || !schema.Has("items")
	}
	isTyped := schema.Has("type") != schema.Has("anyOf") || schema.Has("$ref")
	c.failed = c.failed || !isTyped
	return converted
}

func (c *strictConverter) convertEach(v any, depth int, allowOptional bool) *value.Object {
	converted := &value.Object{}
	schemas, isObject := v.(*value.Object)
	if !isObject {
		c.failed = true
		return converted
	}
	for name, schema := range schemas.All() {
		converted.Set(name, c.convert(schema, depth, allowOptional))
	}
	return converted
}

func (c *strictConverter) convertProperties(schema, converted *value.Object, depth int, allowOptional bool) {
	properties := c.convertEach(schema.Get("properties"), depth+1, allowOptional)
	required := listAt(schema, "required")

	// An object that is meant to have further properties, such as a map, has no strict form.
	closed := schema.Get("additionalProperties") == false
	namesAll := !schema.Has("additionalProperties") && properties.Len() > 0
	requiresOthers := slices.ContainsFunc(required, func(name any) bool { return !properties.Has(value.Text(name)) })
	c.failed = c.failed || !closed && !namesAll || requiresOthers

	names := []any{}
	nullable := &value.Object{}
	for name, property := range properties.All() {
		names = append(names, name)
		if !slices.Contains(required, any(name)) {
			c.failed = c.failed || !allowOptional
			property = value.NewObject("anyOf", []any{property, value.NewObject("type", "null")})
		}
		nullable.Set(name, property)
	}
	converted.Set("properties", nullable)
	converted.Set("required", names)
	converted.Set("additionalProperties", false)
}

func hasType(schema *value.Object, name string) bool {
	return schema.Get("type") == name || slices.Contains(listAt(schema, "type"), any(name))
}

func isDefinitionReference(reference any) bool {
	name, ok := strings.CutPrefix(value.Text(reference), "#/$defs/")
	return ok && !strings.Contains(name, "/")
}

// withoutPlaceholders returns an answer without the nulls that stand for absent properties in
// the strict form. An answer that fits the schema as it is stays as it is.
func (s *Schema) withoutPlaceholders(answer any) any {
	if s.validate(answer) == nil {
		return answer
	}
	return withoutNulls(answer, s.object)
}

// withoutNulls returns v without the optional properties that are null.
func withoutNulls(v, schema any) any {
	switch v := v.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = withoutNulls(item, at(schema, "items"))
		}
		return items
	case *value.Object:
		properties, _ := at(schema, "properties").(*value.Object)
		kept := &value.Object{}
		for name, member := range v.All() {
			isOptional := properties.Has(name) && !slices.Contains(listAt(schema, "required"), any(name))
			if member != nil || !isOptional {
				kept.Set(name, withoutNulls(member, properties.Get(name)))
			}
		}
		return kept
	}
	return v
}
