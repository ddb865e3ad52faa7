package core

import (
	"context"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// If describes the node that sends each item one of two ways.
func If() *node.Type {
	t := divider("combineOperation", "all", "any")
	t.Name, t.Summary, t.Doc = "n8n-nodes-base.if", "Sends each item to the true or the false output.", operationsDoc()
	t.Outputs = []string{"true", "false"}
	return t
}

// Filter describes the node that drops items.
func Filter() *node.Type {
	t := divider("combineConditions", "AND", "OR")
	t.Name, t.Summary = "n8n-nodes-base.filter", "Passes on the items that meet its conditions."
	t.Doc = "Its conditions are those of [if](nodes.md#if). `--output full` shows the rejected items as output 1."
	return t
}

// divider is what If and Filter share. They differ in how version 1 says whether
// all tests must hold.
func divider(combine, all, one string) *node.Type {
	const onTrue, onFalse = 0, 1
	t := &node.Type{
		Versions: []float64{1, 2, 2.1, 2.2, 2.3},
		Flow:     node.Moves,
		Params: slices.Concat([]node.Param{
			{Name: "conditions", Kind: node.Object, Required: true, Fields: append(node.Versioned(2, 0, conditionsFields()...), node.Versioned(0, 2, comparisonsFields()...)...)},
			{Name: combine, Before: 2, Kind: node.String, Choices: []string{all, one}, Default: all, Doc: "Whether all must hold, or one."},
		}, comparerParams(2)),
		Lint: func(args node.Args, warn func(field, message string)) {
			conditions := args.Nested("conditions")
			for key := range conditions.All() {
				if len(conditions.List(key)) > 0 || conditions.Get(key) == node.Unknown {
					return
				}
			}
			if conditions.Object != nil {
				warn("conditions", fmt.Sprintf("this version finds no test in them, so every item counts as %t", args.String(combine) != one && conditions.String("combinator") != "or"))
			}
		},
	}
	t.Run = func(ctx context.Context, call *node.Call) (node.Outputs, error) {
		outputs, old := make(node.Outputs, 2), call.Node.Version < 2
		send := func(output, i int) { outputs[output] = append(outputs[output], call.Input[i].Passed(i)) }
		var whole error // version 1 does not go on with the next item
		err := call.Each(ctx, func(i int, args node.Args) (err error) {
			var met bool
			if old {
				met, err = compareAll(ctx, call, args.Nested("conditions"), args.String(combine) == one)
			} else {
				met, err = holds(ctx, call, args, args.Nested("conditions"))
			}
			switch {
			case err != nil:
				return fmt.Errorf("parameters.%w", err)
			case met:
				send(onTrue, i)
			default:
				send(onFalse, i)
			}
			return nil
		}, func(i int, err error) {
			switch {
			case old:
				whole = err
			case call.Node.OnError == workflow.ContinueErrorOutput && t.Outputs != nil:
				outputs[onFalse] = append(outputs[onFalse], node.ErrorItem(i, err))
			default:
				call.Warn("%v; as in n8n, the item counts as false", err)
				send(onFalse, i)
			}
		})
		if whole != nil {
			return nil, whole
		}
		return outputs, err
	}
	return t
}
