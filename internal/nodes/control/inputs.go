// Package control has the nodes that the short form's inputs, conditions and loops are compiled to.
//
// They only compute and route. Those that loop or join count on the execution order "listed", in
// which a node gets all the items that are waiting for it at once.
package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// PartOfShortForm ends the description of each type.
const PartOfShortForm = "The [short form](short-form.md) is compiled to it."

// InputTypes lists the types that an input can have.
func InputTypes() []string {
	return []string{"string", "number", "integer", "boolean", "list", "object", "any"}
}

// InputFields describes the declaration of one input.
func InputFields() []node.Param {
	return []node.Param{
		{Name: "type", Kind: node.String, Choices: InputTypes(), Doc: "Its type. The default is that of `default`, or else `string`."},
		{Name: "description", Kind: node.String, Doc: "What it is for. The web page's form shows it."},
		{Name: "default", Kind: node.Any, Doc: "Its value if it is left out."},
		{Name: "required", Kind: node.Boolean, Doc: "With `false`, an input that has no default may be left out, and is then null."},
		{Name: "choices", Kind: node.List, Of: &node.Param{Kind: node.String}, Doc: "For a string: the only values that it may have."},
		{Name: "of", Kind: node.String, Choices: InputTypes(), Doc: "For a list: the type of its elements."},
		{Name: "min", Kind: node.Number, Doc: "For a number: the least that it may be."},
		{Name: "max", Kind: node.Number, Doc: "For a number: the most that it may be."},
	}
}

// Inputs describes the node that checks its items against a workflow's declared inputs.
func Inputs() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-nightherd.inputs",
		Summary:  "Checks the fields of each item against typed inputs, and fills in their defaults.",
		Doc:      PartOfShortForm,
		Versions: []float64{1},
		Params: []node.Param{
			{Name: "inputs", Kind: node.Map, Of: node.ObjectOf(InputFields()...), Literal: true, Doc: "The inputs, by name."},
		},
		Check:       checkDeclarations,
		Flow:        node.Moves,
		Permissions: inputPermissions,
		Run:         runInputs,
	}
}

// InputsTrigger describes the node at which a workflow with typed inputs starts by hand.
func InputsTrigger() *node.Type {
	t := Inputs()
	t.Name = "n8n-nodes-nightherd.inputsTrigger"
	t.Summary = "Starts the workflow with typed inputs, from `--input`, the web page's form or another workflow."
	t.Role = node.Trigger
	t.Inputs = declaredInputs
	return t
}

func declaredInputs(args node.Args) []node.Param {
	var inputs []node.Param
	declarations := args.Nested("inputs")
	for name := range declarations.All() {
		inputs = append(inputs, Input(name, declarations.Nested(name)))
	}
	return inputs
}

// Input returns the description of an input, given its declaration.
func Input(name string, declared node.Args) node.Param {
	p := node.Param{
		Name:     name,
		Kind:     kindOf(cmp.Or(declared.String("type"), typeOf(declared.Get("default")))),
		Doc:      declared.String("description"),
		Default:  declared.Get("default"),
		Required: !declared.Has("default") && declared.Get("required") != false,
		Choices:  declared.Strings("choices"),
		Of:       &node.Param{Kind: node.Any},
	}
	p.KeepBlank = p.Kind == node.String && !p.Required && p.Choices == nil
	if declared.Has("of") {
		p.Of = &node.Param{Kind: kindOf(declared.String("of")), Of: p.Of}
	}
	p.Check = func(v any) error { return checkBounds(v, declared) }
	return p
}

func kindOf(typ string) node.Kind {
	if typ == "object" {
		return node.Map
	}
	return node.Kind(typ)
}

func typeOf(v any) string {
	switch v.(type) {
	case value.Number:
		return "number"
	case bool:
		return "boolean"
	case []any:
		return "list"
	case *value.Object:
		return "object"
	}
	return "string"
}

func checkBounds(v any, declared node.Args) error {
	n, isNumber := v.(value.Number)
	if isNumber && declared.Has("min") && n.Float() < declared.Float("min") {
		return fmt.Errorf("expected at least %s, got %s", declared.String("min"), n)
	}
	if isNumber && declared.Has("max") && n.Float() > declared.Float("max") {
		return fmt.Errorf("expected at most %s, got %s", declared.String("max"), n)
	}
	return nil
}

// checkDeclarations refuses a default that does not fit its input, and a key that its type does not have.
func checkDeclarations(args node.Args, refuse func(field, message string)) {
	numbers := []node.Kind{node.Number, node.Integer}
	for _, p := range declaredInputs(args) {
		declared := args.Nested("inputs").Nested(p.Name)
		needs := func(key string, kinds ...node.Kind) {
			if declared.Has(key) && !slices.Contains(kinds, p.Kind) {
				refuse("inputs."+p.Name+"."+key, fmt.Sprintf("it is only for the type %s", kinds[0]))
			}
		}
		needs("choices", node.String)
		needs("of", node.List)
		needs("min", numbers...)
		needs("max", numbers...)
		if p.Default == nil {
			continue
		}
		if declared.Bool("required") {
			refuse("inputs."+p.Name+".required", "an input that has a default is not required; leave one of the two out")
		}
		node.Conform([]node.Param{p}, nil, func(_ string, err error) { refuse("inputs."+p.Name+".default", err.Error()) })
	}
}

func inputPermissions(args node.Args) node.Permissions {
	p := node.Permissions{Keeps: true, Assigns: map[string][]string{}}
	for name := range args.Nested("inputs").All() {
		p.Assigns[name] = []string{node.Kept}
	}
	return p
}

func runInputs(ctx context.Context, call *node.Call) (node.Outputs, error) {
	inputs := declaredInputs(call.Binding.Constants())
	// Whoever starts an execution has checked its input, and may have added fields for its own use.
	// Nothing has checked what another workflow hands over.
	allowsOthers := call.Scope.Facts().Get("$mode") != "integrated"
	return call.Map(ctx, func(i int, _ node.Args) ([]value.Item, error) {
		given := call.Input[i].JSON.Clone()
		others := &value.Object{}
		for name, v := range call.Input[i].JSON.All() {
			if allowsOthers && !slices.ContainsFunc(inputs, func(p node.Param) bool { return p.Name == name }) {
				given.Delete(name)
				others.Set(name, v)
			}
		}
		values, err := node.ConformInputs(inputs, given)
		if err != nil {
			return nil, node.Permanent(err)
		}
		values.Merge(others)
		return []value.Item{{JSON: values}}, nil
	})
}
