package trigger

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/netip"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// served is the field of a webhook's input that holds the method and the uploads of a real
// request. A run by hand does not have it, and the trigger's step leaves it out of the item.
const served = "served"

// webhookEndpoint is the part of a webhook node that runs in the server.
type webhookEndpoint struct {
	args node.Args
	// allowedCallers is nil if any address may call.
	allowedCallers []netip.Prefix
	// acknowledgement is sent as soon as the request is stored. If it is nil, the caller waits for the execution.
	acknowledgement *node.Response
}

// listenToWebhook returns the endpoint of a webhook node.
func listenToWebhook(workflowID string, n *workflow.Node, args node.Args) (*node.Endpoint, error) {
	if err := checkServable(args); err != nil {
		return nil, err
	}
	options := args.Nested("options")
	allowedCallers, err := parseAddressRanges(options.Names("ipWhitelist"))
	if err != nil {
		return nil, err
	}
	acknowledgement, err := immediateAcknowledgement(args)
	if err != nil {
		return nil, err
	}
	endpoint := &webhookEndpoint{args: args, allowedCallers: allowedCallers, acknowledgement: acknowledgement}
	return &node.Endpoint{
		Path:    webhookPath(workflowID, n, args),
		Methods: webhookMethods(args),
		Origins: options.Names("allowedOrigins"),
		Ready:   endpoint.ready,
		Receive: endpoint.receive,
	}, nil
}

// checkServable refuses parameters that a run by hand accepts but a server cannot honour.
func checkServable(args node.Args) error {
	options := args.Nested("options")
	err := errors.Join(
		requireConstant("parameters", args, "authentication", "responseMode"),
		requireConstant("parameters.options", options,
			"allowedOrigins", "ipWhitelist", "ignoreBots", "rawBody", "binaryData", "binaryPropertyName"),
	)
	if err != nil {
		return err
	}
	switch args.String("responseMode") {
	case "streaming":
		return errors.New("parameters.responseMode: streaming is not supported; use responseNode")
	case "lastNode":
		return errors.Join(
			requireConstant("parameters", args, "responseCode", "responseData", "responseBinaryPropertyName"),
			requireConstant("parameters.options", options,
				"responseCode", "responseHeaders", "responsePropertyName", "responseContentType"),
		)
	}
	return nil
}

// immediateAcknowledgement returns the response that the server sends without waiting for any step, or nil.
func immediateAcknowledgement(args node.Args) (*node.Response, error) {
	if acknowledgementHasExpression(args) {
		return nil, nil
	}
	// It is built in every mode, so that a wrong status is reported when the workflow loads.
	response, err := acknowledgement(args)
	if err != nil || args.String("responseMode") != "onReceived" {
		return nil, err
	}
	return response, nil
}

func webhookPath(workflowID string, n *workflow.Node, args node.Args) string {
	path := cmp.Or(configuredPath(args), n.WebhookID, workflowID)
	// As in n8n, a path with a segment such as ":id" lies below the node's webhookId.
	if n.WebhookID != "" && strings.Contains("/"+path, "/:") {
		return n.WebhookID + "/" + path
	}
	return path
}

func (e *webhookEndpoint) ready(find node.FindCredential) error {
	_, err := webhookCredential(e.args.String("authentication"), find)
	return err
}

// receive checks the caller, and only then reads the body and makes the execution's input of the request.
func (e *webhookEndpoint) receive(_ context.Context, r *node.Request) (node.Delivery, error) {
	options := e.args.Nested("options")
	if e.allowedCallers != nil && !inAddressRanges(e.allowedCallers, r.RemoteAddr) {
		return refuse(http.StatusForbidden, "this address may not call the webhook"), nil
	}
	if options.Bool("ignoreBots") && isCrawler(r.UserAgent()) {
		return refuse(http.StatusForbidden, "crawlers and link previews may not call the webhook"), nil
	}

	authentication := e.args.String("authentication")
	stored, err := webhookCredential(authentication, r.Credential)
	if err != nil {
		return node.Delivery{}, err
	}
	input := value.NewObject(
		"headers", headersObject(r.Request),
		"params", r.Params,
		"query", parseForm(r.URL.RawQuery),
		"webhookUrl", requestURL(r),
	)
	if refusal := authenticate(authentication, node.Args{Object: stored}, r, input); refusal != nil {
		return node.Delivery{Response: refusal}, nil
	}

	content, err := r.Content()
	if err != nil {
		return node.Delivery{}, err
	}
	body, uploads, err := readBody(r.Header, content, options)
	if err != nil {
		return refuseBody(err), nil
	}
	input.Set("body", body)
	input.Set(served, value.NewObject("method", r.Method, "uploads", uploads))
	return node.Delivery{
		Input:    input,
		Key:      idempotencyKey(r.Header),
		Response: e.acknowledgement,
		Conclude: func(items []value.Item) node.Response { return *finalResponse(e.args, items) },
	}, nil
}
