package trigger

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func startedResponse() *node.Response { return node.Message(http.StatusOK, "Workflow was started") }

func textResponse(text string) *node.Response {
	return &node.Response{Header: http.Header{"Content-Type": {"text/html; charset=utf-8"}}, Body: text}
}

func fileResponse(file value.File) *node.Response {
	return &node.Response{Header: http.Header{"Content-Type": {file.MIMEType}}, Blob: file.ID}
}

// acknowledgement returns the response of a webhook in the mode onReceived.
func acknowledgement(args node.Args) (*node.Response, error) {
	options := args.Nested("options")
	switch {
	case options.Bool("noResponseBody"):
		return withStatusAndHeaders(args, &node.Response{})
	case options.Has("responseData"):
		return withStatusAndHeaders(args, textResponse(options.String("responseData")))
	}
	return withStatusAndHeaders(args, startedResponse())
}

// acknowledgementHasExpression reports whether the trigger's step has to make the acknowledgement,
// because the server evaluates no expressions.
func acknowledgementHasExpression(args node.Args) bool {
	if args.String("responseMode") != "onReceived" {
		return false
	}
	options := args.Nested("options")
	return hasExpression([]any{
		args.Get("responseCode"),
		options.Get("responseCode"),
		options.Get("responseHeaders"),
		options.Get("responseData"),
		options.Get("noResponseBody"),
	})
}

// withStatusAndHeaders gives a response the status and the headers that a webhook node asks for.
func withStatusAndHeaders(args node.Args, response *node.Response) (*node.Response, error) {
	status, err := responseStatus(args)
	if err != nil {
		return nil, err
	}
	response.Status = status
	addHeaders(response, args.Nested("options"))
	return response, nil
}

// responseStatus finds the status in any of the places where the versions of n8n's node keep it.
func responseStatus(args node.Args) (int, error) {
	code := cmp.Or(args.Get("responseCode"), args.Nested("options").Get("responseCode"))
	if nested, isNested := code.(*value.Object); isNested {
		values := node.Args{Object: nested}.Nested("values")
		code = values.Get("responseCode")
		if code == "customCode" {
			code = values.Get("customCode")
		}
	}
	if code == nil {
		return http.StatusOK, nil
	}
	number, err := value.AsNumber(code)
	status := int(number.Float())
	if err != nil || status < 200 || status > 599 {
		return 0, fmt.Errorf("parameters.options.responseCode: expected a status from 200 to 599, got %s", value.Describe(code))
	}
	return status, nil
}

// addHeaders adds the headers of a node's options, which replace the response's own of the same name.
func addHeaders(response *node.Response, options node.Args) {
	headers := http.Header{}
	for _, header := range options.Nested("responseHeaders").Objects("entries") {
		headers.Add(header.String("name"), header.String("value"))
	}
	for name, values := range response.Header {
		if headers[name] == nil {
			headers[name] = values
		}
	}
	response.Header = headers
}

// finalResponse answers the caller of an execution that has succeeded without any step responding.
func finalResponse(args node.Args, items []value.Item) *node.Response {
	if args.String("responseMode") != "lastNode" {
		return &node.Response{Status: http.StatusOK}
	}
	response, err := lastNodeResponse(args, items)
	if err != nil {
		return node.Message(http.StatusInternalServerError, err.Error())
	}
	response, err = withStatusAndHeaders(args, response)
	if err != nil {
		return node.Message(http.StatusInternalServerError, err.Error())
	}
	return response
}

func lastNodeResponse(args node.Args, items []value.Item) (*node.Response, error) {
	data := args.String("responseData")
	switch {
	case data == "noData":
		return &node.Response{}, nil
	case data == "allEntries":
		return node.JSONResponse(http.StatusOK, value.Bare(items)), nil
	case len(items) == 0:
		return nil, errors.New("the last node gave no item to respond with")
	case data == "firstEntryBinary":
		file, err := items[0].Binary.Find(args.String("responseBinaryPropertyName"))
		return fileResponse(file), err
	}
	return firstItemResponse(args.Nested("options"), items[0]), nil
}

func firstItemResponse(options node.Args, item value.Item) *node.Response {
	var body any = item.JSON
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
	return response
}
