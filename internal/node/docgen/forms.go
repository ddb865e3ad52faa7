package docgen

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Forms returns what n8n's editor needs of the types that have a [node.Form], and of the
// credentials that n8n lacks.
func Forms(types node.Types) *value.Object {
	nodes, credentials := &value.Object{}, &value.Object{}
	for _, t := range types {
		if t.Form == nil {
			continue
		}
		f := form{t}
		nodes.Set(t.ShortName(), value.NewObject("input", value.Strings(t.Form.Input), "description", f.description()))
		if t.NeedsCredential {
			credentials.Set(t.Credentials[0], f.credentialFields(t.Credentials[0]))
		}
	}
	return value.NewObject("nodes", nodes, "credentials", credentials)
}

type form struct{ *node.Type }

func (f form) description() *value.Object {
	d := value.NewObject(
		"displayName", f.Form.Title, "name", f.ShortName(), "description", Plain(f.Summary), "version", value.Float(f.Version(0)),
		"defaults", value.NewObject("name", f.Form.Title), "credentials", f.credentials(),
	)
	properties := append(f.properties(f.Form.Settings()), value.NewObject("displayName", "Credentials", "name", node.FormPicker, "type", "credentials", "default", ""))
	if f.Operations == nil {
		properties = append(properties, f.section(node.Operation{})...)
	} else {
		d.Set("subtitle", `={{ $parameter["operation"] + ": " + $parameter["resource"] }}`)
		properties = append(properties, f.operations()...)
	}
	d.Set("properties", properties)
	return d
}

func (f form) credentials() (list []any) {
	add := func(typ, title string, required bool, when ...string) {
		c := value.NewObject("name", typ, "displayName", title, "required", required)
		list = append(list, shownIf(c, when...))
	}
	add(node.FormCredential, "nightherd Server", true, node.FormHost, "server")
	if f.NeedsCredential {
		add(f.Credentials[0], f.Form.Title+" Login", true)
	}
	for _, typ := range f.Form.Keys {
		add(typ, f.label(typ)+" Key", false, node.FormKey, typ, node.FormKey, node.SeveralKeys)
	}
	return list
}

func (f form) credentialFields(typ string) (list []any) {
	t, _ := credential.FindType(typ) // the type is the node's own
	for _, field := range t.Fields {
		p := f.property(node.Param{Name: field.Name, Kind: node.String, Required: field.Required, Doc: field.Prompt})
		if field.Secret {
			p.Set("typeOptions", value.NewObject("password", true))
		}
		list = append(list, p)
	}
	return list
}

// operations has no default for a resource or an operation, since n8n would leave it out of an export.
func (f form) operations() []any {
	list := []any{f.property(f.Selectors("")[0])}
	for _, resource := range f.Resources() {
		selector, choices := f.property(f.Selectors(resource)[1]), []any{}
		list = append(list, shownIf(selector, "resource", resource))
		for _, op := range f.Operations {
			if op.Resource != resource {
				continue
			}
			name := cmp.Or(f.Form.Labels[resource+"."+op.Name], f.label(op.Name))
			choices = append(choices, value.NewObject("name", name, "value", op.Name, "action", f.label(resource)+": "+name, "description", sentence(op.Summary)))
			for _, p := range f.section(op) {
				list = append(list, shownIf(p.(*value.Object), "resource", resource, "operation", op.Name))
			}
		}
		selector.Set("options", choices)
	}
	return list
}

// section returns the properties of an operation: those that are shown at once, and one for the options.
func (f form) section(op node.Operation) (upfront []any) {
	var options []any
	trust := node.Param{Name: node.TrustInput, Kind: node.Boolean, Default: false, Literal: true, Doc: "Lift the rules for untrusted data. They hold only when nightherd runs the whole workflow."}
	for _, p := range slices.Concat(op.Params, f.Params, []node.Param{trust}) {
		p.Required = p.Required || slices.Contains(f.Form.Required, p.Name)
		hint, asked := op.Upfront[p.Name]
		// An empty text or list is as good as none, but a field always holds some number or boolean.
		canRest := p.Default != nil || p.Kind != node.Boolean && p.Kind != node.Number && p.Kind != node.Integer
		switch property := f.property(p); {
		case asked:
			property.Set("hint", sentence(hint))
			upfront = append(upfront, property)
		case p.Ignored || slices.Contains(f.Form.Omit, p.Name):
		case p.Required || canRest && slices.Contains(f.Form.Upfront, p.Name):
			upfront = append(upfront, property)
		default:
			options = append(options, property)
		}
	}
	slices.SortFunc(options, func(a, b any) int {
		return cmp.Compare(value.Text(a.(*value.Object).Get("displayName")), value.Text(b.(*value.Object).Get("displayName")))
	})
	return append(upfront, value.NewObject(
		"displayName", "Options", "name", node.FormOptions, "type", "collection", "placeholder", "Add option", "default", &value.Object{}, "options", options,
	))
}

// property returns the field for a parameter. Its default is the parameter's, or else one that
// counts as unset, since n8n leaves a default out of an export.
func (f form) property(p node.Param) *value.Object {
	o := value.NewObject("displayName", f.label(p.Name), "name", p.Name)
	kind, empty, settings := "string", any(""), map[string]any{}
	switch {
	case p.Choices != nil:
		choices := f.choices(p.Name, p.Choices)
		if p.Default == nil && !p.Required {
			choices = slices.Insert(choices, 0, any(value.NewObject("name", "Default", "value", "")))
		}
		kind = "options"
		o.Set("options", choices)
	case p.Kind == node.String && slices.Contains(f.Form.Long, p.Name):
		settings["rows"] = value.Int(4)
	case p.Kind == node.String && slices.Contains(f.Form.Masked, p.Name):
		settings["password"] = true
	case p.Kind == node.String:
	case p.Kind == node.Boolean:
		kind, empty = "boolean", false
	case p.Kind == node.Number || p.Kind == node.Integer:
		if kind, empty = "number", value.Float(p.Min); p.Max != 0 {
			settings["minValue"], settings["maxValue"] = value.Float(p.Min), value.Float(p.Max)
		}
		if p.Required {
			empty = ""
		}
	case p.Kind == node.Object:
		kind, empty = "collection", &value.Object{}
		o.Merge(value.NewObject("placeholder", "Add field", "options", f.properties(p.Fields)))
	case slices.Contains(f.Form.JSON, p.Name):
		kind, settings["rows"] = "json", value.Int(3)
	case p.HasRows():
		fields := p.Of.Fields
		if p.Kind == node.Map {
			fields = node.PairParams()
		}
		kind, empty, settings["multipleValues"] = "fixedCollection", &value.Object{}, true
		o.Merge(value.NewObject("placeholder", "Add", "options", []any{value.NewObject("displayName", "Entry", "name", node.FormRows, "values", f.properties(fields))}))
	case p.Kind == node.List && (p.Of.Kind == node.String || p.Of.Kind == node.Integer):
		empty, settings["multipleValues"], settings["multipleValueButtonText"] = []any{}, true, "Add"
	default:
		kind, settings["rows"] = "json", value.Int(3)
	}
	if p.Default != nil {
		empty = p.Default
	}
	o.Merge(value.NewObject("type", kind, "default", empty))
	if len(settings) > 0 {
		sorted := &value.Object{}
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			sorted.Set(name, settings[name])
		}
		o.Set("typeOptions", sorted)
	}
	if p.Required {
		o.Set("required", true)
	}
	if p.Literal {
		o.Set("noDataExpression", true)
	}
	if p.Doc != "" {
		o.Set("description", sentence(p.Doc))
	}
	return o
}

func (f form) properties(params []node.Param) []any {
	return value.List(params, func(p node.Param) any { return f.property(p) })
}

func (f form) choices(parameter string, choices []string) []any {
	return value.List(choices, func(choice string) any {
		return value.NewObject("name", cmp.Or(f.Form.Labels[parameter+"."+choice], f.label(choice)), "value", choice)
	})
}

func (f form) label(name string) string { return cmp.Or(f.Form.Labels[name], label(name)) }

// shownIf has n8n show o only while parameters have values, which are given as names and values in turn.
// A name that comes twice may have either value.
func shownIf(o *value.Object, pairs ...string) *value.Object {
	show := &value.Object{}
	for pair := range slices.Chunk(pairs, 2) {
		others, _ := show.Get(pair[0]).([]any)
		show.Set(pair[0], append(others, pair[1]))
	}
	if show.Len() > 0 {
		o.Set("displayOptions", value.NewObject("show", show))
	}
	return o
}
