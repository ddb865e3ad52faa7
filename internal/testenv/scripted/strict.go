package scripted

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// responseFormat is the schema that a request to OpenAI's API asks the answer to fit.
type responseFormat struct {
	Strict bool
	Schema object
}

// check refuses a strict schema that breaks the rules in OpenAI's guide to structured outputs.
func (f responseFormat) check() error {
	if !f.Strict {
		return nil
	}
	if f.Schema["type"] != "object" || f.Schema["anyOf"] != nil {
		return errors.New("invalid schema for response_format: the root must be an object")
	}
	if err := checkStrict(f.Schema); err != nil {
		return fmt.Errorf("invalid schema for response_format: %w", err)
	}
	return nil
}

// checkStrict checks a schema, and all the schemas inside it.
func checkStrict(v any) error {
	schema, _ := v.(object)
	if err := checkKeywords(schema); err != nil {
		return err
	}
	if err := checkAllRequired(schema); err != nil {
		return err
	}
	for _, inner := range subschemas(schema) {
		if err := checkStrict(inner); err != nil {
			return err
		}
	}
	return nil
}

func checkKeywords(schema object) error {
	unsupported := []string{
		"allOf", "oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas",
		"patternProperties", "propertyNames", "minProperties", "maxProperties", "uniqueItems", "contains",
	}
	for _, keyword := range unsupported {
		if schema[keyword] != nil {
			return fmt.Errorf("%q is not permitted", keyword)
		}
	}
	if schema["type"] == nil && schema["anyOf"] == nil && schema["$ref"] == nil {
		return errors.New("a schema must have a type")
	}
	if schema["type"] == "object" && schema["additionalProperties"] != false {
		return errors.New("additionalProperties must be false")
	}
	if schema["type"] == "array" && schema["items"] == nil {
		return errors.New("an array must have items")
	}
	return nil
}

func checkAllRequired(schema object) error {
	required, _ := schema["required"].([]any)
	properties, _ := schema["properties"].(object)
	for name := range properties {
		if !slices.Contains(required, any(name)) {
			return fmt.Errorf("required must list every property, and lacks %q", name)
		}
	}
	return nil
}

func subschemas(schema object) []any {
	inner, _ := schema["anyOf"].([]any)
	if schema["items"] != nil {
		inner = append(inner, schema["items"])
	}
	for _, keyword := range []string{"$defs", "properties"} {
		byName, _ := schema[keyword].(object)
		inner = slices.AppendSeq(inner, maps.Values(byName))
	}
	return inner
}
