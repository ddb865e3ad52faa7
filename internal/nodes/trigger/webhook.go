package trigger

import (
	"context"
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
		Doc: "Nothing listens, so the parameters about callers and responses are checked but have no effect, and no credential is needed. " +
			"With several methods there is an output for each, and `run` uses the one for POST, or else the first.",
		Versions:           []float64{1, 1.1, 2, 2.1},
		Role:               node.Trigger,
		Occasion:           node.OnRequest,
		Credentials:        []string{"httpBasicAuth", "httpHeaderAuth", "jwtAuth"},
		ServingCredentials: true,
		Params: []node.Param{
			text("path", "Its address, after `/webhook/`."),
			{Name: "httpMethod", Kind: node.Any, Literal: true, Doc: "The method, GET by default; or a list of them, GET and POST by default."},
			{Name: "multipleMethods", Kind: node.Boolean, Default: false, Literal: true, Doc: "Take a list of methods."},
			choice("authentication", "What a caller must show.", "none", "basicAuth", "headerAuth", "jwtAuth"),
			choice("responseMode", "When to respond.", "onReceived", "lastNode", "responseNode", "streaming"),
			choice("responseData", "For `lastNode`: with what.", "firstEntryJson", "allEntries", "firstEntryBinary", "noData"),
			{Name: "responseBinaryPropertyName", Kind: node.String, Default: "data", Doc: "For `firstEntryBinary`: the binary field."},
			oldStatus,
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				text("allowedOrigins", "The origins that browsers may call from, separated by commas."),
				text("ipWhitelist", "The addresses that may call, separated by commas."),
				flag("ignoreBots", "Turn crawlers and link previews away."),
				text("onlyRunIf", "An expression that a request must meet."),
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
			{Name: "body", Type: "any", Doc: "The value of `--input`."},
			{Name: "headers, params, query", Type: "object, object, object", Doc: "Empty, but for the header `content-type`."},
			{Name: "webhookUrl, executionMode", Type: "string, string", Doc: "The path on `http://localhost`, and `production`."},
		},
		Check: func(args node.Args, refuse func(field, message string)) {
			known := []string{"DELETE", "GET", "HEAD", "PATCH", "POST", "PUT"}
			if given := methods(args); len(given) == 0 || slices.ContainsFunc(given, func(m string) bool { return !slices.Contains(known, m) }) {
				refuse("httpMethod", "expected one or more of "+strings.Join(known, ", "))
			}
		},
		Ports: func(_ float64, args node.Args) node.Ports { return node.Ports{Inputs: 1, Outputs: len(methods(args))} },
		Flow:  node.Makes,
		Reach: node.Gives("the request to", "webhookUrl", "executionMode"),
		Run:   receive,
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
func receive(ctx context.Context, call *node.Call) (node.Outputs, error) {
	args := call.Binding.Constants()
	request := value.NewObject(
		"headers", value.NewObject("content-type", "application/json"), "params", &value.Object{}, "query", &value.Object{}, "body", &value.Object{},
		"webhookUrl", "http://localhost/webhook/"+strings.TrimLeft(args.String("path"), "=/"), "executionMode", "production",
	)
	request.Merge(call.Input[0].JSON)
	item := value.Derive(0, request)
	if args.Nested("options").Bool("rawBody") {
		f, err := call.Blobs.Put(ctx, value.File{Field: "data", MIMEType: "application/json"}, strings.NewReader(value.JSON(request.Get("body"))))
		if err != nil {
			return nil, err
		}
		item.Binary = value.Binary{f}
	}
	outputs := make(node.Outputs, len(methods(args)))
	outputs[max(0, slices.Index(methods(args), "POST"))] = []value.Item{item}
	return outputs, nil
}
