package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// HandlerKey begins the part of a [Step.Key] that stands for an error workflow.
const HandlerKey = "e"

// errorWorkflowLabel stands before the names of an error workflow's nodes, in events.
const errorWorkflowLabel = "error workflow"

// ErrorWorkflow returns the id of the workflow to run when this one fails, or "". A dry run has none.
func (p *Plan) ErrorWorkflow() string {
	if p.pinned {
		return ""
	}
	return p.workflow.ErrorWorkflow
}

// alert runs the outermost workflow's error workflow if a step is about to pause with news for a person.
func (e *execution) alert(ctx context.Context, n *planNode, step *Step, err error) {
	pause, pauses := errors.AsType[*node.Pause](err)
	if !pauses || pause.Alert == "" || e.inErrorWorkflow || e.tree.pause != nil {
		return
	}
	e.tree.root.runErrorWorkflow(ctx, step, &stepError{n, errors.New(pause.Alert)})
}

// runErrorWorkflow runs the error workflow, if there is one, for a failure whose last step was
// failed. If that goes wrong too, it gives only a warning, since the execution has failed already.
func (e *execution) runErrorWorkflow(ctx context.Context, failed *Step, failure error) {
	if e.inErrorWorkflow {
		return
	}
	handler, err := e.plan.FindErrorWorkflow(e.Workflows)
	if handler != nil && failed != nil {
		key := fmt.Sprint(HandlerKey, failed.Attempt)
		child := e.newChild(handler, failed, key, errorWorkflowLabel, e.errorTriggerInput(failed, failure))
		child.inErrorWorkflow = true
		child.memory = e.Memory.Open() // The failure may be that the execution has no room left.
		defer child.memory.Release()
		err = child.run(ctx)
	}
	if err != nil && e.tree.pause == nil {
		e.Observe(node.Event{Kind: node.Warning, Node: e.labelPrefix + errorWorkflowLabel, Text: e.Redactor.Text(err.Error())})
	}
}

// FindErrorWorkflow returns the workflow that the settings name, or else this one as it starts at
// its own errorTrigger, or nil. A dry run has none, and neither has an error workflow.
func (p *Plan) FindErrorWorkflow(workflows Workflows) (*Plan, error) {
	if p.pinned || p.start.typ.Occasion == node.OnFailure {
		return nil, nil
	}
	id := p.ErrorWorkflow()
	if id == "" {
		return p.startingOn(node.OnFailure), nil
	}
	opened, err := workflows.Open(p, node.WorkflowRef{ID: id})
	if err != nil {
		return nil, err
	}
	return opened.AsErrorWorkflow()
}

// InterruptionInput returns the input of the error workflow for an execution of this plan that was
// interrupted at a node.
func (p *Plan) InterruptionInput(executionID, mode, lastNode, message string) []value.Item {
	cause := errors.New(message)
	if n := p.nodes[lastNode]; n != nil && n.typ != nil {
		cause = &stepError{n, cause}
	}
	return []value.Item{{JSON: p.describeFailure(executionID, mode, lastNode, cause)}}
}

func (e *execution) errorTriggerInput(last *Step, err error) []value.Item {
	json := e.plan.describeFailure(e.ID, e.mode(), last.Node, err)
	if words := last.Redactor.Own(); words != nil {
		e.tree.secretWords[json] = words
	}
	return []value.Item{{JSON: json}}
}

// describeFailure returns the item that n8n gives an errorTrigger.
func (p *Plan) describeFailure(executionID, mode, lastNode string, err error) *value.Object {
	failure := &value.Object{}
	if failed, ok := errors.AsType[*stepError](err); ok {
		err = failed.err
		failure.Set("node", value.NewObject("name", failed.node.Name, "type", failed.node.typ.Name))
	}
	failure.Set("message", err.Error())
	return value.NewObject(
		"execution", value.NewObject("id", executionID, "error", failure, "lastNodeExecuted", lastNode, "mode", mode),
		"workflow", value.NewObject("id", p.workflow.ID, "name", p.workflow.Name),
	)
}
