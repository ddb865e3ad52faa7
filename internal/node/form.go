package node

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Package is the community package that offers the types with a [Form] in n8n.
const Package = "n8n-nodes-nightherd"

// A node that was built in n8n's form has these names, besides its type's parameters.
const (
	// FormOptions holds the parameters that are not shown at once.
	FormOptions = "options"
	// FormRows holds the entries of a list of objects, or of a map, as in {"values": […]}.
	FormRows = "values"
	// FormHost says which nightherd does the work: a local one, or a server.
	FormHost = "runWith"
	// FormKey says which type of credential the form asks for.
	FormKey = "apiKey"
	// FormPicker is the empty field that marks where the credentials are chosen.
	FormPicker = "credentials"
	// FormCredential is n8n's credential for a nightherd server.
	FormCredential = "nightherdApi"
)

// Form says how a type looks in n8n's editor. Each list names parameters.
type Form struct {
	Title string
	// Upfront lists those that are shown at once, like the required ones. The others are options.
	Upfront []string
	// Required lists those that must be set in n8n, since their default makes no sense there.
	Required []string
	// Omit lists those that are left out, unless an operation shows them at once.
	Omit []string
	// JSON lists those that are typed as JSON instead of in rows, so that an expression can give them whole.
	JSON []string
	// Long lists those that have several lines, and Masked those that are typed like a password.
	Long, Masked []string
	// Input lists those that, when they are set, make the node read its input items itself.
	Input []string

	// Labels holds the titles that cannot be derived from a name. The key is that name, or
	// "parameter.choice" for a choice, or "resource.operation" for an operation.
	Labels map[string]string

	// Keys lists the types of credential that the form offers, and OwnKey is the one, if any,
	// that it asks for until it is told otherwise.
	Keys   []string
	OwnKey string
}

// HasRows reports whether a form gives the parameter as [FormRows]. That is so for a map of texts,
// and for a list of objects that hold no further list or map.
func (p *Param) HasRows() bool {
	switch p.Kind {
	case Map:
		return p.Of.Kind == String
	case List:
		return p.Of.Kind == Object && !slices.ContainsFunc(p.Of.Fields, func(f Param) bool { return f.Of != nil })
	}
	return false
}

// PairParams describes one of the rows of a map.
func PairParams() []Param {
	return []Param{
		{Name: "name", Kind: String, Required: true, Literal: true},
		{Name: "value", Kind: String, KeepBlank: true, Default: ""},
	}
}

// Settings describes the parameters that are only for n8n.
func (f *Form) Settings() []Param {
	settings := []Param{{
		Name: FormHost, Kind: String, Literal: true, Choices: []string{"local", "server"}, Default: "local",
		Doc: "Which nightherd does the work. For n8n in Docker, choose a server.",
	}}
	if f.Keys == nil {
		return settings
	}
	// If each choice had a credential, n8n would move the field into its dialog for credentials.
	return append(settings, Param{
		Name: FormKey, Kind: String, Literal: true,
		Choices: slices.Concat([]string{"none"}, f.Keys, []string{SeveralKeys}),
		Default: cmp.Or(f.OwnKey, "none"),
		Doc: "Which of n8n's credentials an agent spends. It never sees the key. " +
			"With none, it uses the login of the user who runs nightherd.",
	})
}

// SeveralKeys is the choice of [FormKey] that offers them all.
const SeveralKeys = "several"

// flatten returns a node's parameters with the options among them, and without what is only for n8n.
func (f *Form) flatten(n *workflow.Node, report func(field string, err error)) *value.Object {
	flat := n.Parameters.Clone()
	flat.Delete(FormOptions)
	for _, setting := range f.Settings() {
		if err := f.checkSetting(n, setting); err != nil {
			report("parameters."+setting.Name, err)
		}
		flat.Delete(setting.Name)
	}
	if flat.Get(FormPicker) == "" { // anything else stays, and is reported as an unknown parameter
		flat.Delete(FormPicker)
	}
	written := n.Parameters.Get(FormOptions)
	options, err := value.AsObject(written)
	if err != nil && written != nil {
		report("parameters."+FormOptions, err)
	}
	for name, v := range options.All() {
		if flat.Has(name) {
			report("parameters."+FormOptions+"."+name, errors.New("it is also set outside the options"))
		}
		flat.Set(name, v)
	}
	return flat
}

// checkSetting checks one of [Form.Settings]. Its errors do not quote the value, since someone may
// have pasted a key there.
func (f *Form) checkSetting(n *workflow.Node, setting Param) error {
	choice := value.Text(n.Parameters.Get(setting.Name))
	if n.Parameters.Has(setting.Name) && !slices.Contains(setting.Choices, choice) {
		return fmt.Errorf("it is for n8n's form, and is one of %s", strings.Join(setting.Choices, ", "))
	}
	if slices.Contains(f.Keys, choice) && n.Credentials[choice] == "" {
		return fmt.Errorf("no credential of type %s is chosen; choose one, or set this to none to use the host's login", choice)
	}
	return nil
}

// unwrapRows turns the rows among the parameters into the lists and maps that they stand for.
func unwrapRows(params []Param, flat *value.Object, report func(field string, err error)) {
	for _, p := range params {
		wrapper, _ := flat.Get(p.Name).(*value.Object)
		if wrapper == nil || !p.HasRows() {
			continue
		}
		rows, hasRows := wrapper.Get(FormRows).([]any)
		hasOnlyRows := hasRows && wrapper.Len() == 1
		hasNoRow := wrapper.Len() == 0 || hasOnlyRows && len(rows) == 0
		switch {
		case p.Kind == List && hasNoRow:
			flat.Delete(p.Name)
		case p.Kind == List && hasOnlyRows:
			flat.Set(p.Name, rows)
		case hasOnlyRows:
			flat.Set(p.Name, rowsToMap("parameters."+p.Name, rows, report))
		}
	}
}

func rowsToMap(field string, rows []any, report func(field string, err error)) *value.Object {
	members := &value.Object{}
	for i, row := range rows {
		rowField := fmt.Sprintf("%s.%s[%d]", field, FormRows, i)
		pair := Conform(PairParams(), row, func(part string, err error) { report(rowField+"."+part, err) })
		name := pair.String("name")
		switch {
		case members.Has(name):
			report(rowField+".name", fmt.Errorf("%s has come before", value.Describe(name)))
		case name != "":
			members.Set(name, pair.String("value"))
		}
	}
	return members
}
