package core

import (
	"context"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxSwitchOutputs bounds what a number in a workflow can allocate.
const maxSwitchOutputs = 1000

// Switch describes the node that sends each item one of several ways.
func Switch() *node.Type {
	count := func(name string, since, before float64) node.Param {
		return node.Param{Name: name, Since: since, Before: before, Kind: node.Integer, Min: 1, Max: maxSwitchOutputs, Default: value.Int(4), Literal: true, Doc: "For `expression`: the number of outputs."}
	}
	return &node.Type{
		Name:    "n8n-nodes-base.switch",
		Summary: "Sends each item to the output of the first rule that it meets, or to the one that an expression gives.",
		Doc: "Outputs count from 0. There is one for each rule, except that version 1 always has four. An item that meets no rule is dropped, " +
			"unless there is a fallback. The conditions are those of [if](nodes.md#if).",
		Versions: []float64{1, 2, 3, 3.1, 3.2, 3.3, 3.4},
		Params: slices.Concat([]node.Param{
			{Name: "mode", Kind: node.String, Choices: []string{"rules", "expression"}, Default: "rules", Literal: true, Doc: "How to choose."},
			{Name: "output", Kind: node.Any, Default: value.Int(0), Doc: "For `expression`: the item's output."},
			count("numberOutputs", 3, 0), count("outputsAmount", 2, 3),
			{Name: "rules", Kind: node.Object, Fields: []node.Param{
				{Name: "values", Since: 3, Kind: node.List, Doc: "The rules.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
					{Name: "conditions", Kind: node.Object, Required: true, Fields: conditionsFields()},
					ignored("renameOutput"), ignored("outputKey"),
				}}},
				{Name: "rules", Before: 3, Kind: node.List, Doc: "The rules.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
					{Name: "operation", Kind: node.String, Choices: comparisonOperations(), Doc: "The test: by default `smaller` for numbers, `after` for dates and otherwise `equal`."},
					{Name: "value2", Kind: node.Any, Doc: "What to compare `value1` with."},
					{Name: "output", Before: 2, Kind: node.Integer, Default: value.Int(0), Doc: "Where the item goes."},
					ignored("outputKey"),
				}}},
			}},
		}, comparerParams(3,
			node.Param{Name: "fallbackOutput", Kind: node.String, Default: "none", Check: checkFallback, Doc: "For items that meet no rule: `none`, `extra` for an output of their own, or an output's number."},
			node.Param{Name: "allMatchingOutputs", Kind: node.Boolean, Default: false, Doc: "Send an item to every rule that it meets."},
			ignored("renameFallbackOutput"),
		), node.Versioned(0, 3,
			node.Param{Name: "dataType", Kind: node.String, Choices: []string{"boolean", "dateTime", "number", "string"}, Default: "number", Doc: "The type of the values."},
			node.Param{Name: "value1", Kind: node.Any, Doc: "The value to test."},
			node.Param{Name: "fallbackOutput", Kind: node.Integer, Default: value.Int(-1), Doc: "For items that meet no rule: an output, or -1 for none."},
		)),
		Ports: switchPorts,
		Flow:  node.Moves,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			count := call.Binding.Ports().Outputs
			outputs := make(node.Outputs, max(1, count))
			err := call.Each(ctx, func(i int, args node.Args) error {
				chosen, err := choose(ctx, call, args, count)
				for _, v := range chosen {
					output := int(value.Numeric(v))
					if v == nil || float64(output) != value.Numeric(v) || output < 0 || output >= count {
						return fmt.Errorf("expected an output from 0 to %d, got %s", count-1, value.Describe(v))
					}
					outputs[output] = append(outputs[output], call.Input[i].Passed(i))
				}
				return err
			}, func(i int, err error) {
				// In n8n it has only the error, even on the error output.
				outputs[0] = append(outputs[0], value.Derive(i, value.NewObject("error", err.Error())))
			})
			return outputs, err
		},
	}
}

func checkFallback(v any) error {
	if _, err := value.AsNumber(v); err != nil && v != "none" && v != "extra" {
		return fmt.Errorf(`expected "none", "extra" or the number of an output, got %s`, value.Describe(v))
	}
	return nil
}

func switchPorts(version float64, args node.Args) node.Ports {
	ports, rules := node.Ports{Inputs: 1}, args.Nested("rules")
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

// choose returns the outputs for an item, which are still to be checked.
func choose(ctx context.Context, call *node.Call, args node.Args, count int) (chosen []any, err error) {
	if args.String("mode") == "expression" {
		return []any{args.Get("output")}, nil
	} else if call.Node.Version < 3 {
		return chooseByComparison(ctx, call, args)
	}
	options := args.Nested("options")
	for i, rule := range args.Nested("rules").Objects("values") {
		if met, err := holds(ctx, call, args, rule.Nested("conditions")); err != nil {
			return chosen, fmt.Errorf("parameters.rules.values[%d].%w", i, err)
		} else if met {
			if chosen = append(chosen, value.Int(i)); !options.Bool("allMatchingOutputs") {
				break
			}
		}
	}
	switch fallback := options.String("fallbackOutput"); {
	case chosen != nil || fallback == "none":
		return chosen, nil
	case fallback == "extra":
		return []any{value.Int(count - 1)}, nil
	default:
		return []any{fallback}, nil
	}
}

func chooseByComparison(ctx context.Context, call *node.Call, args node.Args) ([]any, error) {
	types := comparisonTypes()
	typ := types[slices.IndexFunc(types, func(t comparisonType) bool { return t.name == args.String("dataType") })]
	given := func(args node.Args, name string, fallback any) any {
		if v, ok := args.Lookup(name); ok {
			return v
		}
		return fallback
	}
	for i, rule := range args.Nested("rules").Objects("rules") {
		operation := value.Text(given(rule, "operation", nil))
		if operation == "" {
			operation = typ.operations[0]
		}
		if met, err := compare(ctx, call, typ.name, operation, given(args, "value1", typ.zero), given(rule, "value2", typ.zero)); err != nil {
			return nil, fmt.Errorf("parameters.rules.rules[%d]: %w", i, err)
		} else if met {
			return []any{given(rule, "output", value.Int(i))}, nil
		}
	}
	if args.Int("fallbackOutput") == -1 {
		return nil, nil
	}
	return []any{args.Get("fallbackOutput")}, nil
}
