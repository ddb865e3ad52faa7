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

// What a node that was built in a form has, besides its type's parameters.
const (
	// FormOptions holds the parameters that are not shown at once.
	FormOptions = "options"
	// FormRows holds the entries of a list of objects, or of a map, as in {"values": […]}.
	FormRows = "values"
	// FormHost says which nightherd n8n turns to.
	FormHost = "runWith"
	// FormKey says which credential it asks for.
	FormKey = "apiKey"
	// FormPicker is the empty field that marks where the credentials are chosen.
	FormPicker = "credentials"
	// FormCredential is n8n's credential for a nightherd server.
	FormCredential = "nightherdApi"
)

// Form says how a type looks in n8n's editor. Each list names parameters.
type Form struct {
	Title string
	// Upfront is shown at once, like those that are required. The others are options.
	Upfront []string
	// Required has a default that makes no sense in n8n.
	Required []string
	// Omit is left out, unless an operation has it upfront.
	Omit []string
	// JSON is typed as JSON, which an expression can give whole, though rows would do.
	JSON []string
	// Long has several lines, and Masked is typed unseen.
	Long, Masked []string
	// Input has the node read its items, beyond what expressions give, if it is set.
	Input []string

	// Labels holds the titles that a name does not give, by that name. For a choice it is as in
	// "parameter.choice", and for an operation "resource.operation".
	Labels map[string]string

	// Keys lists the types of credential that the form offers, and OwnKey is the one, if any,
	// that it asks for until it is told otherwise.
	Keys   []string
	OwnKey string
}

// HasRows reports whether a form gives the parameter as [FormRows].
func (p *Param) HasRows() bool {
	return p.Kind == Map && p.Of.Kind == String ||
		p.Kind == List && p.Of.Kind == Object && !slices.ContainsFunc(p.Of.Fields, func(f Param) bool { return f.Of != nil })
}

// PairParams describes one of the rows of a map.
func PairParams() []Param {
	return []Param{{Name: "name", Kind: String, Required: true, Literal: true}, {Name: "value", Kind: String, KeepBlank: true, Default: ""}}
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
		Name: FormKey, Kind: String, Literal: true, Choices: slices.Concat([]string{"none"}, f.Keys, []string{SeveralKeys}), Default: cmp.Or(f.OwnKey, "none"),
		Doc: "Which of n8n's credentials an agent spends. It never sees the key. With none, it uses the login of the user who runs nightherd.",
	})
}

// SeveralKeys is the choice of [FormKey] that offers them all.
const SeveralKeys = "several"

// flatten returns a node's parameters with the options among them, and without what is only for n8n.
func (f *Form) flatten(n *workflow.Node, report func(field string, err error)) *value.Object {
	given, flat := n.Parameters, n.Parameters.Clone()
	flat.Delete(FormOptions)
	for _, p := range f.Settings() {
		// What is wrong may be a key itself, which no message may quote.
		switch choice := value.Text(given.Get(p.Name)); {
		case given.Has(p.Name) && !slices.Contains(p.Choices, choice):
			report("parameters."+p.Name, fmt.Errorf("it is for n8n's form, and is one of %s", strings.Join(p.Choices, ", ")))
		case slices.Contains(f.Keys, choice) && n.Credentials[choice] == "":
			report("parameters."+p.Name, fmt.Errorf("no credential of type %s is chosen; choose one, or set this to none to use the host's login", choice))
		}
		flat.Delete(p.Name)
	}
	if flat.Get(FormPicker) == "" { // with anything in it, it is a mistake
		flat.Delete(FormPicker)
	}
	options, err := value.AsObject(given.Get(FormOptions))
	if err != nil && given.Get(FormOptions) != nil {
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

// unwrapRows turns the rows among flat into the lists and maps that they stand for.
func unwrapRows(params []Param, flat *value.Object, report func(field string, err error)) {
	for _, p := range params {
		wrapper, _ := flat.Get(p.Name).(*value.Object)
		rows, wrapped := wrapper.Get(FormRows).([]any)
		switch {
		case wrapper == nil || !p.HasRows():
		case p.Kind == List && (wrapper.Len() == 0 || wrapped && wrapper.Len() == 1 && len(rows) == 0):
			flat.Delete(p.Name)
		case !wrapped || wrapper.Len() > 1:
		case p.Kind == List:
			flat.Set(p.Name, rows)
		default:
			flat.Set(p.Name, namedRows("parameters."+p.Name, rows, report))
		}
	}
}

func namedRows(field string, rows []any, report func(field string, err error)) *value.Object {
	members := &value.Object{}
	for i, row := range rows {
		at := fmt.Sprintf("%s.%s[%d]", field, FormRows, i)
		pair := Conform(PairParams(), row, func(part string, err error) { report(at+"."+part, err) })
		if name := pair.String("name"); members.Has(name) {
			report(at+".name", fmt.Errorf("%s has come before", value.Describe(name)))
		} else if name != "" {
			members.Set(name, pair.String("value"))
		}
	}
	return members
}
