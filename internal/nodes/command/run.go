package command

import (
	"context"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// run is the work of CLI Execute.
func (r Runners) run(ctx context.Context, call *node.Call) (node.Outputs, error) {
	// If this fails, it fails again below, as that item's error.
	first, _ := call.Args(ctx, 0)
	if !first.Bool("inputFromPrevious") {
		return r.runItems(ctx, call, len(call.Input), "")
	}

	outputs, err := r.runItems(ctx, call, 1, value.JSON(value.Wrapped(call.CommandInput())))
	if err != nil {
		return outputs, err
	}
	result := outputs[0][0]
	if !result.Failed {
		result.From = node.Indexes(0, len(call.Input))
		return node.Outputs{{result}}, nil
	}
	// Every input item has failed. With only one of them, the error output would lose the others.
	failures := make([]value.Item, len(call.Input))
	for i := range failures {
		failures[i] = result
		failures[i].From = []int{i}
	}
	return node.Outputs{failures}, nil
}

// runItems runs the command for each of the first count input items.
func (r Runners) runItems(ctx context.Context, call *node.Call, count int, stdin string) (node.Outputs, error) {
	constants := call.Binding.Constants()
	return call.Work(ctx, count, 1, func(_ int, args node.Args) (node.Task, error) {
		spec, err := newSpec(args, constants)
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context, dir string) (*value.Object, error) {
			spec.Stdin = strings.NewReader(stdin)
			o, err := r.runCommand(ctx, call, spec, dir, capture.New)
			if err != nil {
				return nil, err
			}
			return describeOutcome(call, o, args.String("outputFormat"))
		}, nil
	})
}
