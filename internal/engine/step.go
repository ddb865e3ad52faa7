package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxActivity is the length, in bytes, of the longest text of an activity.
const maxActivity = 220

// takeStep runs one node, between the journal's entries for its start and its end. A step that an
// earlier segment has finished is taken from the journal instead.
func (e *execution) takeStep(ctx context.Context, ready readyStep) (_ *Step, err error) {
	defer node.CatchPanic(&err)
	n := ready.node
	step := e.newStep(n)
	step.Parallel = ready.member != nil
	inputs := step.receive(ready)
	if e.nodeStates[n.Name] == nil {
		e.nodeStates[n.Name] = &value.Object{}
	}
	if recorded := e.Journal.Recorded(step.Key); recorded != nil {
		return recorded, e.replay(n, step, recorded)
	}

	checkpoint, err := e.Journal.StepStarted(ctx, step)
	ready.member.awaitOthersIfPausing(err)
	if e.tree.notePause(err) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("record the step: %w", err)
	}
	isQuiet := n.Source != nil && n.Source.Quiet
	started := node.Event{Kind: node.Started, Items: len(step.input)}
	if !isQuiet {
		e.report(step, started)
	}

	before := e.snapshot()
	s := e.newScope(n, step)
	call := e.newCall(s, inputs, checkpoint)
	if ready.member != nil {
		call.WhileOthersRun = ready.member.whileOthersRun
	}
	outputs, err := e.callNode(ctx, n, call)
	call.Memory.Release()
	if err == nil {
		err = e.holdOutputs(step, outputs)
	}
	if err != nil {
		outputs = nil
	}
	ready.member.awaitOthersIfPausing(err)
	e.alert(ctx, n, step, err)
	if e.tree.notePause(err) {
		e.report(step, node.Event{Kind: node.Paused, Text: e.tree.pause.Detail})
		return nil, e.tree.pause
	}
	s.tracker.finish(outputs)
	step.changes = e.changesSince(before, n)
	step.finish(n, outputs, err)
	e.noteSecretWords(step)

	if journalErr := e.Journal.StepFinished(context.WithoutCancel(ctx), step); journalErr != nil {
		return nil, errors.Join(err, fmt.Errorf("record the step: %w", journalErr))
	}
	e.remember(step)
	if isQuiet && err == nil {
		return step, nil
	}
	if isQuiet {
		e.report(step, started)
	}
	e.report(step, endEvent(step, err))
	return step, err
}

func (e *execution) newStep(n *planNode) *Step {
	step := &Step{
		Key:            fmt.Sprint(e.keyPrefix, e.stepCount),
		Node:           n.Name,
		Run:            len(e.history[n.Name]),
		Label:          e.labelPrefix + n.Name,
		HasSideEffects: n.hasSideEffects(),
		Repeatable:     n.hasSideEffects() && n.binding.Repeatable(),
		Tries:          n.Tries,
		CallsBegin:     n.typ.CallsBegin,
		Place:          func() Placement { return e.plan.placements()[n] },
		Redactor:       e.Redactor.Child(),
		Caller:         e.caller,
		Started:        time.Now(),
		number:         e.stepCount,
	}
	if n.typ.NeverRepeats {
		step.Tries = 1
	}
	return step
}

// newCall returns what the node is handed for a step.
func (e *execution) newCall(s *scope, inputs [][]value.Item, checkpoint node.Checkpoint) *node.Call {
	n, step, root := s.node, s.step, e.tree.root
	earlierChildren := e.childCount
	return &node.Call{
		Node:           n.Node,
		Binding:        n.binding,
		Execution:      root.ID,
		Workflow:       root.plan.workflow,
		Night:          root.Night,
		Queued:         root.Queued,
		Attempt:        step.Attempt,
		HasSideEffects: step.HasSideEffects,
		HandlesErrors:  n.handlesErrors(),
		Input:          step.input,
		Inputs:         inputs,

		Run:   step.Run,
		State: e.nodeStates[n.Name],
		Zone:  e.plan.workflow.Zone,
		Recall: func(run int) ([]value.Item, int) {
			return step.recall(e.history[n.Name][run])
		},
		RunWorkflow: func(ctx context.Context, ref node.WorkflowRef, input []value.Item) (node.Outputs, error) {
			s.tracker.markAll(input)
			return e.runSubworkflow(ctx, step, e.childCount-earlierChildren+1, ref, input)
		},

		Evaluator:         e.evaluator,
		Scope:             s,
		MaskedScope:       s.masked(),
		Inspector:         s.tracker,
		Tracer:            s,
		Checkpoint:        checkpoint,
		Redactor:          step.Redactor,
		GatewayCredential: s.findCredential,
		Credentials:       e.Credentials,
		Restricted:        e.Policy != nil,

		Dir:          filepath.Join(e.Dir, fmt.Sprintf("step%d", e.stepCount)),
		ExecutionDir: root.Dir,
		Blobs:        e.Blobs,
		Shared:       &e.tree.shared,
		Memory:       e.memory.Part(),
		Report:       func(event node.Event) { e.report(step, event) },
	}
}

// finish sets the step's outcome.
func (s *Step) finish(n *planNode, outputs node.Outputs, err error) {
	s.Finished = time.Now()
	if err != nil {
		s.Error = err.Error()
		s.permanent = node.IsPermanent(err)
		s.refused = guard.IsRefusal(err)
		return
	}
	s.Outputs = outputs
	if n.ports.Outputs > 0 {
		s.hiddenOutputs = max(0, len(outputs)-n.outputCount())
	}
}

// remember adds a finished step to its node's runs, unless it had nothing to do.
func (e *execution) remember(step *Step) {
	if step.Idle() {
		return
	}
	e.history[step.Node] = append(e.history[step.Node], step)
	e.last = step
}

func endEvent(step *Step, err error) node.Event {
	event := node.Event{Kind: node.Finished, Duration: step.Finished.Sub(step.Started)}
	if err != nil {
		event.Kind = node.Failed
	}
	for _, items := range step.Outputs {
		event.Items += len(items)
	}
	return event
}

// report passes on an event of a step, with its secrets masked.
func (e *execution) report(step *Step, event node.Event) {
	event.Node = step.Label
	event.Text = step.Redactor.Text(event.Text)
	// An activity is shortened only now, since half a secret would not be found.
	if event.Kind == node.Activity {
		line, _, _ := strings.Cut(event.Text, "\n")
		event.Text = strings.ToValidUTF8(line[:min(len(line), maxActivity)], "")
	}
	e.Observe(event)
}
