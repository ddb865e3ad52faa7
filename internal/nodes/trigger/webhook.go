package trigger

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Webhook describes the node at which a request starts a workflow.
func Webhook() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.webhook",
		Summary: "Starts the workflow with a request. `nightherd run` makes one up, with `--input` as its body.",
		Doc: "The parameters about callers and responses, and the credential, matter only to [a server](server.md#webhooks). " +
			"With several methods there is an output for each, and `run` uses the one for POST, or else the first.",
		Versions:           []float64{1, 1.1, 2, 2.1},
		Role:               node.Trigger,
		Occasion:           node.OnRequest,
		Credentials:        []string{"httpBasicAuth", "httpHeaderAuth", "jwtAuth"},
		ServingCredentials: true,
		Params:             webhookParams(),
		Fields: []node.Field{
			{Name: "body", Type: "any", Doc: "The request's body, or the value of `--input`."},
			{Name: "headers", Type: "object", Doc: "The request's headers, with their names in lower case."},
			{Name: "params", Type: "object", Doc: "What stood in the path's segments such as `:id`."},
			{Name: "query", Type: "object", Doc: "The query's parameters."},
			{Name: "webhookUrl", Type: "string", Doc: "The webhook's address, with the host that the caller named."},
			{Name: "executionMode", Type: "string", Doc: "Always `production`."},
			{Name: "jwtPayload", Type: "object", Doc: "With `jwtAuth`: the token's claims."},
		},
		Check: checkMethods,
		Ports: func(_ float64, args node.Args) node.Ports {
			return node.Ports{Inputs: 1, Outputs: len(webhookMethods(args))}
		},
		Flow:        node.Makes,
		Permissions: node.Gives("the request to", "executionMode"),
		Listen:      listenToWebhook,
		Run:         runWebhook,
	}
}

func webhookParams() []node.Param {
	statusBeforeVersion2 := statusParam("responseCode", value.Int(http.StatusOK), "The status of the response.")
	statusBeforeVersion2.Before = 2
	return []node.Param{
		pathParam("A segment such as `:id` stands for any. By default it is the node's `webhookId`, or else the workflow's id."),
		{Name: "httpMethod", Kind: node.Any, Literal: true, Doc: "The method, GET by default; or a list of them, GET and POST by default."},
		literal(flagParam("multipleMethods", "Take a list of methods.")),
		choiceParam("authentication", "What a caller must show.", "none", "basicAuth", "headerAuth", "jwtAuth"),
		choiceParam("responseMode", "When to respond. A server refuses `streaming`.",
			"onReceived", "lastNode", "responseNode", "streaming"),
		choiceParam("responseData", "For `lastNode`: with what.", "firstEntryJson", "allEntries", "firstEntryBinary", "noData"),
		{Name: "responseBinaryPropertyName", Kind: node.String, Default: "data", Doc: "For `firstEntryBinary`: the binary field."},
		statusBeforeVersion2,
		{Name: "options", Kind: node.Object, Fields: []node.Param{
			textParam("allowedOrigins", "The origins that browsers may call from, separated by commas."),
			textParam("ipWhitelist", "The addresses and ranges that may call, separated by commas."),
			flagParam("ignoreBots", "Turn crawlers and link previews away."),
			textParam("onlyRunIf", "An expression that a request must meet, or else the execution ends here."),
			flagParam("rawBody", "Give the body as the binary field `data` too."),
			flagParam("binaryData", "Take the body as a file."),
			textParam("binaryPropertyName", "The binary field for a file that is sent."),
			{Name: "responseCode", Kind: node.Any, Doc: "The status of the response, as `{values: {responseCode: …}}`."},
			responseHeadersParam(),
			textParam("responseData", "For `onReceived`: the body of the response."),
			flagParam("noResponseBody", "For `onReceived`: send no body."),
			textParam("responsePropertyName", "For `firstEntryJson`: the one field to respond with."),
			textParam("responseContentType", "For `firstEntryJson`: its media type."),
		}},
	}
}

func checkMethods(args node.Args, refuse func(field, message string)) {
	known := []string{"DELETE", "GET", "HEAD", "PATCH", "POST", "PUT"}
	isUnknown := func(method string) bool { return !slices.Contains(known, method) }
	methods := webhookMethods(args)
	if len(methods) == 0 || slices.ContainsFunc(methods, isUnknown) {
		refuse("httpMethod", "expected one or more of "+strings.Join(known, ", "))
	}
}

// webhookMethods returns the HTTP methods that a webhook takes, in the order of its outputs.
func webhookMethods(args node.Args) []string {
	method, isSingle := args.Get("httpMethod").(string)
	switch {
	case isSingle:
		return []string{strings.ToUpper(strings.TrimPrefix(method, "="))}
	case args.Has("httpMethod"):
		return args.Strings("httpMethod")
	case args.Bool("multipleMethods"):
		return []string{"GET", "POST"}
	}
	return []string{"GET"}
}

// runWebhook is the trigger's step. A run by hand gives it only a body, so it fills in the rest of a request.
func runWebhook(ctx context.Context, call *node.Call) (node.Outputs, error) {
	args := call.Binding.Constants()
	request := value.NewObject(
		"headers", value.NewObject("content-type", "application/json"),
		"params", &value.Object{},
		"query", &value.Object{},
		"body", &value.Object{},
		"webhookUrl", "http://localhost/webhook/"+configuredPath(args),
		"executionMode", "production",
	)
	request.Merge(call.Input[0].JSON)
	fromServer := node.Args{Object: request}.Nested(served)
	request.Delete(served)
	isRealRequest := fromServer.Object != nil

	methods := webhookMethods(args)
	outputs := make(node.Outputs, len(methods))
	if isRealRequest {
		accepted, err := acceptRequest(ctx, call, args)
		if err != nil || !accepted {
			return outputs, err
		}
	}

	uploads := fromServer.Objects("uploads")
	if !isRealRequest && args.Nested("options").Bool("rawBody") {
		body := []byte(value.JSON(request.Get("body")))
		uploads = []node.Args{{Object: newUpload("data", "application/json", "", body)}}
	}
	files, err := storeUploads(ctx, call.Blobs, uploads)
	if err != nil {
		return nil, err
	}
	item := value.Derive(0, request)
	item.Binary = files
	method := cmp.Or(fromServer.String("method"), "POST")
	outputs[max(0, slices.Index(methods, method))] = []value.Item{item}
	return outputs, nil
}

// acceptRequest does what the server could not, because it needs expressions: it tests the
// webhook's condition and sends the acknowledgement. It reports whether the execution goes on.
func acceptRequest(ctx context.Context, call *node.Call, constants node.Args) (bool, error) {
	hasCondition := constants.Nested("options").Has("onlyRunIf")
	mustAcknowledge := acknowledgementHasExpression(constants)
	if !hasCondition && !mustAcknowledge {
		return true, nil
	}
	args, err := call.Args(ctx, 0)
	if err != nil {
		return false, err
	}
	if hasCondition && args.Nested("options").String("onlyRunIf") != "true" {
		response := node.Message(http.StatusOK, "the request does not meet the webhook's condition")
		return false, call.Checkpoint.Respond(ctx, *response)
	}
	if !mustAcknowledge {
		return true, nil
	}
	response, err := acknowledgement(args)
	if err != nil {
		return false, err
	}
	if err := call.Checkpoint.Respond(ctx, *response); err != nil {
		return false, err
	}
	return true, nil
}
