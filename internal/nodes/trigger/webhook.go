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

func text(name, doc string) node.Param { return node.Param{Name: name, Kind: node.String, Doc: doc} }

func flag(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.Boolean, Default: false, Doc: doc}
}

func choice(name, doc string, choices ...string) node.Param {
	return node.Param{Name: name, Kind: node.String, Choices: choices, Default: choices[0], Doc: doc}
}

func status(name string, fallback any, doc string) node.Param {
	return node.Param{Name: name, Kind: node.Integer, Min: 100, Max: 599, Default: fallback, Doc: doc}
}

func responseHeaders() node.Param {
	return node.Param{Name: "responseHeaders", Kind: node.Object, Fields: []node.Param{
		{Name: "entries", Kind: node.List, Doc: "Headers for the response.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
			text("name", "The name."), text("value", "The value."),
		}}},
	}}
}

// Webhook describes the node at which a request starts a workflow.
func Webhook() *node.Type {
	oldStatus := status("responseCode", value.Int(200), "The status of the response.")
	oldStatus.Before = 2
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
		Params: []node.Param{
			pathParam("A segment such as `:id` stands for any. By default it is the node's `webhookId`, or else the workflow's id."),
			{Name: "httpMethod", Kind: node.Any, Literal: true, Doc: "The method, GET by default; or a list of them, GET and POST by default."},
			{Name: "multipleMethods", Kind: node.Boolean, Default: false, Literal: true, Doc: "Take a list of methods."},
			choice("authentication", "What a caller must show.", "none", "basicAuth", "headerAuth", "jwtAuth"),
			choice("responseMode", "When to respond. A server refuses `streaming`.", "onReceived", "lastNode", "responseNode", "streaming"),
			choice("responseData", "For `lastNode`: with what.", "firstEntryJson", "allEntries", "firstEntryBinary", "noData"),
			{Name: "responseBinaryPropertyName", Kind: node.String, Default: "data", Doc: "For `firstEntryBinary`: the binary field."},
			oldStatus,
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				text("allowedOrigins", "The origins that browsers may call from, separated by commas."),
				text("ipWhitelist", "The addresses and ranges that may call, separated by commas."),
				flag("ignoreBots", "Turn crawlers and link previews away."),
				text("onlyRunIf", "An expression that a request must meet, or else the execution ends here."),
				flag("rawBody", "Give the body as the binary field `data` too."),
				flag("binaryData", "Take the body as a file."),
				text("binaryPropertyName", "The binary field for a file that is sent."),
				{Name: "responseCode", Kind: node.Any, Doc: "The status of the response, as `{values: {responseCode: …}}`."},
				responseHeaders(),
				text("responseData", "For `onReceived`: the body of the response."),
				flag("noResponseBody", "For `onReceived`: send no body."),
				text("responsePropertyName", "For `firstEntryJson`: the one field to respond with."),
				text("responseContentType", "For `firstEntryJson`: its media type."),
			}},
		},
		Fields: []node.Field{
			{Name: "body", Type: "any", Doc: "The request's body, or the value of `--input`."},
			{Name: "headers, params, query", Type: "object, object, object", Doc: "Its headers in lower case, the path's open segments, and the query."},
			{Name: "webhookUrl, executionMode", Type: "string, string", Doc: "Its address, with the host that the caller named, and `production`."},
			{Name: "jwtPayload", Type: "object", Doc: "With `jwtAuth`: the token's claims."},
		},
		Check: func(args node.Args, refuse func(field, message string)) {
			known := []string{"DELETE", "GET", "HEAD", "PATCH", "POST", "PUT"}
			if given := methods(args); len(given) == 0 || slices.ContainsFunc(given, func(m string) bool { return !slices.Contains(known, m) }) {
				refuse("httpMethod", "expected one or more of "+strings.Join(known, ", "))
			}
		},
		Ports:       func(_ float64, args node.Args) node.Ports { return node.Ports{Inputs: 1, Outputs: len(methods(args))} },
		Flow:        node.Makes,
		Permissions: node.Gives("the request to", "executionMode"),
		Listen:      listen,
		Run:         receive,
	}
}

func methods(args node.Args) []string {
	switch method, single := args.Get("httpMethod").(string); {
	case single:
		return []string{strings.ToUpper(strings.TrimPrefix(method, "="))}
	case args.Has("httpMethod"):
		return args.Strings("httpMethod")
	case args.Bool("multipleMethods"):
		return []string{"GET", "POST"}
	}
	return []string{"GET"}
}

// receive completes a request, of which it is given at least the body.
func receive(ctx context.Context, call *node.Call) (_ node.Outputs, err error) {
	args := call.Binding.Constants()
	request := value.NewObject(
		"headers", value.NewObject("content-type", "application/json"), "params", &value.Object{}, "query", &value.Object{}, "body", &value.Object{},
		"webhookUrl", "http://localhost/webhook/"+givenPath(args), "executionMode", "production",
	)
	request.Merge(call.Input[0].JSON)
	arrival := node.Args{Object: request}.Nested(served)
	request.Delete(served)

	outputs, uploads := make(node.Outputs, len(methods(args))), arrival.Objects("uploads")
	if arrival.Object != nil {
		if admitted, err := admit(ctx, call, args); !admitted {
			return outputs, err
		}
	} else if args.Nested("options").Bool("rawBody") {
		uploads = []node.Args{{Object: upload("data", "application/json", "", []byte(value.JSON(request.Get("body"))))}}
	}
	item := value.Derive(0, request)
	item.Binary, err = storeUploads(ctx, call.Blobs, uploads)
	outputs[max(0, slices.Index(methods(args), cmp.Or(arrival.String("method"), "POST")))] = []value.Item{item}
	return outputs, err
}

// admit does for a real request what takes expressions, and reports whether the execution goes on.
func admit(ctx context.Context, call *node.Call, constants node.Args) (bool, error) {
	conditional, late := constants.Nested("options").Has("onlyRunIf"), acknowledgesLate(constants)
	if !conditional && !late {
		return true, nil
	}
	args, err := call.Args(ctx, 0)
	switch {
	case err != nil:
		return false, err
	case conditional && args.Nested("options").String("onlyRunIf") != "true":
		return false, call.Checkpoint.Respond(ctx, *node.Message(http.StatusOK, "the request does not meet the webhook's condition"))
	case !late:
		return true, nil
	}
	response, err := acknowledge(args)
	if err == nil {
		err = call.Checkpoint.Respond(ctx, *response)
	}
	return err == nil, err
}
