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
	if e.inErrorWorkflow || e.plan.pinned || e.plan.start.typ.Occasion == node.OnFailure {
		return
	}
	handler, err := e.findErrorWorkflow()
	if handler != nil && failed != nil {
		key := fmt.Sprint(HandlerKey, failed.Attempt)
		child := e.newChild(handler, failed, key, errorWorkflowLabel, e.errorTriggerInput(failed, failure))
		child.inErrorWorkflow = true
		err = child.run(ctx)
	}
	if err != nil && e.tree.pause == nil {
		e.Observe(node.Event{Kind: node.Warning, Node: e.labelPrefix + errorWorkflowLabel, Text: e.Redactor.Text(err.Error())})
	}
}

// findErrorWorkflow returns the workflow that the settings name, or else this one as it starts at
// its own errorTrigger, or nil.
func (e *execution) findErrorWorkflow() (*Plan, error) {
	id := e.plan.ErrorWorkflow()
	if id == "" {
		return e.plan.startingOn(node.OnFailure), nil
	}
	opened, err := e.Workflows.Open(e.plan, node.WorkflowRef{ID: id})
	if err != nil {
		return nil, err
	}
	return opened.AsErrorWorkflow()
}

// errorTriggerInput returns the item that n8n gives an errorTrigger.
func (e *execution) errorTriggerInput(last *Step, err error) []value.Item {
	failure := &value.Object{}
	if failed, ok := errors.AsType[*stepError](err); ok {
		err = failed.err
		failure.Set("node", value.NewObject("name", failed.node.Name, "type", failed.node.typ.Name))
	}
	failure.Set("message", err.Error())
	json := value.NewObject(
		"execution", value.NewObject("id", e.ID, "error", failure, "lastNodeExecuted", last.Node, "mode", e.mode()),
		"workflow", value.NewObject("id", e.plan.workflow.ID, "name", e.plan.workflow.Name),
	)
	if words := last.Redactor.Own(); words != nil {
		e.tree.secretWords[json] = words
	}
	return []value.Item{{JSON: json}}
}
