package flow

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// StopAndError describes the node that fails.
func StopAndError() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.stopAndError",
		Summary:  "Fails the execution, with a message of your own.",
		Versions: []float64{1},
		Params: []node.Param{
			{
				Name:    "errorType",
				Kind:    node.String,
				Choices: []string{"errorMessage", "errorObject"},
				Default: "errorMessage",
				Literal: true,
				Doc:     "Which of the following says why.",
			},
			{Name: "errorMessage", Kind: node.Any, Doc: "The message."},
			{
				Name: "errorObject",
				Kind: node.Any,
				Doc:  "An object, or JSON text. The message is its `message`, `description` or `error`, or else all of it.",
			},
		},
		Check: func(args node.Args, refuse func(field, message string)) {
			field := args.String("errorType")
			if args.String(field) == "" {
				refuse(field, "it is required")
			}
		},
		Flow: node.Moves,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			args, err := call.Args(ctx, 0)
			if err != nil {
				return nil, err
			}
			reason := args.Get(args.String("errorType"))
			if args.String("errorType") == "errorObject" {
				reason, err = value.AsObject(reason)
				if err != nil {
					return nil, fmt.Errorf("parameters.errorObject: %w", err)
				}
			}
			return nil, errors.New(message(reason))
		},
	}
}

// message returns the text of the error, given the node's message or its error object.
func message(reason any) string {
	o, isObject := reason.(*value.Object)
	for _, v := range []any{reason, o.Get("message"), o.Get("description"), o.Get("error")} {
		if text, _ := v.(string); text != "" {
			return text
		}
	}
	if !isObject && value.Text(reason) == "" {
		return "stopped, with a message that came out empty"
	}
	return value.JSON(reason)
}
