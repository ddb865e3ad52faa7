package docgen

import (
	"cmp"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// widget is the kind of input that n8n's editor shows for a parameter.
type widget struct {
	kind        string        // n8n's name for it
	unset       any           // the value that counts as unset
	contents    *value.Object // the choices or the nested fields, if it has any
	typeOptions *value.Object // n8n's settings for this kind of widget, if there are any
}

// property returns the form field for a parameter. n8n leaves a field that has its default out
// of an export, so the field's default must be the parameter's own, or a value that counts as unset.
func (f formBuilder) property(p node.Param) *value.Object {
	w := f.widget(p)
	property := value.NewObject("displayName", f.label(p.Name), "name", p.Name)
	property.Merge(w.contents)
	property.Set("type", w.kind)
	property.Set("default", w.unset)
	if p.Default != nil {
		property.Set("default", p.Default)
	}
	if w.typeOptions != nil {
		property.Set("typeOptions", w.typeOptions)
	}
	if p.Required {
		property.Set("required", true)
	}
	if p.Literal {
		property.Set("noDataExpression", true)
	}
	if p.Doc != "" {
		property.Set("description", toHTML(p.Doc))
	}
	return property
}

func (f formBuilder) properties(params []node.Param) []any {
	return value.List(params, func(p node.Param) any { return f.property(p) })
}

func (f formBuilder) widget(p node.Param) widget {
	switch {
	case p.Choices != nil:
		return f.choiceWidget(p)
	case p.Kind == node.String:
		return f.textWidget(p)
	case p.Kind == node.Boolean:
		return widget{kind: "boolean", unset: false}
	case p.Kind == node.Number || p.Kind == node.Integer:
		return numberWidget(p)
	case p.Kind == node.Object:
		contents := value.NewObject("placeholder", "Add field", "options", f.properties(p.Fields))
		return widget{kind: "collection", unset: &value.Object{}, contents: contents}
	case slices.Contains(f.Form.JSON, p.Name):
		return jsonWidget()
	case p.HasRows():
		return f.rowsWidget(p)
	case p.Kind == node.List && (p.Of.Kind == node.String || p.Of.Kind == node.Integer):
		typeOptions := value.NewObject("multipleValueButtonText", "Add", "multipleValues", true)
		return widget{kind: "string", unset: []any{}, typeOptions: typeOptions}
	}
	return jsonWidget()
}

func (f formBuilder) choiceWidget(p node.Param) widget {
	choices := []any{}
	if p.Default == nil && !p.Required {
		choices = append(choices, value.NewObject("name", "Default", "value", ""))
	}
	for _, choice := range p.Choices {
		choices = append(choices, value.NewObject("name", f.choiceLabel(p.Name, choice), "value", choice))
	}
	return widget{kind: "options", unset: "", contents: value.NewObject("options", choices)}
}

func (f formBuilder) textWidget(p node.Param) widget {
	w := widget{kind: "string", unset: ""}
	switch {
	case slices.Contains(f.Form.Long, p.Name):
		w.typeOptions = value.NewObject("rows", value.Int(4))
	case slices.Contains(f.Form.Masked, p.Name):
		w.typeOptions = value.NewObject("password", true)
	}
	return w
}

func numberWidget(p node.Param) widget {
	w := widget{kind: "number", unset: value.Float(p.Min)}
	if p.Required {
		w.unset = ""
	}
	if p.Max != 0 {
		w.typeOptions = value.NewObject("maxValue", value.Float(p.Max), "minValue", value.Float(p.Min))
	}
	return w
}

// rowsWidget shows a list of objects, or a map, as rows that the user adds one at a time.
func (f formBuilder) rowsWidget(p node.Param) widget {
	fields := p.Of.Fields
	if p.Kind == node.Map {
		fields = node.PairParams()
	}
	row := value.NewObject("displayName", "Entry", "name", node.FormRows, "values", f.properties(fields))
	return widget{
		kind:        "fixedCollection",
		unset:       &value.Object{},
		contents:    value.NewObject("placeholder", "Add", "options", []any{row}),
		typeOptions: value.NewObject("multipleValues", true),
	}
}

func jsonWidget() widget {
	return widget{kind: "json", unset: "", typeOptions: value.NewObject("rows", value.Int(3))}
}

// label returns the label that the form gives to a name, or else one made from the name itself.
func (f formBuilder) label(name string) string { return cmp.Or(f.Form.Labels[name], label(name)) }

// choiceLabel returns the label of one choice of a parameter, or of one operation of a resource.
func (f formBuilder) choiceLabel(owner, choice string) string {
	return cmp.Or(f.Form.Labels[owner+"."+choice], f.label(choice))
}
