package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxSwitchOutputs bounds what a number in a workflow can allocate.
const maxSwitchOutputs = 1000

// noFallback is the fallbackOutput with which versions 1 and 2 drop an item that meets no rule.
const noFallback = -1

// Switch describes the node that sends each item one of several ways.
func Switch() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.switch",
		Summary: "Sends each item to the output of the first rule that it meets, or to the one that an expression gives.",
		Doc: "Outputs count from 0. There is one for each rule, except that version 1 always has four. " +
			"An item that meets no rule is dropped, unless there is a fallback. The conditions are those of [if](nodes.md#if).",
		Versions: []float64{1, 2, 3, 3.1, 3.2, 3.3, 3.4},
		Params:   switchParams(),
		Ports:    switchPorts,
		Flow:     node.Moves,
		Run:      runSwitch,
	}
}

func switchParams() []node.Param {
	allVersions := []node.Param{
		{Name: "mode", Kind: node.String, Choices: []string{"rules", "expression"}, Default: "rules", Literal: true, Doc: "How to choose."},
		{Name: "output", Kind: node.Any, Default: value.Int(0), Doc: "For `expression`: the item's output."},
		outputCountParam("numberOutputs", 3, 0),
		outputCountParam("outputsAmount", 2, 3),
		rulesParam(),
	}
	sinceVersion3 := comparerParams(3,
		node.Param{
			Name:    "fallbackOutput",
			Kind:    node.String,
			Default: "none",
			Check:   checkFallback,
			Doc:     "For items that meet no rule: `none`, `extra` for an output of their own, or an output's number.",
		},
		node.Flag("allMatchingOutputs", "Send an item to every rule that it meets."),
		node.Ignored("renameFallbackOutput"),
	)
	beforeVersion3 := node.Versioned(0, 3,
		node.Param{
			Name:    "dataType",
			Kind:    node.String,
			Choices: []string{"boolean", "dateTime", "number", "string"},
			Default: "number",
			Doc:     "The type of the values.",
		},
		node.Param{Name: "value1", Kind: node.Any, Doc: "The value to test."},
		node.Param{
			Name:    "fallbackOutput",
			Kind:    node.Integer,
			Default: value.Int(noFallback),
			Doc:     "For items that meet no rule: an output, or -1 for none.",
		},
	)
	return slices.Concat(allVersions, sinceVersion3, beforeVersion3)
}

func outputCountParam(name string, since, before float64) node.Param {
	return node.Param{
		Name:    name,
		Since:   since,
		Before:  before,
		Kind:    node.Integer,
		Min:     1,
		Max:     maxSwitchOutputs,
		Default: value.Int(4),
		Literal: true,
		Doc:     "For `expression`: the number of outputs.",
	}
}

func rulesParam() node.Param {
	withConditions := node.ObjectOf(
		node.Param{Name: "conditions", Kind: node.Object, Required: true, Fields: conditionsFields()},
		node.Ignored("renameOutput"),
		node.Ignored("outputKey"),
	)
	withComparison := node.ObjectOf(
		node.Param{
			Name:    "operation",
			Kind:    node.String,
			Choices: comparisonOperations(),
			Doc:     "The test: by default `smaller` for numbers, `after` for dates and otherwise `equal`.",
		},
		node.Param{Name: "value2", Kind: node.Any, Doc: "What to compare `value1` with."},
		node.Param{Name: "output", Before: 2, Kind: node.Integer, Default: value.Int(0), Doc: "Where the item goes."},
		node.Ignored("outputKey"),
	)
	return node.Param{Name: "rules", Kind: node.Object, Fields: []node.Param{
		{Name: "values", Since: 3, Kind: node.List, Doc: "The rules.", Of: withConditions},
		{Name: "rules", Before: 3, Kind: node.List, Doc: "The rules.", Of: withComparison},
	}}
}

func runSwitch(ctx context.Context, call *node.Call) (node.Outputs, error) {
	count := call.Binding.Ports().Outputs
	outputs := make(node.Outputs, max(1, count))
	route := func(i int, args node.Args) error {
		// The rules that an item met before a later one failed still get it.
		chosen, err := choose(ctx, call, args, count)
		for _, v := range chosen {
			output, ok := outputIndex(v, count)
			if !ok {
				return fmt.Errorf("expected an output from 0 to %d, got %s", count-1, value.Describe(v))
			}
			outputs[output] = append(outputs[output], call.Input[i].Passed(i))
		}
		return err
	}
	failed := func(i int, err error) {
		// In n8n this item has only the error, even on the error output.
		outputs[0] = append(outputs[0], value.Derive(i, value.NewObject("error", err.Error())))
	}
	err := call.Each(ctx, route, failed)
	return outputs, err
}

// outputIndex reads v as the number of one of count outputs.
func outputIndex(v any, count int) (int, bool) {
	number := value.Numeric(v)
	index := int(number)
	isWhole := v != nil && float64(index) == number
	return index, isWhole && index >= 0 && index < count
}

func checkFallback(v any) error {
	if _, err := value.AsNumber(v); err != nil && v != "none" && v != "extra" {
		return fmt.Errorf(`expected "none", "extra" or the number of an output, got %s`, value.Describe(v))
	}
	return nil
}

func switchPorts(version float64, args node.Args) node.Ports {
	ports := node.Ports{Inputs: 1}
	rules := args.Nested("rules")
	switch {
	case version < 2:
		ports.Outputs = 4
	case args.String("mode") == "expression":
		ports.Outputs = max(args.Int("numberOutputs"), args.Int("outputsAmount"))
	case args.Nested("options").String("fallbackOutput") == "extra":
		ports.Outputs = len(rules.List("values")) + 1
	default:
		ports.Outputs = max(len(rules.List("values")), len(rules.List("rules")))
	}
	return ports
}

// choose returns the numbers of the outputs for an item. The caller must check that they exist.
func choose(ctx context.Context, call *node.Call, args node.Args, count int) ([]any, error) {
	if args.String("mode") == "expression" {
		return []any{args.Get("output")}, nil
	}
	if call.Node.Version < 3 {
		return chooseByComparison(ctx, call, args)
	}
	chosen, err := chooseByConditions(ctx, call, args)
	if err != nil || chosen != nil {
		return chosen, err
	}
	fallback := args.Nested("options").String("fallbackOutput")
	switch fallback {
	case "none":
		return nil, nil
	case "extra":
		return []any{value.Int(count - 1)}, nil
	}
	return []any{fallback}, nil
}

func chooseByConditions(ctx context.Context, call *node.Call, args node.Args) ([]any, error) {
	var chosen []any
	for i, rule := range args.Nested("rules").Objects("values") {
		met, err := holds(ctx, call, args, rule.Nested("conditions"))
		if err != nil {
			return chosen, fmt.Errorf("parameters.rules.values[%d].%w", i, err)
		}
		if !met {
			continue
		}
		chosen = append(chosen, value.Int(i))
		if !args.Nested("options").Bool("allMatchingOutputs") {
			break
		}
	}
	return chosen, nil
}

func chooseByComparison(ctx context.Context, call *node.Call, args node.Args) ([]any, error) {
	types := comparisonTypes()
	typ := types[slices.IndexFunc(types, func(t comparisonType) bool { return t.name == args.String("dataType") })]
	left := argumentOr(args, "value1", typ.zero)
	for i, rule := range args.Nested("rules").Objects("rules") {
		operation := cmp.Or(rule.String("operation"), typ.operations[0])
		met, err := compare(ctx, call, typ.name, operation, left, argumentOr(rule, "value2", typ.zero))
		if err != nil {
			return nil, fmt.Errorf("parameters.rules.rules[%d]: %w", i, err)
		}
		if met {
			return []any{argumentOr(rule, "output", value.Int(i))}, nil
		}
	}
	if args.Int("fallbackOutput") == noFallback {
		return nil, nil
	}
	return []any{args.Get("fallbackOutput")}, nil
}

// argumentOr returns a parameter, even if it is null, or fallback if it is absent.
func argumentOr(args node.Args, name string, fallback any) any {
	if v, ok := args.Lookup(name); ok {
		return v
	}
	return fallback
}
