package control

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Values describes the node that gives an item of computed fields.
func Values() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-nightherd.values",
		Summary:  "Gives an item with just the fields that it lists, for each input item.",
		Doc:      PartOfShortForm,
		Versions: []float64{1},
		Params:   []node.Param{{Name: "values", Kind: node.Map, Of: &node.Param{Kind: node.Any}, Doc: "The fields, by name."}},
		Flow:     node.Moves,
		Permissions: func(args node.Args) node.Permissions {
			if _, areListed := args.Get("values").(*value.Object); !areListed {
				return node.Permissions{Assigns: map[string][]string{node.AnyField: {"values"}}}
			}
			p := node.Permissions{Assigns: map[string][]string{}}
			for name := range args.Nested("values").All() {
				p.Assigns[name] = []string{"values." + name}
			}
			return p
		},
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return call.Map(ctx, func(_ int, args node.Args) ([]value.Item, error) {
				return []value.Item{{JSON: args.Nested("values").Clone()}}, nil
			})
		},
	}
}

// The outputs of a branch.
const (
	WhenTrue = iota
	WhenFalse
)

// Branch describes the node that sends each item one of two ways.
func Branch() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-nightherd.branch",
		Summary:  "Sends each item to the true or the false output, by one expression.",
		Doc:      PartOfShortForm,
		Versions: []float64{1},
		Outputs:  []string{"true", "false"},
		Params:   []node.Param{{Name: "condition", Kind: node.Any, Doc: "A value that JavaScript takes for true or for false."}},
		Flow:     node.Moves,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			outputs := make(node.Outputs, 2)
			route := func(i int, args node.Args) error {
				output := WhenFalse
				if value.Truthy(args.Get("condition")) {
					output = WhenTrue
				}
				outputs[output] = append(outputs[output], call.Input[i].Passed(i))
				return nil
			}
			return outputs, call.Each(ctx, route, failInto(&outputs[WhenFalse]))
		},
	}
}

// failInto returns a function that adds the failure of an item to an output. The engine moves it
// from there to the error output.
func failInto(items *[]value.Item) func(index int, err error) {
	return func(index int, err error) { *items = append(*items, node.ErrorItem(index, err)) }
}
