package short

import (
	"fmt"
	"maps"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// reviewerInstructions is the system prompt of a review step.
const reviewerInstructions = "You give a second opinion on another agent's change, which you cannot edit. Its tests pass, so look for " +
	"what tests cannot see: answers that are hard-coded or special-cased for the tests, and requirements of the task that are not met. " +
	"Read the code around it. Object only to what you have confirmed, and not to style. No objection at all is a good answer."

// addChangeAction adds a step that judges or publishes the workspace's change.
func (c *compiler) addChangeAction(sc scope, s *step, in flow) flow {
	if problem := changeActionProblem(sc, s); problem != "" {
		c.errorf(s, s.action, "%s", problem)
		return in
	}
	switch s.action {
	case "verify":
		return c.addVerify(sc, s, c.takeUpChange(sc, s, in))
	case "review":
		return c.addReview(sc, s, in)
	case "best":
		return c.addBest(sc, s, c.takeUpChange(sc, s, in))
	}
	return c.addPublish(sc, s, c.takeUpChange(sc, s, in))
}

// changeActionProblem says why a step cannot stand where it does, or returns "".
func changeActionProblem(sc scope, s *step) string {
	mayBeUnverified := s.action == "verify" || s.action == "publish" && s.sets("require_verified")
	switch {
	case sc.space == nil:
		return "it needs a workspace; leave `workspace: false` out"
	case sc.sharesSpace():
		return "the files may change while other steps run beside it; put it after those, or give its group a workspace of its own"
	case sc.space.check == nil && !mayBeUnverified && s.action == "publish":
		return "it publishes only a change that has passed; put a `verify` step before it, or set require_verified: false"
	case sc.space.check == nil && !mayBeUnverified:
		return "it needs a `verify` step before it"
	}
	return ""
}

// sets reports whether a step gives its node a parameter.
func (s *step) sets(parameter string) bool {
	return s.fields.Has(parameter) || slices.Contains(value.Each(s.fields.Get("from_inputs"), value.Text), parameter)
}

// verifyNode is [compiler.actionNode] for a verify step.
func (c *compiler) verifyNode(sc scope, s *step) *graphNode {
	n := c.actionNode(sc, s)
	if command := s.fields.Get("verify"); command == nil || command == true {
		n.parameters.Delete("command")
	}
	if s.fields.Get("verify") == false {
		c.errorf(s, "verify", "expected a shell line, or true for the project's own check; to skip the step, use `if`")
	}
	sc.setWorkspace(n)
	return n
}

func (c *compiler) addVerify(sc scope, s *step, in flow) flow {
	w := sc.space
	n := c.verifyNode(sc, s)
	sc.setConcurrency(n, 2)
	w.check = n
	w.lastVerdict = &workflow.Variable{From: []string{n.name}, Unless: sc.elements}
	n.use("__previous", w.lastVerdict)
	n.use("__turns", sc.turns)
	history := value.NewObject("previous", braces("__previous"), "turns", braces("__turns"))
	if l := sc.retrying(s); l != nil {
		n.use("__round", l.round)
		history.Set("round", braces("__round"))
		n.parameters.Set("attempts", l.limit())
		n.source.Keys["parameters.attempts"] = l.step.key(l.step.action)
	}
	n.parameters.Set("history", history)
	c.addMain(sc, n, in)
	return c.requirePass(sc, s, w.noteChange(n))
}

func (c *compiler) addBest(sc scope, s *step, in flow) flow {
	n := sc.newNode(s, s.name, "bestOf")
	sc.space.best = n
	n.parameters.Set("per_task", true)
	c.addMain(sc, n, in)
	return c.requirePass(sc, s, sc.space.noteChange(n))
}

// addReview has a second agent read the change, and hands its answer to a verify node. That adds the
// opinion to the evidence, and words any objections as feedback.
func (c *compiler) addReview(sc scope, s *step, in flow) flow {
	w := sc.space
	sc = sc.with("__change", w.change)
	// The same files are not reviewed twice.
	_, unread, read := c.branch(sc, s, "Unread", "", "__change.passed && !__change.opinion", in)
	reviewer := c.reviewerNode(sc, s)
	c.addInScope(sc, reviewer, unread)
	sc.turns.From = append(sc.turns.From, reviewer.name)

	change := c.takeUpChange(sc, s, reviewer.output(0))
	opinion := sc.newNode(s, c.newName("Opinion"), "verify")
	opinion.parameters, opinion.variables, opinion.reader = w.check.parameters.Clone(), w.check.variables, w.check.reader
	opinion.source.Keys = maps.Clone(w.check.source.Keys)
	opinion.use("__review", &workflow.Variable{From: []string{reviewer.name}})
	opinion.parameters.Set("review", braces("__review"))
	c.addMain(sc, opinion, change)
	w.lastVerdict.From = append(w.lastVerdict.From, opinion.name)
	out := w.noteChange(opinion)
	if w.best != nil && w.best.step.next == s && !w.best.step.fields.Has("if") {
		// The change is ranked again, so that its summary ends with the ranking. It then comes by here as read.
		out.into(w.best, 0)
		out = nil
	}
	out = append(out, read...)

	l := sc.retrying(s)
	if l == nil || s.mayFail() {
		return out
	}
	// An opinion never decides, so in the last round the change goes on in spite of it.
	o, _ := outcomeOf(s, "__change")
	condition := fmt.Sprintf("__change.passed && %s && __round < %s", o.failed, javaScript(l.limit()))
	_, objected, accepted := c.branch(sc.with("__round", l.round), s, "Objections", "", condition, out)
	c.fail(sc, s, giveUpName, objected, o)
	return accepted
}

func (c *compiler) reviewerNode(sc scope, s *step) *graphNode {
	n := c.actionNode(sc, s)
	task := read(c, s, "review", value.AsText)
	const change = "This is the change, which the files already have:\n\n{{ __change.change.diff }}"
	n.set("prompt", "review", "The task was:\n\n"+task+"\n\n"+change)
	sc.setWorkspace(n)
	c.chooseAgent(sc, n, false)
	objections := value.NewObject("objections", []any{"string (What is wrong and where, in a sentence or two.)"})
	schema, _ := schemaOf(objections)
	n.parameters.Merge(value.NewObject("read_only", true, "output_schema", schema))
	n.setDefault("system_prompt", reviewerInstructions)
	n.setDefault("timeout_seconds", value.Int(1800))
	n.setDefault("raise_on_error", false)
	return n
}

func (c *compiler) addPublish(sc scope, s *step, in flow) flow {
	n := c.actionNode(sc, s)
	n.use("__change", sc.space.change)
	sc.setWorkspace(n)
	description := braces("__change.output")
	if n.parameters.Has("body") {
		description = value.Text(n.parameters.Get("body"))
	}
	n.parameters.Set("body", description+"\n\n"+braces("__change.evidence"))
	return c.addMain(sc, n, in)
}
