package node

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Operation is one of several things that a type can do. A node chooses it with
// n8n's parameters resource and operation, which are never expressions.
type Operation struct {
	Resource string // empty in a type that has no resources
	Name     string
	// Default marks what a node means by naming no operation, since n8n leaves
	// defaults out of an export. The first such one also gives the default
	// resource.
	Default bool

	Summary string // one sentence
	Doc     string // Markdown

	// Params and Fields add to those of the type.
	Params []Param
	Fields []Field
	// Upfront adds to that of the type's [Form], and has a hint for each parameter.
	Upfront map[string]string
}

// Resources lists the resources of the type's operations, in order.
func (t *Type) Resources() []string {
	var names []string
	for _, op := range t.Operations {
		if op.Resource != "" && !slices.Contains(names, op.Resource) {
			names = append(names, op.Resource)
		}
	}
	return names
}

// Selectors describes the parameters that choose among the operations of a
// resource. For the resource "", the operation's choices are left open.
func (t *Type) Selectors(resource string) []Param {
	if t.Operations == nil {
		return nil
	}
	selectors := []Param{
		{Name: "resource", Kind: String, Literal: true, Choices: t.Resources(), Doc: "What to work on."},
		{Name: "operation", Kind: String, Literal: true, Doc: "What to do."},
	}
	for _, op := range t.Operations {
		if op.Default && selectors[0].Default == nil {
			selectors[0].Default = op.Resource
		}
		if op.Resource == resource {
			selectors[1].Choices = append(selectors[1].Choices, op.Name)
			if op.Default {
				selectors[1].Default = op.Name
			}
		}
	}
	for i := range selectors {
		selectors[i].Required = selectors[i].Default == nil
	}
	if selectors[0].Choices == nil {
		return selectors[1:]
	}
	return selectors
}

// paramsFor returns the parameters of a node that has the given ones. It reports
// false if they choose no operation, so that the rest cannot be judged.
func (t *Type) paramsFor(given *value.Object, c conformer) ([]Param, bool) {
	if t.Operations == nil {
		return t.Params, true
	}
	choose := func(p Param) string {
		only := value.NewObject(p.Name, given.Get(p.Name))
		return value.Text(c.object([]Param{p}, "parameters", only).Get(p.Name))
	}
	resource := ""
	if t.Resources() != nil {
		if resource = choose(t.Selectors("")[0]); resource == "" {
			return nil, false
		}
	}
	selectors := t.Selectors(resource)
	name := choose(selectors[len(selectors)-1])
	for _, op := range t.Operations {
		if op.Resource == resource && op.Name == name {
			return slices.Concat(selectors, op.Params, t.Params), true
		}
	}
	return nil, false
}
