package agent

import (
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Schema is a JSON Schema that an agent's answer must satisfy.
type Schema struct {
	// object and text are the schema as a CLI is given it.
	object   *value.Object
	text     string
	resolved *jsonschema.Resolved
}

// ParseSchema reads a schema of draft 2020-12 or 7, given as an object or as JSON
// text. It fetches nothing: a reference to another document is an error.
func ParseSchema(v any) (*Schema, error) {
	given, err := value.AsObject(v)
	if err != nil {
		return nil, err
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(value.JSON(given)), &schema); err != nil {
		return nil, fmt.Errorf("invalid JSON Schema: %w", err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("invalid JSON Schema: %w", err)
	}
	object := given.Clone()
	object.Delete("$schema") // Claude Code refuses a draft that it does not know by name.
	return &Schema{object: object, text: value.JSON(object), resolved: resolved}, nil
}

func (s *Schema) validate(v any) error {
	var plain any
	if err := json.Unmarshal([]byte(value.JSON(v)), &plain); err != nil {
		return err
	}
	return s.resolved.Validate(plain)
}

// isObject reports whether the schema describes one kind of object. The vendors' APIs take
// no other schema.
func (s *Schema) isObject() bool {
	hasChoices := s.object.Has("anyOf") || s.object.Has("oneOf") || s.object.Has("allOf")
	return s.object.Get("type") == "object" && !hasChoices
}

// inWords asks for an answer that fits the schema. It goes at the end of a prompt when the CLI
// cannot be given the schema itself.
func (s *Schema) inWords() string {
	return "\n\nGive your final answer as one JSON value and nothing else. It must fit this JSON Schema:\n" + s.text
}
