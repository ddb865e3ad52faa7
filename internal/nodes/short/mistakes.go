package short

import (
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// This file finds what would run, and would silently do something else than its author has meant.

// oldBoolean returns what a word such as "yes" stands for in YAML 1.1. To us it is text.
func oldBoolean(v any) (truth, isOne bool) {
	word, _ := v.(string)
	truth, isOne = map[string]bool{"yes": true, "on": true, "no": false, "off": false}[strings.ToLower(word)]
	return truth, isOne
}

// checkMainValue refuses a step that is switched on, as in `publish: true`, where it needs a text.
func (c *compiler) checkMainValue(s *step) {
	written := s.fields.Get(s.action)
	_, isBoolean := written.(bool)
	_, isOldBoolean := oldBoolean(written)
	wanted := map[string]string{
		"agent":   "a prompt",
		"review":  "the task that the change is for",
		"approve": "a question",
		"publish": "the title of the commit",
	}[s.action]
	switch {
	case wanted != "" && isBoolean:
		c.errorf(s, s.action, "expected %s, got %t; to skip the step, use `if`", wanted, written)
	case s.action == "verify" && isOldBoolean:
		c.errorf(s, s.action, "%q would be run as a shell line; for the project's own check, write true", written)
	}
}

// checkUntypedDefault refuses `default: no` for an input without a type, which every `if` would take for true.
func (c *compiler) checkUntypedDefault(input workflow.Key, declaration *value.Object) {
	written := declaration.Get("default")
	truth, isOldBoolean := oldBoolean(written)
	if !isOldBoolean || declaration.Has("type") || declaration.Has("choices") {
		return
	}
	c.problems = append(c.problems, workflow.Problem{
		Line:    declaration.Line("default"),
		Field:   input.Name + ".default",
		Message: fmt.Sprintf("%q is text, and any text counts as true; write %t, or add `type: string`", written, truth),
	})
}

// checkCondition refuses a condition that tests nothing.
func (c *compiler) checkCondition(s *step, key, source string) {
	paths, declares := expr.Names(source)
	if expr.Assigns(source) && !declares {
		c.errorf(s, key, "= assigns a value; to compare, write ==")
	}
	if len(paths) != 1 || len(paths[0]) != 2 || paths[0][0] != "steps" {
		return
	}
	if result := "steps." + paths[0][1]; strings.TrimLeft(source, "! ") == result {
		c.errorf(s, key, "%[1]s is the step's whole result, which is always true; test a field, such as %[1]s.passed", result)
	}
}

// checkAnswerField refuses a path into an agent's answer that its key "returns" does not have. The path begins with steps.ID.
func checkAnswerField(agent *step, path value.Path) error {
	const start = 3 // steps.ID.structured
	if agent.action != "agent" || path[start-1] != "structured" || agent.sets("output_schema") {
		return nil
	}
	if !agent.fields.Has("returns") {
		return fmt.Errorf("%q has no `returns`, so its answer is only the text in `output`", agent.name)
	}
	shape := agent.fields.Get("returns")
	for i := start; i < len(path); i++ {
		fields, isObject := shape.(*value.Object)
		if !isObject {
			return nil
		}
		if !fields.Has(path[i]) {
			return fmt.Errorf("%s has no field %q%s", strings.Join(path[:i], "."), path[i], suggest.Hint(path[i], keysIn(fields)))
		}
		shape = fields.Get(path[i])
	}
	return nil
}

// hintAtField ends the message for a field that a step's result does not have.
func hintAtField(s *step, field string, known []string) string {
	returns, _ := s.fields.Get("returns").(*value.Object)
	if returns.Has(field) {
		return fmt.Sprintf("; did you mean %q?", "structured."+field)
	}
	return suggest.Hint(field, known)
}

// hintAtInput ends the message for an input that does not exist. JavaScript reads inputs.dry-run as a subtraction.
func (c *compiler) hintAtInput(name string) string {
	for declared := range c.inputs.All() {
		if strings.HasPrefix(declared, name+"-") {
			return fmt.Sprintf("; for a name with a hyphen, write inputs['%s']", declared)
		}
	}
	return suggest.Hint(name, keysIn(c.inputs))
}
