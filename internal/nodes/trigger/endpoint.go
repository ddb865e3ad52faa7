package trigger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// listen returns the endpoint of a webhook node.
func listen(workflowID string, n *workflow.Node, args node.Args) (*node.Endpoint, error) {
	options, mode := args.Nested("options"), args.String("responseMode")
	err := errors.Join(
		constant("parameters", args, "authentication", "responseMode"),
		constant("parameters.options", options, "allowedOrigins", "ipWhitelist", "ignoreBots", "rawBody", "binaryData", "binaryPropertyName"),
	)
	switch {
	case err != nil:
	case mode == "streaming":
		err = errors.New("parameters.responseMode: streaming is not supported; use responseNode")
	case mode == "lastNode":
		err = errors.Join(
			constant("parameters", args, "responseCode", "responseData", "responseBinaryPropertyName"),
			constant("parameters.options", options, "responseCode", "responseHeaders", "responsePropertyName", "responseContentType"),
		)
	}
	ranges, rangesErr := parseRanges(options.Names("ipWhitelist"))
	if err = cmp.Or(err, rangesErr); err != nil {
		return nil, err
	}
	var acknowledgement *node.Response // the trigger's step makes one that holds expressions
	if !acknowledgesLate(args) {
		if acknowledgement, err = acknowledge(args); err != nil {
			return nil, err
		} else if mode != "onReceived" {
			acknowledgement = nil
		}
	}
	path := cmp.Or(givenPath(args), n.WebhookID, workflowID)
	if n.WebhookID != "" && strings.Contains("/"+path, "/:") {
		path = n.WebhookID + "/" + path // as in n8n
	}
	authentication := args.String("authentication")
	return &node.Endpoint{
		Path: path, Methods: methods(args), Origins: options.Names("allowedOrigins"),
		Ready: func(find node.FindCredential) error {
			_, err := login(authentication, find)
			return err
		},
		Receive: func(_ context.Context, r *node.Request) (node.Delivery, error) {
			if ranges != nil && !within(ranges, r.RemoteAddr) {
				return refuse(http.StatusForbidden, "this address may not call the webhook")
			} else if options.Bool("ignoreBots") && isCrawler(r.UserAgent()) {
				return refuse(http.StatusForbidden, "crawlers and link previews may not call the webhook")
			}
			stored, err := login(authentication, r.Credential)
			if err != nil {
				return node.Delivery{}, err
			}
			input := value.NewObject("headers", describeHeaders(r.Request), "params", r.Params, "query", describeForm(r.URL.RawQuery), "webhookUrl", address(r))
			if refusal := authenticate(authentication, node.Args{Object: stored}, r, input); refusal != nil {
				return node.Delivery{Response: refusal}, nil
			}
			content, err := r.Content()
			if err != nil {
				return node.Delivery{}, err
			}
			body, uploads, err := readBody(r.Header, content, options)
			if err != nil {
				return refuse(http.StatusUnprocessableEntity, "the body cannot be read: "+err.Error())
			}
			input.Merge(value.NewObject("body", body, served, value.NewObject("method", r.Method, "uploads", uploads)))
			return node.Delivery{
				Input: input, Key: deliveryKey(r.Header), Response: acknowledgement,
				Conclude: func(items []value.Item) node.Response { return *conclude(args, items) },
			}, nil
		},
	}, nil
}

// served is the field of a webhook's input that only a real request has. It does not
// reach the item.
const served = "served"

func address(r *node.Request) string {
	scheme := "http"
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		scheme = "https"
	}
	return scheme + "://" + wellFormed(r.Host) + "/webhook/" + r.Path
}

func acknowledgesLate(args node.Args) bool {
	options := args.Nested("options")
	return args.String("responseMode") == "onReceived" &&
		varies([]any{args.Get("responseCode"), options.Get("responseCode"), options.Get("responseHeaders"), options.Get("responseData"), options.Get("noResponseBody")})
}

// acknowledge returns the response of the mode onReceived.
func acknowledge(args node.Args) (*node.Response, error) {
	switch options := args.Nested("options"); {
	case options.Bool("noResponseBody"):
		return dress(args, &node.Response{})
	case options.Has("responseData"):
		return dress(args, textResponse(options.String("responseData")))
	}
	return dress(args, node.Message(http.StatusOK, "Workflow was started"))
}

func textResponse(text string) *node.Response {
	return &node.Response{Header: http.Header{"Content-Type": {"text/html; charset=utf-8"}}, Body: text}
}

func fileResponse(f value.File) *node.Response {
	return &node.Response{Header: http.Header{"Content-Type": {f.MIMEType}}, Blob: f.ID}
}

// dress gives a response the status and the headers that a webhook node asks for.
func dress(args node.Args, response *node.Response) (*node.Response, error) {
	options := args.Nested("options")
	code := cmp.Or(args.Get("responseCode"), options.Get("responseCode"), any(value.Int(http.StatusOK)))
	if chosen, nested := code.(*value.Object); nested {
		values := node.Args{Object: chosen}.Nested("values")
		if code = values.Get("responseCode"); code == "customCode" {
			code = values.Get("customCode")
		}
	}
	number, err := value.AsNumber(cmp.Or(code, any(value.Int(http.StatusOK))))
	if response.Status = int(number.Float()); err != nil || response.Status < 200 || response.Status > 599 {
		return nil, fmt.Errorf("parameters.options.responseCode: expected a status from 200 to 599, got %s", value.Describe(code))
	}
	addHeaders(response, options)
	return response, nil
}

func addHeaders(response *node.Response, options node.Args) {
	given := http.Header{}
	for _, header := range options.Nested("responseHeaders").Objects("entries") {
		given.Add(header.String("name"), header.String("value"))
	}
	for name, values := range response.Header {
		if given[name] == nil {
			given[name] = values
		}
	}
	response.Header = given
}

// conclude answers for an execution in which no step has.
func conclude(args node.Args, items []value.Item) *node.Response {
	if args.String("responseMode") != "lastNode" {
		return &node.Response{Status: http.StatusOK}
	}
	response, err := lastNodeResponse(args, items)
	if err == nil {
		response, err = dress(args, response)
	}
	if err != nil {
		return node.Message(http.StatusInternalServerError, err.Error())
	}
	return response
}

func lastNodeResponse(args node.Args, items []value.Item) (*node.Response, error) {
	switch data := args.String("responseData"); {
	case data == "noData":
		return &node.Response{}, nil
	case data == "allEntries":
		return node.JSONResponse(http.StatusOK, value.Bare(items)), nil
	case len(items) == 0:
		return nil, errors.New("the last node gave no item to respond with")
	case data == "firstEntryBinary":
		f, err := items[0].Binary.Find(args.String("responseBinaryPropertyName"))
		return fileResponse(f), err
	}
	options, body := args.Nested("options"), any(items[0].JSON)
	if options.Has("responsePropertyName") {
		body, _ = value.ParsePath(options.String("responsePropertyName")).Get(body)
	}
	response := node.JSONResponse(http.StatusOK, body)
	if text, isText := body.(string); isText {
		response = textResponse(text)
	}
	if options.Has("responseContentType") {
		response.Header["Content-Type"] = []string{options.String("responseContentType")}
	}
	return response, nil
}
