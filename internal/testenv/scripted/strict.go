package scripted

import (
	"errors"
	"fmt"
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
	err := checkStrict(f.Schema)
	if f.Schema["type"] != "object" || f.Schema["anyOf"] != nil {
		err = errors.New("the root must be an object")
	}
	if err != nil {
		return fmt.Errorf("invalid schema for response_format: %w", err)
	}
	return nil
}

func checkStrict(v any) error {
	schema, _ := v.(object)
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

	inner, _ := schema["anyOf"].([]any)
	if schema["items"] != nil {
		inner = append(inner, schema["items"])
	}
	definitions, _ := schema["$defs"].(object)
	for _, definition := range definitions {
		inner = append(inner, definition)
	}
	required, _ := schema["required"].([]any)
	properties, _ := schema["properties"].(object)
	for name, property := range properties {
		if !slices.Contains(required, any(name)) {
			return fmt.Errorf("required must list every property, and lacks %q", name)
		}
		inner = append(inner, property)
	}
	for _, v := range inner {
		if err := checkStrict(v); err != nil {
			return err
		}
	}
	return nil
}
