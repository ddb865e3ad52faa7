package short

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/nodes/control"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Each function here adds the nodes for a step. It takes the flow that leads to the step, and
// returns the one that leaves it.

func (c *compiler) addSteps(sc scope, steps []*step, in flow) flow {
	for _, s := range steps {
		if len(in) == 0 {
			c.errorf(s, "", "it can never run, because the run has always ended before it")
			break
		}
		in = c.addStep(sc, s, in)
	}
	return in
}

func (c *compiler) addStep(sc scope, s *step, in flow) flow {
	if sc.space != nil && !sc.space.isMade && s.needsWorkspaceAround() {
		in = c.ensureWorkspace(sc, s, in)
	}
	if !s.fields.Has("if") {
		return c.addHandled(sc, s, in)
	}
	n, yes, no := c.branch(sc, s, "If", "if", c.condition(s, "if"), in)
	out := c.addHandled(sc.skippedBy(n.at(control.WhenFalse)), s, yes)
	return slices.Concat(out, c.addSteps(sc.skippedBy(n.at(control.WhenTrue)), s.otherwise, no))
}

// addHandled adds a step, together with what is to happen if it fails.
func (c *compiler) addHandled(sc scope, s *step, in flow) flow {
	s.result.Unless = slices.Concat(sc.skips, sc.elements, s.result.Unless)
	if s.action == eachAction { // It handles the failure of each element by itself.
		return c.addEach(sc, s, in)
	}
	return c.catch(sc, s, func(sc scope) flow {
		if s.isBlock() {
			return c.addBlock(sc, s, in)
		}
		return c.addAction(sc, s, in)
	})
}

// catch adds the nodes of body, and then a step's on_failure and continue_on_error.
func (c *compiler) catch(sc scope, s *step, body func(scope) flow) flow {
	if s.onFailure == nil && (!s.continues || !s.isBlock()) {
		return body(sc)
	}
	inner := sc
	inner.failures, inner.catchesErrors = &flow{}, true
	out := body(inner)
	if len(*inner.failures) == 0 {
		return out
	}
	failure := c.values(sc, s, "Failure", *inner.failures,
		"passed", false, "error", braces("$json.error"), "feedback", braces("$json.feedback"))
	failure.source.Quiet = true
	if s.isBlock() && s.action != eachAction {
		s.result.From = append(s.result.From, failure.name)
	}
	handler := sc.with("error", &workflow.Variable{From: []string{failure.name}, Field: "error"})
	handler = handler.with("__failure", &workflow.Variable{From: []string{failure.name}})
	handled := c.addSteps(handler, s.onFailure, failure.output(0))
	if s.continues {
		return slices.Concat(out, handled)
	}
	c.fail(handler, s, giveUpName, handled, outcome{reason: "__failure.error", feedback: "__failure.feedback"})
	return out
}

// addBlock adds a step that holds others, apart from each.
func (c *compiler) addBlock(sc scope, s *step, in flow) flow {
	sc = c.enterWorkspace(sc, s)
	if sc.space != nil && s.action != groupAction && s.needsWorkspace() {
		in = c.ensureWorkspace(sc, s, in) // All its rounds or branches share the one.
	}
	if s.isLoop() {
		return c.addLoop(sc, s, in)
	}
	var out flow
	if s.action == parallelAction {
		out = c.addParallel(sc, s, in)
	} else {
		out = c.addSteps(sc, s.steps, in)
	}
	if s.id == "" || len(out) == 0 {
		return out
	}
	done := c.values(sc, s, "Done", out, "passed", true)
	s.result.From = append(s.result.From, done.name)
	return done.output(0)
}

// fan is a part of the graph in which one item becomes several, which a collect node then makes one again.
type fan struct {
	// inner is the scope between the two ends. Its failures wait for the other items.
	inner   scope
	collect *graphNode
}

// openFan begins a fan at a node that gets the items of in.
func (c *compiler) openFan(sc scope, s *step, first string, in flow) fan {
	f := fan{inner: sc, collect: c.helper(sc, s, "Collect", "collect")}
	f.collect.parameters.Set("of", first)
	in.into(f.collect, control.Entering)
	if sc.failures != nil {
		f.inner.failures = &flow{}
	}
	return f
}

func (f fan) failures() flow {
	if f.inner.failures == nil {
		return nil
	}
	return *f.inner.failures
}

// closeFan ends a fan. The scope is the one that it was opened in.
func (c *compiler) closeFan(sc scope, f fan, returning flow) flow {
	c.add(f.collect, nil)
	returning.into(f.collect, control.Returning)
	f.failures().into(f.collect, control.Failing)
	if len(f.failures()) > 0 {
		*sc.failures = append(*sc.failures, f.collect.output(control.CollectedFailure)...)
	}
	return slices.Concat(f.collect.output(control.CollectedSome), f.collect.output(control.CollectedNone))
}

func (c *compiler) addParallel(sc scope, s *step, in flow) flow {
	fork := sc.newNode(s, s.name, "noOp")
	fork.source.Quiet = true
	f := c.openFan(sc, s, fork.name, in)
	c.add(fork, in)
	f.inner.isParallel, f.inner.sharedSpace, f.inner.stops = true, sc.space, nil
	var ends flow
	for _, branch := range s.steps {
		ends = append(ends, c.addStep(f.inner, branch, fork.output(0))...)
	}
	return c.closeFan(sc, f, ends)
}

func (c *compiler) addEach(sc scope, s *step, in flow) flow {
	split := sc.newNode(s, s.name, "each")
	split.set("list", eachAction, c.list(s, eachAction))
	f := c.openFan(sc, s, split.name, in)
	c.addInScope(f.inner, split, in)
	failedToSplit := len(f.failures())

	// The batch node comes after the steps in the graph, so that it waits until they are all done.
	batch := c.helper(sc, s, "Next", "batch")
	batch.parameters.Set("of", split.name)
	split.output(0).into(batch, control.Entering)
	inner := c.enterElement(f.inner, s, split)
	if s.fields.Has("concurrency") {
		inner.concurrency = s.fields.Get("concurrency")
		if value.Text(inner.concurrency) != "1" {
			inner.sharedSpace = sc.space
		}
		batch.set("size", "concurrency", inner.concurrency)
	}
	out := c.catch(c.enterWorkspace(inner, s), s, func(sc scope) flow { return c.addSteps(sc, s.steps, batch.output(0)) })
	out = append(out, *inner.stops...)
	c.add(batch, nil)
	out.into(batch, control.Returning)
	f.failures()[failedToSplit:].into(batch, control.Failing)

	f.collect.use("__result", resultOf(s, out))
	f.collect.parameters.Set("result", braces("__result"))
	s.result.From = []string{f.collect.name}
	return c.closeFan(sc, f, out)
}

// enterElement returns the scope of the steps that run for one element of a list.
func (c *compiler) enterElement(sc scope, s *step, split *graphNode) scope {
	name := "item"
	if s.fields.Has("as") {
		name = read(c, s, "as", value.AsText)
	}
	if !isIdentifier(name) || slices.Contains(builtInVariables(), name) {
		c.errorf(s, "as", "expected a name of letters, digits and _ that does not mean something already, got %q", name)
	}
	sc = sc.with(name, &workflow.Variable{From: []string{split.name}, Field: "item"})
	sc = sc.with("index", &workflow.Variable{From: []string{split.name}, Field: "index"})
	sc.elements = append(slices.Clone(sc.elements), split.at(0))
	sc.stops = &flow{}
	return sc
}

// resultOf returns the variable for the result of one element, whose work ends with the flow out.
// That is the result of the last step that has run for it.
func resultOf(each *step, out flow) *workflow.Variable {
	result := &workflow.Variable{Unless: []workflow.Output{{Node: each.name}}}
	var addResults func(steps []*step)
	addResults = func(steps []*step) {
		for _, s := range steps {
			if s.action != eachAction && s.isBlock() {
				addResults(slices.Concat(s.steps, s.otherwise))
			} else {
				result.From = append(result.From, s.result.From...)
			}
		}
	}
	addResults(each.steps)
	for _, e := range out {
		if e.node.step == each && e.node.typ == "values" { // It is the element's failure.
			result.From = append(result.From, e.node.name)
		}
	}
	return result
}
