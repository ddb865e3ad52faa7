package core

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// If describes the node that sends each item one of two ways.
func If() *node.Type {
	const onTrue, onFalse = 0, 1
	loose := node.Param{Name: "looseTypeValidation", Kind: node.Boolean, Default: false, Doc: "Convert values of another type, instead of failing."}
	oldLoose := loose
	oldLoose.Doc = "The same, where version 2 keeps it."
	return &node.Type{
		Name:     "n8n-nodes-base.if",
		Summary:  "Sends each item to the true or the false output.",
		Doc:      operationsDoc(),
		Versions: []float64{2, 2.1, 2.2, 2.3},
		Outputs:  []string{"true", "false"},
		Params: []node.Param{
			conditionsParam(),
			loose,
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				{Name: "ignoreCase", Kind: node.Boolean, Default: false, Doc: "Compare text without regard to case."},
				oldLoose,
			}},
		},
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			outputs := make(node.Outputs, 2)
			send := func(output, i int) { outputs[output] = append(outputs[output], call.Input[i].Passed(i)) }
			err := call.Each(ctx, func(i int, args node.Args) error {
				conditions, options := args.Nested("conditions"), args.Nested("options")
				holds, err := comparer{
					regexp:     call.Evaluator,
					ignoreCase: options.Bool("ignoreCase") || !conditions.Nested("options").Bool("caseSensitive"),
					loose:      args.Bool(loose.Name) || options.Bool(loose.Name) || conditions.Nested("options").String("typeValidation") == "loose",
				}.all(ctx, conditions)
				if err == nil && holds {
					send(onTrue, i)
				} else if err == nil {
					send(onFalse, i)
				}
				return err
			}, func(i int, err error) {
				if call.Node.OnError == workflow.ContinueErrorOutput {
					outputs[onFalse] = append(outputs[onFalse], node.ErrorItem(i, err))
					return
				}
				call.Warn("%v; as in n8n, the item counts as false", err)
				send(onFalse, i)
			})
			return outputs, err
		},
	}
}
