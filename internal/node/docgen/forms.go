package docgen

import (
	"cmp"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Forms returns the forms that n8n's editor shows: one for each type that has a [node.Form], and
// one for each type of credential that those need and n8n does not have.
func Forms(types node.Types) *value.Object {
	nodes := &value.Object{}
	credentials := &value.Object{}
	for _, t := range types {
		if t.Form == nil {
			continue
		}
		f := formBuilder{t}
		nodes.Set(t.ShortName(), value.NewObject("input", value.Strings(t.Form.Input), "description", f.description()))
		if t.NeedsCredential {
			credentials.Set(t.Credentials[0], f.credentialFields(t.Credentials[0]))
		}
	}
	return value.NewObject("nodes", nodes, "credentials", credentials)
}

// formBuilder builds the form of one node type. n8n calls each field of a form a property.
type formBuilder struct{ *node.Type }

// description returns what n8n calls the description of a node type, which includes its form.
func (f formBuilder) description() *value.Object {
	description := value.NewObject(
		"displayName", f.Form.Title,
		"name", f.ShortName(),
		"description", Plain(f.Summary),
		"version", value.Float(f.Version(0)),
		"defaults", value.NewObject("name", f.Form.Title),
		"credentials", f.credentials(),
	)
	picker := value.NewObject("displayName", "Credentials", "name", node.FormPicker, "type", "credentials", "default", "")
	properties := append(f.properties(f.Form.Settings()), picker)
	if f.Operations == nil {
		properties = append(properties, f.operationProperties(node.Operation{})...)
	} else {
		description.Set("subtitle", `={{ $parameter["operation"] + ": " + $parameter["resource"] }}`)
		properties = append(properties, f.resourceProperties()...)
	}
	description.Set("properties", properties)
	return description
}

// credentials lists the credentials that the form asks for.
func (f formBuilder) credentials() []any {
	server := credentialEntry(node.FormCredential, "nightherd Server", true)
	showWhen(server, node.FormHost, "server")
	entries := []any{server}
	if f.NeedsCredential {
		entries = append(entries, credentialEntry(f.Credentials[0], f.Form.Title+" Login", true))
	}
	for _, typ := range f.Form.Keys {
		key := credentialEntry(typ, f.label(typ)+" Key", false)
		showWhen(key, node.FormKey, typ, node.SeveralKeys)
		entries = append(entries, key)
	}
	return entries
}

func credentialEntry(typ, title string, required bool) *value.Object {
	return value.NewObject("name", typ, "displayName", title, "required", required)
}

// credentialFields returns the form in which a credential is entered.
func (f formBuilder) credentialFields(typ string) []any {
	credentialType, _ := credential.FindType(typ) // A node names only types that exist.
	var properties []any
	for _, field := range credentialType.Fields {
		property := f.property(node.Param{Name: field.Name, Kind: node.String, Required: field.Required, Doc: field.Prompt})
		if field.Secret {
			property.Set("typeOptions", value.NewObject("password", true))
		}
		properties = append(properties, property)
	}
	return properties
}

// resourceProperties returns the selectors of the resource and the operation, and the properties
// of every operation. The selectors have no default, because n8n leaves defaults out of an export.
func (f formBuilder) resourceProperties() []any {
	resourceSelector := f.property(f.Selectors("")[0])
	properties := []any{resourceSelector}
	for _, resource := range f.Resources() {
		operationSelector := f.property(f.Selectors(resource)[1])
		showWhen(operationSelector, "resource", resource)
		properties = append(properties, operationSelector)

		choices := []any{}
		for _, op := range f.Operations {
			if op.Resource != resource {
				continue
			}
			choices = append(choices, f.operationChoice(op))
			for _, property := range f.operationProperties(op) {
				showWhen(property.(*value.Object), "resource", resource)
				showWhen(property.(*value.Object), "operation", op.Name)
				properties = append(properties, property)
			}
		}
		operationSelector.Set("options", choices)
	}
	return properties
}

func (f formBuilder) operationChoice(op node.Operation) *value.Object {
	name := f.choiceLabel(op.Resource, op.Name)
	return value.NewObject("name", name, "value", op.Name, "action", f.label(op.Resource)+": "+name, "description", toHTML(op.Summary))
}

// operationProperties returns the properties of an operation that are always visible, followed by
// a collection named Options that holds all the others.
func (f formBuilder) operationProperties(op node.Operation) []any {
	trust := node.Param{
		Name: node.TrustInput, Kind: node.Boolean, Default: false, Literal: true,
		Doc: "Lift the rules for untrusted data. They hold only when nightherd runs the whole workflow.",
	}
	var visible, options []any
	for _, p := range slices.Concat(op.Params, f.Params, []node.Param{trust}) {
		p.Required = p.Required || slices.Contains(f.Form.Required, p.Name)
		property := f.property(p)
		hint, hasHint := op.Upfront[p.Name]
		switch {
		case hasHint:
			property.Set("hint", toHTML(hint))
			visible = append(visible, property)
		case p.Ignored || slices.Contains(f.Form.Omit, p.Name):
			continue
		case p.Required, slices.Contains(f.Form.Upfront, p.Name) && canBeLeftAlone(p):
			visible = append(visible, property)
		default:
			options = append(options, property)
		}
	}
	slices.SortFunc(options, func(a, b any) int { return cmp.Compare(displayName(a), displayName(b)) })
	return append(visible, value.NewObject(
		"displayName", "Options",
		"name", node.FormOptions,
		"type", "collection",
		"placeholder", "Add option",
		"default", &value.Object{},
		"options", options,
	))
}

// canBeLeftAlone reports whether a visible field that the user does not touch means the same as
// an unset parameter. Empty text and an empty list do, but a field for a number or a boolean
// always holds some value, so its parameter needs a default.
func canBeLeftAlone(p node.Param) bool {
	alwaysHasValue := p.Kind == node.Boolean || p.Kind == node.Number || p.Kind == node.Integer
	return p.Default != nil || !alwaysHasValue
}

func displayName(property any) string {
	return value.Text(property.(*value.Object).Get("displayName"))
}

// showWhen makes n8n show a property or credential only while a parameter has one of the given
// values. After several calls, all of the conditions must hold.
func showWhen(entry *value.Object, parameter string, values ...string) {
	value.Path{"displayOptions", "show", parameter}.Set(entry, value.Strings(values))
}
