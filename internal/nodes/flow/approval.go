package flow

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxQuestion is the most bytes that a question's message and details may have together.
const maxQuestion = 16 << 20

// Approval describes the node that asks a person.
func Approval() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-nightherd.approval",
		Summary:  "Waits until a person approves or rejects, and sends its items that way.",
		Doc:      "By default it asks once for all the items, with the parameters of the first. See [approvals](durability.md#approvals).",
		Versions: []float64{1},
		Outputs:  []string{"approved", "rejected"},
		Params: []node.Param{
			{Name: "message", Kind: node.String, Default: "Go on?", Doc: "The question."},
			{Name: "details", Kind: node.String, Doc: "Longer text to judge by, such as a diff."},
			{
				Name:    "timeoutSeconds",
				Kind:    node.Number,
				Default: value.Int(0),
				Max:     1e9,
				Doc:     "If nobody has decided by then, it is rejected. With 0 it waits for good.",
			},
			{Name: "askForEach", Kind: node.Boolean, Default: false, Literal: true, Doc: "Ask about each item by itself."},
		},
		Fields: []node.Field{{
			Name: "approval",
			Type: "object",
			Doc:  "Added to each item: `approved`, `comment`, `by`, `at` and `timedOut`.",
		}},
		Flow: node.Moves,
		// The approval field is trusted, because whoever may decide is.
		Permissions: func(node.Args) node.Permissions {
			return node.Permissions{Keeps: true, Assigns: map[string][]string{"approval": {"timeoutSeconds"}}}
		},
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			outputs, err := approve(ctx, call)
			// After an error the engine would pass the items on to the first output, which would approve them.
			if err != nil && call.ContinuesAfter(ctx, err) {
				return node.Outputs{nil, {node.ErrorItem(0, err)}}, nil
			}
			return outputs, err
		},
	}
}

func approve(ctx context.Context, call *node.Call) (node.Outputs, error) {
	if !call.Binding.Constants().Bool("askForEach") {
		return askAbout(ctx, call, "", 0, len(call.Input))
	}
	outputs := make(node.Outputs, 2)
	for i := range call.Input {
		decided, err := askAbout(ctx, call, strconv.Itoa(i), i, i+1)
		if err != nil {
			return nil, err
		}
		outputs = appendOutputs(outputs, decided)
	}
	return outputs, nil
}

// askAbout asks one question about the input items from first up to end. The key tells it from the step's others.
func askAbout(ctx context.Context, call *node.Call, key string, first, end int) (node.Outputs, error) {
	args, err := call.Args(ctx, first)
	if err != nil {
		return nil, err
	}
	question := node.Question{
		Message: args.String("message"),
		Details: args.String("details"),
		Timeout: time.Duration(args.Float("timeoutSeconds") * float64(time.Second)),
	}
	if len(question.Message)+len(question.Details) > maxQuestion {
		return nil, fmt.Errorf("parameters.details: a question may have %d MiB at most", maxQuestion>>20)
	}
	decision, err := call.Checkpoint.Ask(ctx, key, question)
	if err != nil {
		return nil, err
	}
	summary := value.NewObject(
		"approved", decision.Approved,
		"comment", decision.Comment,
		"by", decision.By,
		"at", decision.At.UTC().Format(time.RFC3339),
		"timedOut", decision.TimedOut,
	)
	items := node.Passed(call.Input[first:end], first)
	for i := range items {
		items[i].JSON = items[i].JSON.Clone()
		items[i].JSON.Set("approval", summary)
	}
	if decision.Approved {
		return node.Outputs{items, nil}, nil
	}
	return node.Outputs{nil, items}, nil
}
