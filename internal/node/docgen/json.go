package docgen

import (
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// JSON describes a type for a program.
func JSON(t *node.Type) *value.Object {
	outputs := t.Outputs
	if outputs == nil && t.Role != node.Note {
		outputs = []string{"main"}
	}
	return value.NewObject(
		"type", t.Name,
		"name", t.ShortName(),
		"description", t.Summary,
		"versions", numbers(t.Versions),
		"outputs", value.Strings(outputs),
		"credentials", value.Strings(t.Credentials),
		"parameters", paramsJSON(commonParams(t)),
		"fields", fieldsJSON(t.Fields),
		"operations", value.List(t.Operations, operationJSON),
	)
}

func numbers(floats []float64) []any {
	return value.List(floats, func(f float64) any { return value.Float(f) })
}

func operationJSON(op node.Operation) any {
	return value.NewObject(
		"resource", op.Resource,
		"operation", op.Name,
		"description", op.Summary,
		"parameters", paramsJSON(op.Params),
		"fields", fieldsJSON(op.Fields),
	)
}

func fieldsJSON(fields []node.Field) []any {
	return value.List(fields, func(f node.Field) any {
		return value.NewObject("name", f.Name, "type", f.Type, "description", f.Doc)
	})
}

func paramsJSON(params []node.Param) []any {
	described := []any{}
	for _, p := range params {
		if p.Ignored {
			continue
		}
		o := value.NewObject("name", p.Name, "description", p.Doc, "required", p.Required, "default", p.Default)
		o.Merge(valueJSON(p))
		if p.Since != 0 {
			o.Set("sinceVersion", value.Float(p.Since))
		}
		if p.Before != 0 {
			o.Set("beforeVersion", value.Float(p.Before))
		}
		described = append(described, o)
	}
	return described
}

// valueJSON describes the values that a parameter accepts.
func valueJSON(p node.Param) *value.Object {
	o := value.NewObject("type", string(p.Kind))
	if p.Choices != nil {
		o.Set("choices", value.Strings(p.Choices))
	}
	if p.Max != 0 {
		o.Set("min", value.Float(p.Min))
		o.Set("max", value.Float(p.Max))
	}
	if p.Of != nil {
		o.Set("of", valueJSON(*p.Of))
	}
	if p.Fields != nil {
		o.Set("fields", paramsJSON(p.Fields))
	}
	return o
}
