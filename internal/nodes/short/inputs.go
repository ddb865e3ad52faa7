package short

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/control"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// readInputs reads the key "inputs". The node that takes them checks each declaration.
func (c *compiler) readInputs() {
	declared := read(c, c.top, "inputs", value.AsObject)
	for name, declaration := range declared.All() {
		key := workflow.Key{Name: "inputs." + name, Line: declared.Line(name)}
		c.inputKeys["parameters.inputs."+name] = key
		switch d := declaration.(type) {
		case nil:
			declaration = &value.Object{}
		case string:
			declaration = value.NewObject("type", d)
		case *value.Object:
			c.checkUntypedDefault(key, d)
			for field := range d.All() {
				c.inputKeys["parameters.inputs."+name+"."+field] = workflow.Key{Name: key.Name + "." + field, Line: d.Line(field)}
			}
		}
		c.inputs.Set(name, declaration)
	}
}

// declareParameterInputs declares the inputs that the key from_inputs names, of a step and of its workspace.
func (c *compiler) declareParameterInputs(s *step) {
	if workspace := workspaceStep(s); workspace != nil {
		c.declareInputsOf(workspace, workspace.spec.parameters(c.types))
	}
	if s.action != "uses" {
		c.declareInputsOf(s, s.spec.parameters(c.types))
		return
	}
	if t := c.types.Find(value.Text(s.fields.Get("uses"))); t != nil {
		c.declareInputsOf(s, t.Params)
	}
}

func (c *compiler) declareInputsOf(s *step, params []node.Param) {
	params = slices.DeleteFunc(slices.Clone(params), func(p node.Param) bool { return p.Literal || p.Name == node.TrustInput })
	for _, name := range value.Each(read(c, s, "from_inputs", value.AsList), value.Text) {
		i := slices.IndexFunc(params, func(p node.Param) bool { return p.Name == name })
		switch {
		case i < 0:
			c.errorf(s, "from_inputs", "there is no parameter %q%s", name, suggest.Hint(name, names(params)))
		case s.fields.Has(name):
			c.errorf(s, "from_inputs", "the step sets %s itself; leave one of the two out", name)
		case !c.inputs.Has(name):
			c.inputs.Set(name, declarationOf(params[i]))
		}
	}
}

// declarationOf returns the declaration of an input that stands for a parameter.
func declarationOf(p node.Param) *value.Object {
	declaration := value.NewObject("type", inputTypeOf(p), "description", p.Doc, "required", p.Required)
	if p.Default != nil {
		declaration.Set("default", p.Default)
	}
	if p.Kind == node.List && p.Of.Kind != node.Any {
		declaration.Set("of", inputTypeOf(*p.Of))
	}
	if p.Choices != nil {
		declaration.Set("choices", value.Strings(p.Choices))
	}
	if p.Max != 0 {
		declaration.Merge(value.NewObject("min", value.Float(p.Min), "max", value.Float(p.Max)))
	}
	return declaration
}

func inputTypeOf(p node.Param) string {
	if slices.Contains(control.InputTypes(), string(p.Kind)) {
		return string(p.Kind)
	}
	return "object" // It is a map, or has fields.
}

// setFromInputs gives a node the parameters that its step's from_inputs names.
func (c *compiler) setFromInputs(n *graphNode) {
	for _, name := range value.Each(n.step.fields.Get("from_inputs"), value.Text) {
		if c.inputs.Has(name) && !n.parameters.Has(name) {
			n.parameters.Set(name, braces("inputs."+name))
			n.source.Keys["parameters."+name] = workflow.Key{Name: name, Line: n.step.key("from_inputs").Line}
		}
	}
}
