package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// callNode runs a node with the settings that every node has: pinned data, disabled, executeOnce,
// retryOnFail, onError and alwaysOutputData.
func (e *execution) callNode(ctx context.Context, n *planNode, call *node.Call) (outputs node.Outputs, err error) {
	isStart := n == e.plan.start
	switch {
	case n.pins != nil && (!isStart || e.Input == nil):
		outputs = node.Outputs{slices.Clone(n.pins)}
		guessOrigins(outputs, len(call.Input))
	case n.binding == nil || isStart && len(call.Input) == 0:
		outputs = node.Outputs{node.Passed(call.Inputs[0], 0)}
	case !e.lacksFirstInput(n, call.Inputs):
		outputs, err = runNode(ctx, n, call)
		if err != nil {
			return nil, err
		}
	}
	if n.AlwaysOutputData && (len(outputs) == 0 || len(outputs[0]) == 0) {
		inputCount := len(slices.Concat(call.Inputs...))
		outputs = padOutputs(outputs, 1)
		outputs[0] = []value.Item{{JSON: &value.Object{}, From: node.Indexes(0, inputCount)}}
	}
	return outputs, nil
}

func runNode(ctx context.Context, n *planNode, call *node.Call) (node.Outputs, error) {
	firstInput := call.Inputs[0]
	var keptIndexes []int
	if n.ExecuteOnce {
		keptIndexes = keepFirstItems(call)
	}
	outputs, err := runWithRetries(ctx, n.typ, call)
	if err != nil {
		if !call.ContinuesAfter(ctx, err) {
			return nil, err
		}
		outputs = errorItemsFor(n, call, err)
		if outputs == nil {
			// This is what n8n does when a node fails as a whole, even if it has an error output.
			call.Warn("%v; as in n8n, its input is passed on", err)
			return node.Outputs{node.Passed(firstInput, 0)}, nil
		}
	}
	// In the short form, a step's result has no fields of the step before it, and only a real failure is one.
	isShortForm := n.Source != nil
	if isShortForm && len(outputs) == 1 && len(outputs[0]) == 1 && outputs[0][0].From == nil {
		outputs[0][0].From = node.Indexes(0, len(call.Input))
	}
	if isShortForm {
		warnOfFailures(call, outputs)
	}
	if n.OnError == workflow.ContinueErrorOutput && !isShortForm {
		addInputToErrors(outputs, call.Input)
	}
	guessOrigins(outputs, len(call.Input))
	if len(keptIndexes) > 1 {
		renumberOrigins(outputs, keptIndexes)
	}
	if n.OnError == workflow.ContinueErrorOutput && outputs != nil {
		// The error output may take the place of the items that a filter has rejected.
		outputs = padOutputs(outputs, n.outputCount())
		outputs[n.ports.Outputs] = takeErrorItems(outputs[:n.ports.Outputs], !isShortForm)
	}
	return outputs, nil
}

// warnOfFailures shows the errors that a run goes on after. Otherwise the cause would be lost if on_failure
// itself failed, and the step would look as if it had succeeded.
func warnOfFailures(call *node.Call, outputs node.Outputs) {
	for _, items := range outputs {
		for _, item := range items {
			if item.Failed {
				call.Warn("%s", value.Text(item.JSON.Get("error")))
			}
		}
	}
}

// errorItemsFor returns the items for a node that has failed as a whole, where passing its input on
// would look like success. Otherwise it returns nil.
func errorItemsFor(n *planNode, call *node.Call, err error) node.Outputs {
	if guard.IsRefusal(err) || n.Source != nil {
		items := make([]value.Item, len(call.Input))
		for i := range items {
			items[i] = node.ErrorItem(i, err)
		}
		return node.Outputs{items}
	}
	if n.typ.Effects {
		return node.Outputs{{node.ErrorItem(0, err)}}
	}
	return nil
}

// keepFirstItems cuts each input down to its first item. It returns the indexes that those had.
func keepFirstItems(call *node.Call) (indexes []int) {
	inputs := slices.Clone(call.Inputs)
	next := 0
	for i, items := range inputs {
		if len(items) > 0 {
			inputs[i] = items[:1]
			indexes = append(indexes, next)
			next += len(items)
		}
	}
	call.Inputs = inputs
	call.Input = slices.Concat(inputs...)
	return indexes
}

// renumberOrigins makes origins that count the items which keepFirstItems kept count all the input.
func renumberOrigins(outputs node.Outputs, keptIndexes []int) {
	for _, item := range slices.Concat(outputs...) {
		for i, from := range item.From {
			item.From[i] = keptIndexes[from]
		}
	}
}

// padOutputs adds empty outputs until there are count.
func padOutputs(outputs node.Outputs, count int) node.Outputs {
	return append(outputs, make(node.Outputs, max(0, count-len(outputs)))...)
}

// runWithRetries runs the node as often as its settings allow. A type with effects retries each item
// by itself. Any other repeats every item, as in n8n, and if it continues after errors, it is retried
// only when its first item is an error.
func runWithRetries(ctx context.Context, t *node.Type, call *node.Call) (outputs node.Outputs, err error) {
	defer node.CatchPanic(&err)
	if t.Effects {
		return t.Run(ctx, call)
	}
	_ = call.Retry(ctx, func(int) error { // the last try's outcome is in outputs and err
		outputs, err = t.Run(ctx, call)
		if err != nil {
			return err
		}
		return firstItemError(outputs)
	})
	return outputs, err
}

func firstItemError(outputs node.Outputs) error {
	if len(outputs) == 0 || len(outputs[0]) == 0 || !outputs[0][0].JSON.Has("error") {
		return nil
	}
	return errors.New(value.Text(outputs[0][0].JSON.Get("error")))
}

// guessOrigins gives an origin to new items that have none, where there can be little doubt: there
// was one input item, or as many as there are new ones. As in n8n, a lone new item comes from the first.
func guessOrigins(outputs node.Outputs, inputCount int) {
	for _, items := range outputs {
		for i := range items {
			if items[i].From != nil {
				continue
			}
			switch {
			case inputCount == 1 || inputCount > 1 && len(outputs) == 1 && len(items) == 1:
				items[i].From = []int{0}
			case len(outputs) == 1 && len(items) == inputCount:
				items[i].From = []int{i}
			}
		}
	}
}

// addInputToErrors adds the fields of its input item to each error item.
func addInputToErrors(outputs node.Outputs, input []value.Item) {
	for _, items := range outputs {
		for i, item := range items {
			if item.Failed {
				items[i].JSON = input[item.From[0]].JSON.Clone()
				items[i].JSON.Merge(item.JSON)
			}
		}
	}
}

// takeErrorItems moves the error items out of outputs. With byLooks, it also takes ordinary items that
// look like an error, as n8n does.
func takeErrorItems(outputs node.Outputs, byLooks bool) []value.Item {
	taken := []value.Item{}
	for i, items := range outputs {
		kept := items[:0]
		for _, item := range items {
			if item.Failed || byLooks && node.LooksLikeError(item.JSON) {
				taken = append(taken, item)
			} else {
				kept = append(kept, item)
			}
		}
		outputs[i] = kept
	}
	return taken
}
