package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// MaxDepth is how deeply workflows may run each other.
const MaxDepth = 50

var errTooDeep = node.Fatal(fmt.Errorf("sub-workflows nest more than %d deep; does a workflow run itself with no way out?", MaxDepth))

// Workflows finds the workflows that others name. The engine gets them in no other way.
type Workflows interface {
	// Open returns a plan that may be run.
	Open(from *Plan, ref node.WorkflowRef) (*Plan, error)
}

// Call is a node that runs another workflow.
type Call struct {
	Node string
	// Ref has [node.Unknown] for what an expression gives.
	Ref node.WorkflowRef
	// FromN8n means that the node is held to n8n's rules.
	FromN8n bool
}

// Known reports whether the workflow can be found before anything runs.
func (c Call) Known() bool {
	if c.Ref == (node.WorkflowRef{}) {
		return false
	}
	return c.Ref.ID != node.Unknown && c.Ref.Path != node.Unknown && c.Ref.Document != node.Unknown
}

// Calls lists the nodes that run another workflow.
func (p *Plan) Calls() []Call {
	var calls []Call
	for n := range p.runnable {
		if n.typ.Calls != nil && n.hasKnownPorts() {
			calls = append(calls, n.call())
		}
	}
	return calls
}

func (n *planNode) call() Call {
	return Call{Node: n.Name, Ref: n.typ.Calls(n.binding.Constants()), FromN8n: n.FromN8n}
}

// newChild prepares an execution on behalf of a step. Its nodes are shown under label, and key tells
// it from the step's other children.
func (e *execution) newChild(p *Plan, caller *Step, key, label string, input []value.Item) *execution {
	e.childCount++
	options := e.Options
	options.ID = fmt.Sprintf("%s.%d", e.ID, e.childCount)
	options.Dir = filepath.Join(e.Dir, fmt.Sprintf("workflow%d", e.childCount))
	options.Input = input
	options.Used = 0

	child := newExecution(p, options, e.tree)
	child.caller = caller
	child.memory = e.memory
	child.labelPrefix = e.labelPrefix + label + " > "
	child.keyPrefix = caller.Key + "/" + key + "/"
	child.depth = e.depth + 1
	child.inErrorWorkflow = e.inErrorWorkflow
	return child
}

// runSubworkflow implements [node.Call.RunWorkflow]. number counts the step's sub-workflows from 1.
func (e *execution) runSubworkflow(
	ctx context.Context, caller *Step, number int, ref node.WorkflowRef, input []value.Item,
) (node.Outputs, error) {
	if e.depth >= MaxDepth {
		return nil, errTooDeep
	}
	opened, err := e.Workflows.Open(e.plan, ref)
	if err != nil {
		return nil, err
	}
	child := e.newChild(opened, caller, strconv.Itoa(number), caller.Node, input)
	err = child.runAsSubworkflow(ctx, e.plan.workflow)
	if err == nil {
		return child.subworkflowOutputs(), nil
	}
	if child.last != nil { // the caller's error quotes the child's, and so its secrets
		caller.Redactor.Give(child.last.Redactor.Own()...)
	}
	if errors.Is(err, errTooDeep) {
		return nil, errTooDeep // without the name of each workflow on the way
	}
	if ref.Document != nil {
		return nil, fmt.Errorf("the sub-workflow: %w", err)
	}
	return nil, fmt.Errorf("%s: %w", filepath.Base(opened.File), err)
}

func (e *execution) runAsSubworkflow(ctx context.Context, parent *workflow.Workflow) error {
	sub, err := e.plan.AsSubworkflow()
	if err != nil {
		return err
	}
	sub.workflow = sub.workflow.Under(parent)
	e.plan = sub
	return e.run(ctx)
}

// subworkflowOutputs returns what the last node gave, with origins that count the execution's input.
// The trigger says whether that means the node's last run, or all of them.
func (e *execution) subworkflowOutputs() node.Outputs {
	outputs := node.Outputs{}
	if e.last == nil {
		return outputs
	}
	steps := []*Step{e.last}
	if e.nodeStates[e.plan.start.Name].Get(node.ReturnsAllRuns) == true {
		steps = e.history[e.last.Node]
	}
	furtherOrigins := 0
	for _, step := range steps {
		outputs = padOutputs(outputs, len(step.Outputs))
		for output, items := range step.Outputs {
			for _, item := range items {
				var origins []int
				if furtherOrigins < node.MaxFurtherOrigins {
					origins = e.inputIndexesOf(step, item)
				}
				furtherOrigins += max(0, len(origins)-1)
				item.From = origins
				item.Failed = false
				outputs[output] = append(outputs[output], item)
			}
		}
	}
	return outputs
}

// inputIndexesOf returns which items of the execution's input a step's item was made from, or nil
// if that cannot be told.
func (e *execution) inputIndexesOf(step *Step, item value.Item) []int {
	first := e.history[e.plan.start.Name][0]
	if step == first {
		return item.From
	}
	var search ancestorSearch
	places := search.find(step, item.From, func(s *Step) bool { return s == first }, math.MaxInt)
	if search.brokenAt != nil {
		return nil
	}
	var indexes []int
	for _, place := range places {
		indexes = append(indexes, place.Item().From...)
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}
