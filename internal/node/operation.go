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
	// Upfront names further parameters that the type's [Form] shows at once, each with a hint.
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

// Selectors describes the parameters that choose among the operations of a resource. For the
// resource "", the operation's choices are left open.
func (t *Type) Selectors(resource string) []Param {
	if t.Operations == nil {
		return nil
	}
	if t.Resources() == nil {
		return []Param{t.operationSelector(resource)}
	}
	return []Param{t.resourceSelector(), t.operationSelector(resource)}
}

func (t *Type) resourceSelector() Param {
	selector := Param{Name: "resource", Kind: String, Literal: true, Choices: t.Resources(), Doc: "What to work on."}
	if i := slices.IndexFunc(t.Operations, func(op Operation) bool { return op.Default }); i >= 0 {
		selector.Default = t.Operations[i].Resource
	}
	selector.Required = selector.Default == nil
	return selector
}

func (t *Type) operationSelector(resource string) Param {
	selector := Param{Name: "operation", Kind: String, Literal: true, Doc: "What to do."}
	for _, op := range t.Operations {
		if op.Resource != resource {
			continue
		}
		selector.Choices = append(selector.Choices, op.Name)
		if op.Default {
			selector.Default = op.Name
		}
	}
	selector.Required = selector.Default == nil
	return selector
}

// paramsFor describes the parameters of the operation that a node's written ones choose. It reports
// false if they choose none, in which case the others cannot be checked.
func (t *Type) paramsFor(written *value.Object, c converter) ([]Param, bool) {
	if t.Operations == nil {
		return t.Params, true
	}
	choice := func(selector Param) string {
		only := value.NewObject(selector.Name, written.Get(selector.Name))
		return value.Text(c.object([]Param{selector}, "parameters", only).Get(selector.Name))
	}
	resource := ""
	if t.Resources() != nil {
		resource = choice(t.resourceSelector())
		if resource == "" {
			return nil, false
		}
	}
	name := choice(t.operationSelector(resource))
	for _, op := range t.Operations {
		if op.Resource == resource && op.Name == name {
			return slices.Concat(t.Selectors(resource), op.Params, t.Params), true
		}
	}
	return nil, false
}
