// Package transform has the n8n nodes that work on all their items together: Aggregate, Limit,
// Sort and Summarize. Each reads its parameters once, for the first item.
package transform

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// itemsFunc makes a node's output from all its input.
type itemsFunc func(ctx context.Context, call *node.Call, args node.Args) ([]value.Item, error)

// runOnAll returns the Run of a node that reads its parameters once, for the first item.
func runOnAll(f itemsFunc) func(context.Context, *node.Call) (node.Outputs, error) {
	return func(ctx context.Context, call *node.Call) (node.Outputs, error) {
		args, err := call.Args(ctx, 0)
		if err != nil {
			return nil, err
		}
		items, err := f(ctx, call, args)
		return node.Outputs{items}, err
	}
}

func dotNotationParam() node.Param { return node.Flag("disableDotNotation", "Read `a.b` as one name.") }

// column returns the value of a field in each item, and whether any item has that field.
func column(call *node.Call, args node.Args, name string) (values []any, found bool) {
	read := value.Reader(name, !args.Nested("options").Bool("disableDotNotation"))
	values = make([]any, len(call.Input))
	for i, item := range call.Input {
		values[i] = read(item.JSON)
		if values[i] != (value.Undefined{}) {
			found = true
		}
	}
	return values, found
}
