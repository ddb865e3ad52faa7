package short

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/nodes/control"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// giveUpName is the name of the node that fails a run because a check has failed.
const giveUpName = "Give up"

// loop is a repeat or attempts step.
type loop struct {
	step *step
	// round is the number of the round, and feedback what an earlier one has left for an agent.
	round, feedback *workflow.Variable
}

// limit returns the most rounds that the loop may have, as it is written.
func (l *loop) limit() any { return l.step.fields.Get(l.step.action) }

// retrying returns the loop that begins another round if a step fails, or nil.
func (sc scope) retrying(s *step) *loop {
	for _, l := range slices.Backward(sc.loops) {
		if l.step == s.watcher || l.step.action == attemptsAction {
			return l
		}
	}
	return nil
}

// outcome is JavaScript that reads how a step has ended.
type outcome struct {
	// failed is the condition. reason is for a person, and feedback for an agent. That gives null if
	// another round would be of no use.
	failed, reason, feedback string
}

// outcomeOf returns how to read a step's outcome from its result. It reports false for a step that
// either succeeds or has an error, as opposed to one that judges something.
func outcomeOf(s *step, result string) (o outcome, judges bool) {
	switch s.action {
	case "run", "verify", "best":
		return outcome{failed: result + ".passed === false", reason: result + ".reason", feedback: result + ".feedback"}, true
	case "review":
		return outcome{failed: result + ".feedback", reason: "'the reviewer has objections'", feedback: result + ".feedback"}, true
	case "approve":
		const reason = "%[1]s.timedOut ? 'nobody approved it in time' : " +
			"'it was rejected by ' + %[1]s.by + (%[1]s.comment ? ': ' + %[1]s.comment : '')"
		const feedback = `%[1]s.comment ? 'A person has read your work, and asks for more:\n\n' + %[1]s.comment : null`
		o = outcome{failed: result + ".approved === false", reason: fmt.Sprintf(reason, result), feedback: fmt.Sprintf(feedback, result)}
		return o, true
	case repeatAction, attemptsAction:
		return outcome{failed: result + ".passed === false", reason: result + ".error", feedback: result + ".error"}, true
	}
	return outcome{}, false
}

// noteWatchedSteps finds the steps that the "until" of a loop reads. Their failure is that loop's to judge.
func (c *compiler) noteWatchedSteps(s *step) {
	until, _ := s.fields.Get("until").(string)
	paths, _ := expr.Names(withoutBraces(until))
	for _, path := range paths {
		if len(path) < 2 || path[0] != "steps" {
			continue
		}
		if watched := c.ids[path[1]]; watched != nil && watched != s && s.contains(watched) {
			watched.watcher = s
		}
	}
}

// mayFail reports whether the next step runs even if s judges something to have failed.
func (s *step) mayFail() bool {
	goesOn := s.continues && s.onFailure == nil && !s.isBlock()
	return goesOn || s.watcher != nil || s.leadsToBest()
}

// leadsToBest reports whether the next step to run is best, which then decides.
func (s *step) leadsToBest() bool {
	if s.next != nil {
		return s.next.action == "best"
	}
	return s.parent != nil && s.parent.action == groupAction && s.parent.leadsToBest()
}

// fail ends a flow with a failure. Its outcome needs no condition.
func (c *compiler) fail(sc scope, s *step, name string, in flow, o outcome) {
	if len(in) == 0 {
		return
	}
	if sc.failures != nil {
		n := c.values(sc, s, "Failed", in, "error", braces(o.reason), "feedback", braces(cmp.Or(o.feedback, "null")))
		*sc.failures = append(*sc.failures, n.output(0)...)
		return
	}
	n := sc.newNode(s, c.newName(name), "stopAndError")
	n.set("errorMessage", "", braces(o.reason))
	c.add(n, in)
}

// requirePass lets only those items go on whose step has passed. The items are that step's result.
func (c *compiler) requirePass(sc scope, s *step, in flow) flow {
	if s.mayFail() {
		return in
	}
	o, _ := outcomeOf(s, "$json")
	_, passed, failed := c.branch(sc, s, "Passed", "", "$json.passed", in)
	c.fail(sc, s, giveUpName, failed, o)
	return passed
}

func (c *compiler) addLoop(sc scope, s *step, in flow) flow {
	n := sc.newNode(s, s.name, "loop")
	n.source.Quiet = true
	l := newLoop(sc, s, n)
	inner := sc.with("round", l.round)
	inner.loops = append(slices.Clone(sc.loops), l)
	if s.action == attemptsAction {
		inner.failures = &flow{}
	}
	out := c.addSteps(inner, s.steps, slices.Concat(in, n.output(control.LoopAgain)))

	n.variables = inner.variables
	n.reader = reader{within: s, position: s.last}
	c.setLoopParameters(n, l)
	c.addInScope(sc, n, out)
	if s.action == attemptsAction {
		inner.failures.into(n, control.RoundFailed)
	}
	s.result.From = append(s.result.From, n.name)
	if s.mayFail() {
		return slices.Concat(n.output(control.LoopDone), n.output(control.LoopFailed))
	}
	c.fail(sc, s, giveUpName, n.output(control.LoopFailed), outcome{reason: "$json.error"})
	return n.output(control.LoopDone)
}

func newLoop(sc scope, s *step, n *graphNode) *loop {
	ended := []workflow.Output{n.at(control.LoopDone), n.at(control.LoopFailed)}
	l := &loop{
		step:     s,
		round:    &workflow.Variable{From: []string{n.name}, Field: "round", Otherwise: json.RawMessage("1"), Unless: ended},
		feedback: &workflow.Variable{From: []string{n.name}, Field: "feedback", Unless: slices.Clone(ended[:1])},
	}
	// A new round of an outer loop starts this one afresh, and its feedback is for this one's agents too.
	for _, outer := range sc.loops {
		l.round.Unless = append(l.round.Unless, workflow.Output{Node: outer.step.name, Index: control.LoopAgain})
		l.feedback.From = append(l.feedback.From, outer.step.name)
	}
	l.round.Unless = append(l.round.Unless, sc.elements...)
	return l
}

func (c *compiler) setLoopParameters(n *graphNode, l *loop) {
	s := l.step
	n.set("limit", s.action, l.limit())
	n.parameters.Set("round", braces("round"))
	if s.fields.Has("feedback") {
		n.set("feedback", "feedback", s.fields.Get("feedback"))
	}
	switch {
	case s.action == attemptsAction:
		n.parameters.Set("until", true)
		if s.find(canBeTriedAgain) == nil {
			c.errorf(s, attemptsAction, "none of its steps can ask for another attempt; add `verify`, `run`, `review` or `approve`")
		}
	case s.fields.Has("until"):
		n.set("until", "until", braces(c.condition(s, "until")))
		n.parameters.Set("failures", c.watchedFailures(s))
	default:
		n.set("until", repeatAction, braces("round >= "+javaScript(l.limit())))
		if s.find(isAction("verify")) != nil {
			c.warnf(s, repeatAction, "without `until` it runs every round, and a failed check ends the run; did you mean `attempts`?")
		}
	}
}

func canBeTriedAgain(s *step) bool {
	return slices.Contains([]string{"run", "verify", "review", "approve", "fail"}, s.action) || s.isBlock() && s.fields.Has("workspace")
}

func isAction(name string) func(*step) bool { return func(s *step) bool { return s.action == name } }

// watchedFailures returns an expression for each step that a loop's "until" reads, and that can fail.
func (c *compiler) watchedFailures(loop *step) []any {
	failures := []any{}
	for _, s := range c.named {
		if o, judges := outcomeOf(s, "steps."+s.id); judges && s.watcher == loop {
			failures = append(failures, braces(fmt.Sprintf("%s ? {error: %s, feedback: %s} : null", o.failed, o.reason, o.feedback)))
		}
	}
	return failures
}

// condition returns the JavaScript of a key such as "if". Braces around it make no difference.
func (c *compiler) condition(s *step, key string) string {
	switch v := s.fields.Get(key).(type) {
	case bool:
		return value.Text(v)
	case string:
		if source := withoutBraces(v); source != "" && !hasExpression(source) {
			c.checkCondition(s, key, source)
			return source
		}
	}
	c.errorf(s, key, "expected JavaScript without braces, such as `steps.check.passed`, got %s", value.Describe(s.fields.Get(key)))
	return "false"
}

// list returns the value of a key that takes a list. Text is JavaScript, with or without braces.
func (c *compiler) list(s *step, key string) any {
	if list, isList := s.fields.Get(key).([]any); isList {
		return list
	}
	if text, _ := s.fields.Get(key).(string); withoutBraces(text) != "" {
		return braces(withoutBraces(text))
	}
	c.errorf(s, key, "expected a list, or an expression that gives one, got %s", value.Describe(s.fields.Get(key)))
	return []any{}
}
