package short

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// globals are the names that JavaScript and n8n's expressions have, apart from those that begin with "$".
const globals = `Array BigInt Boolean Date DateTime Duration Error Function Infinity Interval Intl JSON Map Math NaN Number Object
	Promise RangeError Reflect RegExp Set String Symbol TypeError average console decodeURI decodeURIComponent encodeURI
	encodeURIComponent escape eval globalThis isFinite isNaN max min not numberList parseFloat parseInt toPathSegment undefined
	unescape zip`

func builtInVariables() []string {
	return []string{"inputs", "steps", "event", "workspace", "baseline", "round", "index", "error"}
}

// whereAvailable says where a variable that not every step has can be read.
func whereAvailable(name string) string {
	return map[string]string{
		"event":     "in a workflow that has `on`",
		"workspace": "in a step that has one",
		"baseline":  "if a `verify` step always runs, and reads nothing that comes after the workspace is made",
		"round":     "within `repeat` and `attempts`",
		"item":      "within `each`, unless `as` gives it another name",
		"index":     "within `each`",
		"error":     "within `on_failure`",
	}[name]
}

// reader is the place from which an expression looks at the other steps.
type reader struct {
	// within is the innermost step that holds the place.
	within   *step
	position int
}

// resolveNames checks what a node's expressions read, and notes the variables among that.
func (c *compiler) resolveNames(n *graphNode) {
	for parameter, v := range n.parameters.All() {
		if c.isLiteral(n, parameter) {
			continue
		}
		report := func(err error) {
			p := n.source.Locate(workflow.Problem{Node: n.name, Field: "parameters." + parameter, Message: err.Error()})
			_, p.Warning = errors.AsType[warning](err)
			c.problems = append(c.problems, p)
		}
		eachText(v, func(text string) {
			for _, err := range c.resolveText(n, parameter, text) {
				report(err)
			}
		})
	}
}

// warning is an error that does not keep the workflow from running.
type warning struct{ error }

func (c *compiler) isLiteral(n *graphNode, parameter string) bool {
	t := c.types.Find(n.typ)
	return t != nil && slices.ContainsFunc(t.Params, func(p node.Param) bool {
		return p.Name == parameter && (p.Literal || p.HoldsWorkflow)
	})
}

func (c *compiler) resolveText(n *graphNode, parameter, text string) (errs []error) {
	pieces := expr.Split(text)
	for i, piece := range pieces {
		if !piece.IsExpression {
			if _, rest, isOpen := strings.Cut(piece.Text, "{{"); isOpen && !strings.Contains(rest, "}}") && opensWithVariable(rest) {
				errs = append(errs, errors.New("an expression begins with {{ and has no }} to end it"))
			}
			continue
		}
		if i > 0 && strings.HasSuffix(pieces[i-1].Text, "$") && !pieces[i-1].IsExpression {
			isWholeText := len(pieces) == 2 && pieces[0].Text == "$"
			errs = append(errs, strayDollar(piece.Text, parameter != "command" && !isWholeText))
		}
		paths, declares := expr.Names(piece.Text)
		for _, path := range paths {
			if err := c.resolvePath(n, path, declares); err != nil {
				errs = append(errs, err)
			}
		}
	}
	return errs
}

// strayDollar is the problem with an expression in the style of GitHub Actions. Within prose, the $ may be meant.
func strayDollar(source string, isInProse bool) error {
	if isInProse {
		return warning{fmt.Errorf("the $ before {{ %[1]s }} stays in the text; leave it out, or write {{ '$' }}{{ %[1]s }}", source)}
	}
	return fmt.Errorf("write {{ %s }} without the $ before it", source)
}

func opensWithVariable(source string) bool {
	paths, _ := expr.Names(source)
	return len(paths) > 0 && len(paths[0]) > 1 && slices.Contains(builtInVariables(), paths[0][0])
}

// resolvePath checks one name that an expression reads. If the expression declares names of its own,
// an unknown one may be among those.
func (c *compiler) resolvePath(n *graphNode, path value.Path, declares bool) error {
	name := path[0]
	if name == "steps" {
		return c.resolveStep(n, path)
	}
	if v := n.variables[name]; v != nil && (len(v.From) > 0 || strings.HasPrefix(name, "__")) {
		n.note(name, v)
		return c.checkField(path)
	}
	if declares || strings.HasPrefix(name, "$") || slices.Contains(strings.Fields(globals), name) {
		return nil
	}
	if where := whereAvailable(name); where != "" {
		return fmt.Errorf("`%s` can be read only %s", name, where)
	}
	if c.inputs.Has(name) {
		return fmt.Errorf("unknown name %q; did you mean \"inputs.%s\"?", name, name)
	}
	if c.ids[name] != nil {
		return fmt.Errorf("unknown name %q; did you mean \"steps.%s\"?", name, name)
	}
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(n.variables)), func(other string) bool { return strings.HasPrefix(other, "__") })
	if closest, ok := suggest.Closest(name, append(known, "steps")); ok {
		return fmt.Errorf("unknown name %q; did you mean %q?", name, closest)
	}
	return fmt.Errorf("unknown name %q; for braces that are to stay text, write {{ '{{' }}", name)
}

func (n *graphNode) note(name string, v *workflow.Variable) {
	if n.source.Variables == nil {
		n.source.Variables = map[string]*workflow.Variable{}
	}
	n.source.Variables[name] = v
}

// checkField refuses a field that a variable other than steps is known not to have.
func (c *compiler) checkField(path value.Path) error {
	if len(path) < 2 {
		return nil
	}
	switch field := path[1]; path[0] {
	case "inputs":
		if !c.inputs.Has(field) {
			return fmt.Errorf("there is no input %q%s", field, c.hintAtInput(field))
		}
	case "workspace":
		if known := c.fieldsOf("workspace"); !slices.Contains(known, field) {
			return fmt.Errorf("the workspace has no field %q%s", field, suggest.Hint(field, known))
		}
	}
	return nil
}

func keysIn(o *value.Object) (keys []string) {
	for key := range o.All() {
		keys = append(keys, key)
	}
	return keys
}

func (c *compiler) resolveStep(n *graphNode, path value.Path) error {
	if len(path) < 2 {
		return errors.New("`steps` needs the id of a step after it, as in steps.check.passed")
	}
	id := path[1]
	target := c.ids[id]
	if target == nil {
		return fmt.Errorf("no step has the id %q%s", id, suggest.Hint(id, slices.Sorted(maps.Keys(c.ids))))
	}
	if err := n.reader.canSee(target); err != nil {
		return err
	}
	if len(path) > 2 && path[2] == "items" && target.items != nil {
		n.note("steps."+id+".items", target.items)
		return nil
	}
	n.note("steps."+id, target.result)
	if len(path) == 2 {
		return nil
	}
	field := path[2]
	if known := c.resultFields(target); known != nil && !slices.Contains(known, field) {
		return fmt.Errorf("steps.%s has no field %q%s", id, field, hintAtField(target, field, known))
	}
	if err := checkAnswerField(target, path); err != nil {
		return err
	}
	return checkPointlessTest(n, target, field)
}

// checkPointlessTest warns of an "if" that asks whether a step has failed, when the run would have ended then.
func checkPointlessTest(n *graphNode, target *step, field string) error {
	_, judges := outcomeOf(target, "")
	isOutcome := slices.Contains([]string{"passed", "approved", "exit_code"}, field)
	if n.source.Keys["parameters.condition"].Name != "if" || !judges || !isOutcome || target.fields.Has("if") {
		return nil
	}
	for s := target; s != nil; s = s.parent {
		readsEarlierRound := s.isLoop() && s.contains(n.step) && target.last > n.step.first
		if s.continues || s.onFailure != nil || s.mayFail() || readsEarlierRound {
			return nil
		}
	}
	return warning{fmt.Errorf("if %q fails, the run does not get here; to go on, give that step continue_on_error: true", target.name)}
}

// canSee says why the result of a step cannot be read from here, if it cannot.
func (r reader) canSee(target *step) error {
	mayComeRound := false
	isInElement := false
	for inner, outer := target, target.parent; outer != nil; inner, outer = outer, outer.parent {
		isShared := outer.contains(r.within)
		isOtherBranch := r.position < inner.first || r.position > inner.last
		switch {
		case outer.action == eachAction && !isShared:
			return fmt.Errorf("%q runs for each element, so it can be read only within %q; that step's `results` has what each gave",
				target.name, outer.name)
		case outer.action == parallelAction && r.position > outer.first && r.position < outer.last && isOtherBranch:
			return fmt.Errorf("%q runs at the same time as this step, so its result is not there yet", target.name)
		case outer.parent == nil && !isShared:
			return fmt.Errorf("%q does not run in the same run as this step", target.name)
		case outer.action == eachAction:
			isInElement = true
		case outer.isLoop() && isShared && !isInElement:
			mayComeRound = true
		}
	}
	if target.last >= r.position && !mayComeRound {
		return fmt.Errorf("%q has not run by then; a step can read those before it, and in a loop those of earlier rounds", target.name)
	}
	return nil
}

// resultFields lists the fields of a step's result. It returns nil if they are not known before the run.
func (c *compiler) resultFields(s *step) []string {
	var fields []string
	switch s.action {
	case "run", "agent":
		fields = c.fieldsOf(s.spec.nodeType)
	case "verify", "review", "best", "publish":
		fields = c.fieldsOf("verify", "publish", "bestOf", "agent", "workspace")
	case "approve":
		fields = []string{"approved", "comment", "by", "at", "timedOut"}
	case "set":
		values, areListed := s.fields.Get("set").(*value.Object)
		if !areListed {
			return nil
		}
		fields = keysIn(values)
	case repeatAction, attemptsAction:
		fields = []string{"passed", "round"}
	case groupAction, parallelAction:
		fields = []string{"passed"}
	case eachAction:
		fields = []string{"results"}
	default:
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(append(fields, "skipped", "error"))))
}

func (c *compiler) fieldsOf(types ...string) (fields []string) {
	for _, typ := range types {
		for _, field := range c.types.Find(typ).Fields {
			fields = append(fields, field.Name)
		}
	}
	return fields
}
