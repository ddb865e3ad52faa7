package short

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

const (
	// maxSteps keeps the graph within [workflow.MaxNodes] for all but odd workflows.
	maxSteps = 1000
	// maxRetries and maxConcurrency are the limits of the nodes.
	maxRetries     = 4
	maxConcurrency = 64
)

// step is one step as the user has written it. The whole file and each trigger count as one too.
type step struct {
	// action is the key that says what it does, and spec describes that.
	action string
	spec   action
	fields *value.Object
	line   int
	// name is that of its main node.
	name string
	id   string

	parent *step
	// steps, otherwise and onFailure are the lists of steps within it.
	steps, otherwise, onFailure []*step
	// next is the step after it in its list, or nil.
	next *step
	// first and last are the positions of its beginning and its end. onFailure lies after the end.
	first, last int

	continues bool
	// watcher is the loop whose "until" reads this step, or nil.
	watcher *step
	// result is what steps.ID reads, and items what steps.ID.items does.
	result, items *workflow.Variable
}

func (s *step) problem(key, message string) workflow.Problem {
	return workflow.Problem{Node: s.name, Step: s.name, Line: s.key(key).Line, Field: key, Message: message}
}

// key returns where one of the step's keys is.
func (s *step) key(name string) workflow.Key {
	return workflow.Key{Name: name, Line: cmp.Or(s.fields.Line(name), s.line)}
}

func (s *step) isLoop() bool { return s.action == repeatAction || s.action == attemptsAction }

// contains reports whether other is s, or lies within it.
func (s *step) contains(other *step) bool {
	for ; other != nil; other = other.parent {
		if other == s {
			return true
		}
	}
	return false
}

// find returns the first step for which matches is true, among s and the steps within it that
// have the same workspace. It returns nil if there is none.
func (s *step) find(matches func(*step) bool) *step {
	if matches(s) {
		return s
	}
	for _, child := range slices.Concat(s.steps, s.otherwise, s.onFailure) {
		if child.fields.Has("workspace") {
			continue
		}
		if found := child.find(matches); found != nil {
			return found
		}
	}
	return nil
}

// readChildren reads the lists of steps within s.
func (c *compiler) readChildren(s *step) {
	c.position++
	s.first = c.position
	switch {
	case s.steps != nil: // The step is both a loop and what that repeats.
		c.readChildren(s.steps[0])
	case s.action == parallelAction:
		s.steps = c.readList(s, parallelAction, true)
	case s == c.top || s.isBlock():
		s.steps = c.readList(s, "steps", true)
	}
	s.otherwise = c.readList(s, "else", false)
	c.position++
	s.last = c.position
	s.onFailure = c.readList(s, "on_failure", false)
}

func (s *step) isBlock() bool {
	return s.isLoop() || s.action == eachAction || s.action == parallelAction || s.action == groupAction
}

// readList reads the steps under a key.
func (c *compiler) readList(parent *step, key string, required bool) []*step {
	list, isList := parent.fields.Get(key).([]any)
	if len(list) == 0 && (required || parent.fields.Has(key)) {
		got := value.Describe(parent.fields.Get(key))
		if isList || parent.fields.Get(key) == nil {
			got = "none"
		}
		c.errorf(parent, key, `expected a list of steps, each of which begins with "- ", got %s`, got)
	}
	var steps []*step
	for i, element := range list {
		fields, isObject := element.(*value.Object)
		if !isObject {
			c.errorf(parent, key, "step %d is %s; expected a step, such as `run: make`", i+1, value.Describe(element))
			continue
		}
		if len(c.named) >= maxSteps {
			c.errorf(parent, key, "a workflow has at most %d steps", maxSteps)
			break
		}
		s := c.readStep(parent, fields)
		c.readChildren(s)
		if len(steps) > 0 {
			steps[len(steps)-1].next = s
		}
		steps = append(steps, s)
	}
	return steps
}

func (c *compiler) newStep(parent *step, fields *value.Object) *step {
	s := &step{parent: parent, fields: fields, line: fields.Line(""), result: &workflow.Variable{IsStep: true}}
	c.named = append(c.named, s)
	return s
}

// readStep finds what a step does. [compiler.nameSteps] checks its keys, once it has a name for the messages.
func (c *compiler) readStep(parent *step, fields *value.Object) *step {
	s := c.newStep(parent, fields)
	isWritten := func(a action) bool { return fields.Has(a.key.Name) }
	all, allBlocks := actions(), blocks()
	own, block := slices.IndexFunc(all, isWritten), slices.IndexFunc(allBlocks, isWritten)
	switch {
	case block >= 0:
		s.spec = allBlocks[block]
	case own >= 0:
		s.spec = all[own]
	default:
		s.spec.title = "Step"
	}
	s.action = s.spec.key.Name
	if own >= 0 && (s.isLoop() || s.action == eachAction) && !fields.Has("steps") {
		c.splitOffAction(s)
	}
	return s
}

// splitOffAction turns a step such as {each: …, run: …} into a loop with one step. The id of a
// repeat goes with that step, so that "until" can read it.
func (c *compiler) splitOffAction(s *step) {
	outer, inner := s.fields.Clone(), s.fields.Clone()
	outerKeys := names(s.spec.ownKeys(commonKeys(), blockKeys()))
	for key := range s.fields.All() {
		if slices.Contains(outerKeys, key) && (key != "id" || s.action == eachAction) {
			inner.Delete(key)
		} else {
			outer.Delete(key)
		}
	}
	s.fields = outer
	s.steps = []*step{c.readStep(s, inner)}
}

// nameSteps gives each step its name, and checks its keys. Names that the user has chosen come first.
func (c *compiler) nameSteps() {
	for _, s := range c.named {
		s.id = read(c, s, "id", value.AsText)
		s.name = cmp.Or(read(c, s, "name", value.AsText), s.id)
		switch {
		case s.id != "" && c.ids[s.id] != nil:
			c.errorf(s, "id", "another step has the id %q", s.id)
			s.id, s.name = "", ""
		case s.name != "":
			s.name = c.newName(s.name)
		}
		if s.id != "" {
			c.ids[s.id] = s
		}
	}
	for _, s := range c.named {
		if s.name == "" {
			s.name = c.newName(s.defaultName())
		}
		if s.id != "" && !isIdentifier(s.id) {
			c.errorf(s, "id", "an id has only letters, digits and _, so that steps.ID is JavaScript; for other names there is `name`")
		}
		if s.parent != nil {
			c.checkKeys(s)
		}
	}
	for _, s := range c.triggers {
		c.checkTrigger(s)
	}
}

func (s *step) defaultName() string {
	if typ, _ := s.fields.Get("uses").(string); typ != "" && s.action == "uses" {
		return typ[strings.LastIndexByte(typ, '.')+1:]
	}
	return s.spec.title
}

func isIdentifier(name string) bool {
	const digits, others = "0123456789", "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return name != "" && strings.Trim(name, digits+others) == "" && !strings.Contains(digits, name[:1])
}

func (c *compiler) checkKeys(s *step) {
	s.continues = read(c, s, "continue_on_error", value.AsBool)
	if s.action == "" {
		c.refuseUnknownAction(s, keysOf(slices.Concat(actions(), blocks())), names(commonKeys()))
		return
	}
	c.checkMainValue(s)
	known := s.spec.stepKeys(c.types)
	for key := range s.fields.All() {
		if !slices.Contains(names(known), key) {
			c.errorf(s, key, "%s", explainUnknownKey(s, key, known))
		}
	}
	if s.fields.Has("else") && !s.fields.Has("if") && s.isBlock() {
		c.errorf(s, "else", "it needs `if`")
	}
}

func explainUnknownKey(s *step, key string, known []node.Param) string {
	switch {
	case slices.Contains(keysOf(slices.Concat(actions(), blocks())), key):
		return "a step does one thing, and this one has `" + s.action + "` already; begin another step with \"- \""
	case key == "until":
		return "it needs `repeat`, which says how many rounds there may be"
	case key == "else" || key == "workspace":
		return "only a step that has `steps` can have it"
	case key == "prompt" && s.action == "agent":
		return "the prompt is the value of `agent`, and `cli` chooses the agent"
	case key == s.spec.main:
		return "it is the value of `" + s.action + "`"
	case s.action == "uses":
		if closest, ok := suggest.Closest(key, names(known)); ok {
			return "unknown key; did you mean \"" + closest + "\"?"
		}
		return "unknown key; a node's parameters go under `with`"
	}
	return "unknown key" + suggest.Hint(key, names(known))
}

// refuseUnknownAction reports a step or a trigger that has none of the keys which say what it is.
func (c *compiler) refuseUnknownAction(s *step, choices, common []string) {
	for key := range s.fields.All() {
		if closest, ok := suggest.Closest(key, choices); ok && !slices.Contains(common, key) {
			c.errorf(s, key, "unknown key; did you mean %q?", closest)
			return
		}
	}
	c.errorf(s, "", "it needs one of these keys: %s", strings.Join(choices, ", "))
}
