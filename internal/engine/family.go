package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// MaxDepth is how deeply workflows may run each other.
	MaxDepth = 50
	// maxFamilySteps ends workflows that run each other without end, but never
	// deeply.
	maxFamilySteps = 10 * maxSteps
	// HandlerKey begins the part of a [Step.Key] that stands for an error workflow.
	HandlerKey = "e"
)

var (
	errTooDeep     = node.Permanent(fmt.Errorf("sub-workflows nest more than %d deep; does a workflow run itself with no way out?", MaxDepth))
	errFamilySteps = node.Permanent(fmt.Errorf("the execution and its sub-workflows have reached their limit of %d steps", maxFamilySteps))
)

// Workflows finds the workflows that others name. It is the only way in for one.
type Workflows interface {
	// Open returns a plan that may be run.
	Open(from *Plan, ref node.WorkflowRef) (*Plan, error)
}

// family is what an execution shares with those that it starts.
type family struct {
	root   *execution
	steps  int
	shared node.Shared
	custom *draft // each one's $execution.customData
	// words has, for the JSON of an item, the secrets in it that are ordinary words.
	words map[*value.Object][]string

	// pause is why the leg is ending, and stop ends its context.
	pause *node.Pause
	stop  context.CancelCauseFunc

	// untrusted is set once any step has met such data, and files is where it may be.
	untrusted *taint.Origin
	files     taint.Places
	wrote     []string // the paths that steps could write
}

// pauses reports whether a step's error sets the execution aside. That ends the context,
// so that the steps on the way up do not take it for a failure to go on after.
func (f *family) pauses(err error) bool {
	if pause, ok := errors.AsType[*node.Pause](err); ok && f.pause == nil {
		f.pause = pause
		f.stop(pause)
	}
	return f.pause != nil
}

// Call is a node that runs another workflow.
type Call struct {
	Node string
	Ref  node.WorkflowRef // with [node.Unknown] for what an expression gives
}

// Known reports whether the workflow can be found before anything runs.
func (c Call) Known() bool {
	return c.Ref != node.WorkflowRef{} && c.Ref.ID != node.Unknown && c.Ref.Path != node.Unknown && c.Ref.Document != node.Unknown
}

// Calls lists the nodes that run another workflow.
func (p *Plan) Calls() (calls []Call) {
	for n := range p.active {
		if n.typ.Calls != nil && n.ports.Inputs > 0 {
			calls = append(calls, Call{n.Name, n.typ.Calls(n.binding.Constants())})
		}
	}
	return calls
}

// ErrorWorkflow returns the id of the workflow to run when this one fails, or "".
// A dry run has none.
func (p *Plan) ErrorWorkflow() string {
	if p.pinned {
		return ""
	}
	return p.workflow.ErrorWorkflow
}

// checkCredentials looks at what p's start leads to, with the sub-workflows that are
// known beforehand.
func (e *execution) checkCredentials(p *Plan, seen map[*Plan]bool) error {
	reached := p.reach(p.start)
	for _, missing := range p.CheckCredentials(e.Credentials) {
		if reached[p.nodes[missing.Node]] {
			return errors.New(missing.String())
		}
	}
	for _, call := range p.Calls() {
		if !call.Known() || !reached[p.nodes[call.Node]] {
			continue
		}
		sub, err := e.Workflows.Open(p, call.Ref)
		if err == nil && !seen[sub] {
			seen[sub] = true
			if sub, err = sub.AsSubworkflow(); err == nil {
				err = e.checkCredentials(sub, seen)
			}
		}
		if err != nil {
			return &stepError{p.nodes[call.Node], err}
		}
	}
	return nil
}

// child prepares an execution on behalf of a step. Its nodes are shown under label, and
// key tells it from the step's other ones.
func (e *execution) child(p *Plan, caller *Step, key, label string, input []value.Item) *execution {
	e.children++
	options := e.Options
	options.ID, options.Input, options.Used = fmt.Sprintf("%s.%d", e.ID, e.children), input, 0
	options.Dir = filepath.Join(e.Dir, fmt.Sprintf("workflow%d", e.children))
	child := newExecution(p, options, e.family)
	child.caller, child.prefix, child.depth, child.handling = caller, e.prefix+label+" > ", e.depth+1, e.handling
	child.key = caller.Key + "/" + key + "/"
	return child
}

// runWorkflow implements [node.Call.RunWorkflow].
func (e *execution) runWorkflow(ctx context.Context, caller *Step, key string, ref node.WorkflowRef, input []value.Item) (node.Outputs, error) {
	if e.depth >= MaxDepth {
		return nil, errTooDeep
	}
	p, err := e.Workflows.Open(e.plan, ref)
	if err != nil {
		return nil, err
	}
	child := e.child(p, caller, key, caller.Node, input)
	if child.plan, err = p.AsSubworkflow(); err == nil {
		child.plan.workflow = p.workflow.Under(e.plan.workflow)
		err = child.checkCredentials(child.plan, map[*Plan]bool{})
	}
	if err == nil {
		err = child.run(ctx)
	}
	if err != nil && child.last != nil { // the caller's error quotes the child's
		caller.Redactor.Give(child.last.Redactor.Own()...)
	}
	switch {
	case errors.Is(err, errTooDeep):
		return nil, errTooDeep // without the name of each workflow on the way
	case err != nil && ref.Document == nil:
		return nil, fmt.Errorf("%s: %w", filepath.Base(p.File), err)
	case err != nil:
		return nil, fmt.Errorf("the sub-workflow: %w", err)
	}
	return child.answer(), nil
}

// answer returns what the last node gave, traced to the execution's input. The
// trigger says whether that means all the node's runs.
func (e *execution) answer() node.Outputs {
	outputs := node.Outputs{}
	if e.last == nil {
		return outputs
	}
	steps := []*Step{e.last}
	if e.states[e.plan.start.Name].Get(node.ReturnsAllRuns) == true {
		steps = e.history[e.last.Node]
	}
	for _, step := range steps {
		outputs = widen(outputs, len(step.Outputs))
		for output, items := range step.Outputs {
			for _, item := range items {
				item.From, item.Failed = e.inputsOf(step, item), false
				outputs[output] = append(outputs[output], item)
			}
		}
	}
	return outputs
}

// inputsOf returns the indexes of the execution's input that an item was made
// from, or nil if that cannot be told.
func (e *execution) inputsOf(step *Step, item value.Item) []int {
	first := e.history[e.plan.start.Name][0]
	if step == first {
		return item.From
	}
	places, lost := step.trace(item.From, func(s *Step) bool { return s == first }, math.MaxInt)
	if lost != nil {
		return nil
	}
	var indexes []int
	for _, place := range places {
		indexes = append(indexes, place.Item().From...)
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

// handle runs the error workflow: the one that the settings name, or else this one
// from its own errorTrigger. What becomes of that is only worth a warning, since
// the execution has failed already.
func (e *execution) handle(ctx context.Context, failed *Step, failure error) {
	if e.handling || e.plan.pinned || e.plan.start.typ.Occasion == node.OnFailure {
		return
	}
	const label = "error workflow"
	var err error
	p := e.plan.on(node.OnFailure)
	if id := e.plan.ErrorWorkflow(); id != "" {
		if p, err = e.Workflows.Open(e.plan, node.WorkflowRef{ID: id}); err == nil {
			p, err = p.AsErrorWorkflow()
		}
	}
	if err == nil && p != nil && failed != nil {
		description := e.describeFailure(failed, failure)
		if words := failed.Redactor.Own(); words != nil {
			e.family.words[description] = words
		}
		child := e.child(p, failed, fmt.Sprint(HandlerKey, failed.Attempt), label, []value.Item{{JSON: description}})
		child.handling = true
		if err = child.checkCredentials(p, map[*Plan]bool{}); err == nil {
			err = child.run(ctx)
		}
	}
	if err != nil && e.family.pause == nil {
		e.Observe(node.Event{Kind: node.Warning, Node: e.prefix + label, Text: e.Redactor.Text(err.Error())})
	}
}

// alert runs the outermost workflow's error workflow if a step is about to pause with news for a person.
func (e *execution) alert(ctx context.Context, n *planned, step *Step, err error) {
	pause, pauses := errors.AsType[*node.Pause](err)
	if !pauses || pause.Alert == "" || e.handling || e.family.pause != nil {
		return
	}
	e.family.root.handle(ctx, step, &stepError{n, errors.New(pause.Alert)})
}

// describeFailure returns the item that n8n gives an errorTrigger.
func (e *execution) describeFailure(last *Step, err error) *value.Object {
	failure := &value.Object{}
	if failed, ok := errors.AsType[*stepError](err); ok {
		err = failed.err
		failure.Set("node", value.NewObject("name", failed.node.Name, "type", failed.node.typ.Name))
	}
	failure.Set("message", err.Error())
	return value.NewObject(
		"execution", value.NewObject("id", e.ID, "error", failure, "lastNodeExecuted", last.Node, "mode", e.mode()),
		"workflow", value.NewObject("id", e.plan.workflow.ID, "name", e.plan.workflow.Name),
	)
}
