package trigger

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// This file is the part of the Wait node that waits for a request, as a webhook does. The step asks a
// question, like an approval's, whose details say which request it waits for. The server answers it with
// the request as the decision's comment. So the wait needs no storage, timer or wake-up of its own.

// RequestKey is the key of that question. See [node.Checkpoint.Ask].
const RequestKey = "request"

// ResumedBy is who has made the decision, if a request has.
const ResumedBy = "a request to $execution.resumeUrl"

// ResumeParams describes the parameters that say which request a Wait node takes, and how it is answered.
func ResumeParams() []node.Param {
	return []node.Param{
		choiceParam("httpMethod", "For `webhook`: the request's method.", "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"),
		statusParam("responseCode", value.Int(200), "The status of the response."),
		literal(choiceParam("responseMode", "The caller is answered at once.", "onReceived")),
		literal(choiceParam("incomingAuthentication", "The address itself is the secret.", "none")),
		{Name: "options", Kind: node.Object, Fields: []node.Param{
			textParam("webhookSuffix", "What must follow the address, after a slash."),
			textParam("ipWhitelist", "The addresses and ranges that may call, separated by commas."),
			flagParam("ignoreBots", "Turn crawlers and link previews away."),
			flagParam("rawBody", "Give the body as the binary field `data` too."),
			flagParam("binaryData", "Take the body as a file."),
			textParam("binaryPropertyName", "The binary field for a file that is sent."),
			responseHeadersParam(),
			textParam("responseData", "The body of the response."),
			flagParam("noResponseBody", "Send no body."),
			node.Ignored("appendAttribution"),
		}},
	}
}

// AwaitRequest pauses the execution until a request resumes it, and gives that request as an item. If the
// timeout passes first, or a person approves in place of the request, it passes its input on.
func AwaitRequest(ctx context.Context, call *node.Call, args node.Args, timeout time.Duration) (node.Outputs, error) {
	wanted := &value.Object{}
	for _, p := range ResumeParams() {
		wanted.Set(p.Name, args.Get(p.Name))
	}
	wanted.Set("authentication", "none")
	question := node.Question{
		Message: "Waiting for a " + args.String("httpMethod") + " request to $execution.resumeUrl. Go on without it?",
		Details: value.JSON(wanted),
		Timeout: timeout,
	}
	if _, err := ResumeEndpoint(question.Details); err != nil {
		return nil, node.Permanent(err)
	}
	decision, err := call.Checkpoint.Ask(ctx, RequestKey, question)
	switch {
	case err != nil:
		return nil, err
	case decision.By == ResumedBy:
		return requestItem(ctx, call, decision.Comment)
	case decision.Approved || decision.TimedOut:
		return node.PassOn(ctx, call)
	}
	return nil, node.Permanent(errors.New("the wait has been rejected"))
}

func requestItem(ctx context.Context, call *node.Call, stored string) (node.Outputs, error) {
	parsed, err := value.ParseStored(stored)
	request, isObject := parsed.(*value.Object)
	if err != nil || !isObject {
		return nil, node.Permanent(errors.New("the request that resumed the execution cannot be read"))
	}
	files, err := storeUploads(ctx, call.Blobs, node.Args{Object: request}.Nested(served).Objects("uploads"))
	if err != nil {
		return nil, err
	}
	request.Delete(served)
	request.Set("executionMode", "production")
	item := value.Derive(0, request)
	item.Binary = files
	return node.Outputs{{item}}, nil
}

// ResumeEndpoint returns the endpoint for the details of a waiting step's question. Its path is the suffix
// that follows the execution's address.
func ResumeEndpoint(details string) (*node.Endpoint, error) {
	wanted, err := value.AsObject(details)
	if err != nil {
		return nil, fmt.Errorf("read what the step waits for: %w", err)
	}
	args := node.Args{Object: wanted}
	endpoint, err := listenToWebhook("", &workflow.Node{}, args)
	if err != nil {
		return nil, err
	}
	endpoint.Path = strings.Trim(args.Nested("options").String("webhookSuffix"), "/ ")
	return endpoint, nil
}
