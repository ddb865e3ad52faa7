package docgen

import (
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// SettingsSchema returns the JSON Schema of a file that [node.Conform] checks. The file may be empty.
func SettingsSchema(title string, params []node.Param) *value.Object {
	s := schemaBuilder{definitions: &definitions{all: object(), names: map[string]string{}}}
	schema := object("$schema", "http://json-schema.org/draft-07/schema#", "title", title, "type", list("object", "null"))
	schema.Merge(s.objectSchema("settings", params, nil))
	schema.Set("definitions", s.all)
	return schema
}
