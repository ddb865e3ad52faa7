package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// step runs one node on one arrival, between the two entries of the journal.
func (e *execution) step(ctx context.Context, a arrival) (*Step, error) {
	n := a.node
	redactor := e.Redactor.Child()
	report := func(event node.Event) {
		event.Node, event.Text = e.prefix+n.Name, redactor.Text(event.Text)
		if event.Kind == node.Activity {
			event.Text = shorten(event.Text)
		}
		e.Observe(event)
	}
	step := &Step{
		Key: fmt.Sprint(e.key, e.steps), Node: n.Name, Run: len(e.history[n.Name]), Caller: e.caller, Started: time.Now(),
		Label: e.prefix + n.Name, HasSideEffects: n.acts(), Tries: n.Tries, CallsBegin: n.typ.CallsBegin,
		Redactor: redactor,
		Place:    func() Placement { return e.plan.placements()[n] },
	}
	if n.typ.NeverRepeats {
		step.Tries = 1
	}
	inputs := step.receive(a)
	input := step.input
	if e.states[n.Name] == nil {
		e.states[n.Name] = &value.Object{}
	}
	if past := e.Journal.Recorded(step.Key); past != nil {
		return past, e.replay(n, step, past)
	}
	checkpoint, err := e.Journal.StepStarted(ctx, step)
	if e.family.pauses(err) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("record the step: %w", err)
	}
	report(node.Event{Kind: node.Started, Items: len(input)})

	dir := filepath.Join(e.Dir, fmt.Sprintf("step%d", e.steps))
	w, changed, children := e.watch(n, step), e.trace(n), e.children
	view := &scope{e, n, step, input, report, w}
	outputs, err := e.call(ctx, n, &node.Call{
		Node: n.Node, Binding: n.binding, Input: input, Inputs: inputs,
		Run: step.Run, State: e.states[n.Name], Zone: e.plan.workflow.Zone,
		Recall: func(run int) ([]value.Item, int) { return step.recall(e.history[n.Name][run]) },
		RunWorkflow: func(ctx context.Context, ref node.WorkflowRef, input []value.Item) (node.Outputs, error) {
			w.hand(input)
			return e.runWorkflow(ctx, step, fmt.Sprint(e.children-children+1), ref, input)
		},
		Evaluator: e.evaluator, Scope: view, Inspector: w,
		Redactor: redactor, MaskedScope: view.masked(), GatewayCredential: view.findCredential,
		HandlesErrors: n.handlesErrors(),
		Dir:           dir, ExecutionDir: e.family.root.Dir, Blobs: e.Blobs, Shared: &e.family.shared, Report: report,
		Execution: e.family.root.ID, Workflow: e.family.root.plan.workflow, Attempt: step.Attempt, HasSideEffects: step.HasSideEffects, Checkpoint: checkpoint,
	})
	e.alert(ctx, n, step, err)
	if e.family.pauses(err) {
		report(node.Event{Kind: node.Paused, Text: e.family.pause.Detail})
		return nil, e.family.pause
	}
	w.finish(outputs)
	step.Finished, step.traces = time.Now(), changed()
	event := node.Event{Kind: node.Finished, Duration: step.Finished.Sub(step.Started)}
	if err != nil {
		step.Error, step.permanent, event.Kind = err.Error(), node.IsPermanent(err), node.Failed
		step.refused = guard.IsRefusal(err)
	} else {
		if step.Outputs = outputs; n.ports.Outputs > 0 {
			step.unwired = max(0, len(outputs)-n.outputCount())
		}
		for _, items := range outputs {
			event.Items += len(items)
		}
		e.noteWords(step)
	}
	if journalErr := e.Journal.StepFinished(context.WithoutCancel(ctx), step); journalErr != nil {
		return nil, errors.Join(err, fmt.Errorf("record the step: %w", journalErr))
	}
	e.remember(step)
	report(event)
	return step, err
}

// maxActivity is the length, in bytes, of the longest text of an activity.
const maxActivity = 220

// shorten returns the start of an activity's first line. The text must have been masked, since half
// a secret would not be found.
func shorten(activity string) string {
	line, _, _ := strings.Cut(activity, "\n")
	return strings.ToValidUTF8(line[:min(len(line), maxActivity)], "")
}

func (e *execution) remember(step *Step) {
	if !step.Idle() {
		e.history[step.Node], e.last = append(e.history[step.Node], step), step
	}
}

// call runs the node, with the settings that every node has.
func (e *execution) call(ctx context.Context, n *planned, call *node.Call) (outputs node.Outputs, err error) {
	switch inputs := len(call.Input); {
	case n.pins != nil && (n != e.plan.start || e.Input == nil):
		outputs = node.Outputs{slices.Clone(n.pins)}
		link(outputs, inputs)
	case n.binding == nil || inputs == 0 && n == e.plan.start:
		outputs = node.Outputs{node.Passed(call.Inputs[0], 0)}
	case !e.starved(n, call.Inputs):
		if outputs, err = run(ctx, n, call); err != nil {
			return nil, err
		}
	}
	if n.AlwaysOutputData && (len(outputs) == 0 || len(outputs[0]) == 0) {
		outputs = widen(outputs, 1)
		outputs[0] = []value.Item{{JSON: &value.Object{}, From: node.Indexes(0, len(slices.Concat(call.Inputs...)))}}
	}
	return outputs, nil
}

func run(ctx context.Context, n *planned, call *node.Call) (node.Outputs, error) {
	all, inputs := call.Input, call.Inputs
	var firsts []int
	if n.ExecuteOnce {
		firsts = keepFirsts(call)
	}
	outputs, err := try(ctx, n.typ, call)
	switch {
	case err == nil:
	case !call.ContinuesAfter(ctx, err):
		return nil, err
	case guard.IsRefusal(err):
		outputs = node.Outputs{nil}
		for i := range call.Input {
			outputs[0] = append(outputs[0], node.ErrorItem(i, err))
		}
	case n.typ.Effects:
		// Passing the input on, as below, would look like success.
		outputs = node.Outputs{{node.ErrorItem(0, err)}}
	default:
		// n8n's answer to a node that fails as a whole, even with an error output.
		call.Warn("%v; as in n8n, its input is passed on", err)
		return node.Outputs{node.Passed(inputs[0], 0)}, nil
	}
	link(outputs, len(call.Input))
	if len(firsts) > 1 {
		for _, item := range slices.Concat(outputs...) {
			for i, from := range item.From {
				item.From[i] = firsts[from]
			}
		}
	}
	if n.OnError == workflow.ContinueErrorOutput && outputs != nil {
		// This may take the place of what a filter has rejected.
		outputs = widen(outputs, n.outputCount())
		outputs[n.ports.Outputs] = takeErrors(outputs[:n.ports.Outputs], all)
	}
	return outputs, nil
}

// keepFirsts cuts each input down to its first item. It returns the indexes that
// those had.
func keepFirsts(call *node.Call) (indexes []int) {
	inputs, at := slices.Clone(call.Inputs), 0
	for i, items := range inputs {
		if len(items) > 0 {
			inputs[i], indexes, at = items[:1], append(indexes, at), at+len(items)
		}
	}
	call.Inputs, call.Input = inputs, slices.Concat(inputs...)
	return indexes
}

func widen(outputs node.Outputs, count int) node.Outputs {
	return append(outputs, make(node.Outputs, max(0, count-len(outputs)))...)
}

// try runs the node with its retries. As in n8n, they repeat every item, and a
// node that continues after errors is retried only if its first item is one.
func try(ctx context.Context, t *node.Type, call *node.Call) (outputs node.Outputs, err error) {
	if t.Effects {
		return t.Run(ctx, call)
	}
	_ = call.Retry(ctx, func(int) error { // the last try's outcome is in outputs and err
		if outputs, err = t.Run(ctx, call); err == nil && len(outputs) > 0 && len(outputs[0]) > 0 && outputs[0][0].JSON.Has("error") {
			return errors.New(value.Text(outputs[0][0].JSON.Get("error")))
		}
		return err
	})
	return outputs, err
}

// link gives an origin to new items where there can be little doubt: there was
// one input item, or as many as there are new ones.
func link(outputs node.Outputs, inputs int) {
	for _, items := range outputs {
		for i := range items {
			switch {
			case items[i].From != nil:
			case inputs == 1:
				items[i].From = []int{0}
			case len(outputs) == 1 && len(items) == inputs:
				items[i].From = []int{i}
			}
		}
	}
}

// takeErrors moves error items out of outputs. Like n8n, it also takes ordinary
// items that look like one. A real one gains the fields of its input item.
func takeErrors(outputs node.Outputs, input []value.Item) []value.Item {
	taken := []value.Item{}
	for i, items := range outputs {
		kept := items[:0]
		for _, item := range items {
			json := item.JSON
			switch {
			case item.Failed:
				item.JSON = input[item.From[0]].JSON.Clone()
				item.JSON.Merge(json)
				taken = append(taken, item)
			case json.Get("error") != nil && (json.Len() == 1 || json.Len() == 2 && json.Has("message")):
				taken = append(taken, item)
			default:
				kept = append(kept, item)
			}
		}
		outputs[i] = kept
	}
	return taken
}
