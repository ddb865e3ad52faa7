package agent

import (
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Schema is a JSON Schema that an agent's answer must satisfy.
type Schema struct {
	text     string
	resolved *jsonschema.Resolved
}

// ParseSchema reads a schema of draft 2020-12 or 7, given as an object or as JSON
// text. It fetches nothing: a reference to another document is an error.
func ParseSchema(v any) (*Schema, error) {
	o, err := value.AsObject(v)
	if err != nil {
		return nil, err
	}
	plain := o.Clone()
	plain.Delete("$schema") // Claude Code refuses a draft that it does not know by name
	s := &Schema{text: value.JSON(plain)}
	var schema jsonschema.Schema
	if err = json.Unmarshal([]byte(value.JSON(o)), &schema); err == nil {
		s.resolved, err = schema.Resolve(nil)
	}
	if err != nil {
		return nil, fmt.Errorf("invalid JSON Schema: %w", err)
	}
	return s, nil
}

func (s *Schema) validate(v any) error {
	var plain any
	if err := json.Unmarshal([]byte(value.JSON(v)), &plain); err != nil {
		return err
	}
	return s.resolved.Validate(plain)
}
