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
	t := tester{combineParam: "combineOperation", allWord: "all", anyWord: "any", hasFalseOutput: true}.describe()
	t.Name = "n8n-nodes-base.if"
	t.Summary = "Sends each item to the true or the false output."
	t.Doc = operationsDoc()
	t.Outputs = []string{"true", "false"}
	return t
}

// Filter describes the node that drops items.
func Filter() *node.Type {
	t := tester{combineParam: "combineConditions", allWord: "AND", anyWord: "OR"}.describe()
	t.Name = "n8n-nodes-base.filter"
	t.Summary = "Passes on the items that meet its conditions."
	t.Doc = "Its conditions are those of [if](nodes.md#if). `--output full` shows the rejected items as output 1."
	return t
}

// The outputs of If and Filter.
const (
	trueOutput = iota
	falseOutput
)

// tester is what If and Filter share: both test each item against conditions.
type tester struct {
	// combineParam is the parameter with which version 1 says whether all tests must hold or just
	// one. Its values are allWord and anyWord.
	combineParam, allWord, anyWord string
	// hasFalseOutput says that nodes can be connected to the second output.
	hasFalseOutput bool
}

func (t tester) describe() *node.Type {
	fields := slices.Concat(node.Versioned(2, 0, conditionsFields()...), node.Versioned(0, 2, comparisonsFields()...))
	params := []node.Param{
		{Name: "conditions", Kind: node.Object, Required: true, Fields: fields},
		{
			Name:    t.combineParam,
			Before:  2,
			Kind:    node.String,
			Choices: []string{t.allWord, t.anyWord},
			Default: t.allWord,
			Doc:     "Whether all must hold, or one.",
		},
	}
	return &node.Type{
		Versions: []float64{1, 2, 2.1, 2.2, 2.3},
		Flow:     node.Moves,
		Params:   slices.Concat(params, comparerParams(2)),
		Lint:     t.lint,
		Run:      t.run,
	}
}

// lint warns of conditions with no test in them. That happens when they are in the form of another version.
func (t tester) lint(args node.Args, warn func(field, message string)) {
	conditions := args.Nested("conditions")
	if conditions.Object == nil {
		return
	}
	for key := range conditions.All() {
		if len(conditions.List(key)) > 0 || conditions.Get(key) == node.Unknown {
			return
		}
	}
	allMustHold := args.String(t.combineParam) != t.anyWord && conditions.String("combinator") != "or"
	warn("conditions", fmt.Sprintf("this version finds no test in them, so every item counts as %t", allMustHold))
}

func (t tester) run(ctx context.Context, call *node.Call) (node.Outputs, error) {
	outputs := make(node.Outputs, 2)
	send := func(output, i int) { outputs[output] = append(outputs[output], call.Input[i].Passed(i)) }
	route := func(i int, args node.Args) error {
		met, err := t.test(ctx, call, args)
		if err != nil {
			return fmt.Errorf("parameters.%w", err)
		}
		if met {
			send(trueOutput, i)
		} else {
			send(falseOutput, i)
		}
		return nil
	}
	var nodeFailure error
	failed := func(i int, err error) {
		switch {
		case call.Node.Version < 2: // Version 1 fails as a whole if one item does.
			nodeFailure = err
		case call.Node.OnError == workflow.ContinueErrorOutput && t.hasFalseOutput && !call.Node.FromN8n:
			// n8n offers an error output here, but never sends anything to it.
			outputs[falseOutput] = append(outputs[falseOutput], node.ErrorItem(i, err))
		default:
			call.Warn("%v; as in n8n, the item counts as false", err)
			send(falseOutput, i)
		}
	}
	err := call.Each(ctx, route, failed)
	if nodeFailure != nil {
		return nil, nodeFailure
	}
	return outputs, err
}

// test reports whether one item meets the conditions.
func (t tester) test(ctx context.Context, call *node.Call, args node.Args) (bool, error) {
	conditions := args.Nested("conditions")
	if call.Node.Version < 2 {
		return compareAll(ctx, call, conditions, args.String(t.combineParam) == t.anyWord)
	}
	return holds(ctx, call, args, conditions)
}
