package short

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/control"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// readTriggers reads the key "on". It has one trigger, a list of them, or several kinds side by side.
func (c *compiler) readTriggers() {
	on := c.top.fields.Get("on")
	list, isList := on.([]any)
	if !isList && c.top.fields.Has("on") {
		list = splitKinds(on)
	}
	for _, element := range list {
		fields, isObject := element.(*value.Object)
		if !isObject {
			c.errorf(c.top, "on", "expected a trigger such as `schedule: \"0 2 * * *\"`, got %s", value.Describe(element))
			continue
		}
		s := c.newStep(nil, fields)
		s.spec.title = "Trigger"
		for _, a := range triggerActions() {
			if fields.Has(a.key.Name) && s.action == "" {
				s.action, s.spec = a.key.Name, a
			}
		}
		s.first = c.position
		s.steps = c.readList(s, "steps", false)
		c.triggers = append(c.triggers, s)
	}
}

// splitKinds makes a trigger of each key, if all the keys are kinds of trigger.
func splitKinds(on any) []any {
	fields, _ := on.(*value.Object)
	keys := keysIn(fields)
	if len(keys) < 2 || slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(keysOf(triggerActions()), key) }) {
		return []any{on}
	}
	return value.List(keys, func(key string) any {
		one := value.NewObject(key, fields.Get(key))
		one.SetLine("", fields.Line(key))
		return one
	})
}

func (c *compiler) checkTrigger(s *step) {
	if s.action == "" {
		c.refuseUnknownAction(s, keysOf(triggerActions()), names(triggerKeys()))
		return
	}
	c.refuseUnknownKeys(s, names(s.spec.ownKeys(triggerKeys(), s.spec.parameters(c.types))))
	given := read(c, s, "inputs", value.AsObject)
	for name := range given.All() {
		if !c.inputs.Has(name) {
			c.errorf(s, "inputs", "there is no input %q%s", name, suggest.Hint(name, keysIn(c.inputs)))
		}
	}
	for name, declaration := range c.inputs.All() {
		declared, _ := declaration.(*value.Object)
		if control.Input(name, node.Args{Object: declared}).Required && !given.Has(name) && s.steps == nil {
			c.errorf(s, "", "the input %q has no default, so this trigger must give it, as in `inputs: {%s: …}`", name, name)
		}
	}
}

// addWorkflow is the second pass. It adds the triggers and all the steps.
func (c *compiler) addWorkflow() {
	inputs, event := &workflow.Variable{}, &workflow.Variable{Otherwise: json.RawMessage("{}")}
	sc := scope{variables: map[string]*workflow.Variable{"inputs": inputs, "event": event}}
	var starts flow
	// Without inputs, a run by hand takes --input as the trigger's event.
	if c.triggers == nil || c.inputs.Len() > 0 {
		starts = c.addInputs(sc, c.top, "Start", "inputsTrigger", nil)
	}
	ownStarts := map[*step]flow{}
	for _, s := range c.triggers {
		if out := c.addTrigger(sc, s); s.steps == nil {
			starts = append(starts, out...)
		} else {
			ownStarts[s] = out
		}
	}
	if len(starts) == 0 {
		starts = c.addInputs(sc, c.top, "Start", "inputsTrigger", nil)
	}
	c.addRun(sc, c.top, starts)
	for _, s := range c.triggers {
		if s.steps != nil {
			c.addRun(sc, s, ownStarts[s])
		}
	}
}

// addInputs adds a node that gives the inputs.
func (c *compiler) addInputs(sc scope, s *step, name, typ string, in flow) flow {
	n := c.helper(sc, s, name, typ)
	declarations := c.inputs
	if s.steps != nil && s != c.top {
		declarations = optionalInputs(c.inputs)
	}
	n.parameters.Set("inputs", declarations)
	n.source.Keys = maps.Clone(c.inputKeys)
	n.source.Step = s.name
	c.add(n, in)
	sc.variables["inputs"].From = append(sc.variables["inputs"].From, n.name)
	return n.output(0)
}

// optionalInputs is for a trigger with steps of its own, which need not have what the workflow's steps do.
func optionalInputs(inputs *value.Object) *value.Object {
	optional := inputs.Clone()
	for name := range inputs.All() {
		value.Path{name, "required"}.Set(optional, false)
	}
	return optional
}

func (c *compiler) addTrigger(sc scope, s *step) flow {
	if s.action == "" {
		return nil
	}
	n := c.actionNode(sc, s)
	written := s.fields.Get(s.action)
	list, isList := written.([]any)
	if !isList {
		list = []any{written}
	}
	switch s.action {
	case "schedule":
		cron := func(line any) any { return value.NewObject("field", "cronExpression", "expression", line) }
		n.set("rule", s.action, value.NewObject("interval", value.List(list, cron)))
		for i := range list {
			n.source.Keys["parameters.rule.interval["+string(value.Int(i))+"].expression"] = s.key(s.action)
		}
	case "webhook":
		n.setDefault("httpMethod", "POST")
	case "github", "slack":
		n.set(s.spec.main, s.action, list)
	}
	if t := c.types.Find(n.typ); t != nil && t.Role != node.Trigger {
		c.errorf(s, s.action, "%s is no trigger; use it in a step", t.ShortName())
	}
	c.add(n, nil)
	sc.variables["event"].From = append(sc.variables["event"].From, n.name)
	var out flow
	for output := range c.outputCount(n) {
		out = append(out, n.output(output)...)
	}
	return c.addTriggerInputs(sc, s, out)
}

// addTriggerInputs adds a trigger's condition, and the inputs that it gives.
func (c *compiler) addTriggerInputs(sc scope, s *step, in flow) flow {
	early := sc.with("inputs", nil)
	if s.fields.Has("if") {
		_, in, _ = c.branch(early, s, "If", "if", c.condition(s, "if"), in)
	}
	if c.inputs.Len() == 0 {
		return in
	}
	given := c.values(early, s, "Given", in)
	given.set("values", "inputs", read(c, s, "inputs", value.AsObject).Clone())
	return c.addInputs(sc, s, "Inputs", "inputs", given.output(0))
}

// addRun adds the steps of the workflow or of a trigger, and the node that gives their result.
func (c *compiler) addRun(sc scope, s *step, in flow) {
	sc.stops, sc.turns = &flow{}, &workflow.Variable{Every: true}
	sc = c.newWorkspace(sc, c.top, s)
	out := c.catch(sc, s, func(sc scope) flow { return c.addSteps(sc, s.steps, in) })
	if sc.space != nil && sc.space.isMade && len(s.steps) > 0 && s.steps[len(s.steps)-1].isLoop() && len(out) > 0 {
		out = c.takeUpChange(sc, s, out) // The verdict says more than that the loop has ended.
	}
	out = append(out, *sc.stops...)
	if len(out) == 0 {
		return
	}
	n := c.helper(sc, s, "End", "noOp")
	if s.fields.Has("outputs") {
		n.typ, n.source.Step = "values", ""
		n.reader = reader{within: s, position: s.last}
		n.set("values", "outputs", s.fields.Get("outputs"))
	}
	c.add(n, out)
}
