package trigger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxLoggedBody is the size of the largest response that is shown in full.
const maxLoggedBody = 2000

// RespondToWebhook describes the node that answers a webhook's caller.
func RespondToWebhook() *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.respondToWebhook",
		Summary: "Makes the response to a webhook's request, and passes its items on.",
		Doc: "`nightherd run` has no caller, and logs the response on stderr. " +
			"Version 1.3 always gives it on a second output.",
		Versions:           []float64{1, 1.1, 1.2, 1.3, 1.4, 1.5},
		Credentials:        []string{"jwtAuth"},
		ServingCredentials: true,
		Params:             respondParams(),
		Ports: func(version float64, args node.Args) node.Ports {
			if version == 1.3 || args.Bool("enableResponseOutput") {
				return node.Ports{Inputs: 1, Outputs: 2}
			}
			return node.Ports{Inputs: 1, Outputs: 1}
		},
		Flow: node.Moves,
		Run:  runRespond,
	}
}

func respondParams() []node.Param {
	streaming := flagParam("enableStreaming", "It has no effect, since no webhook streams.")
	streaming.Default = true
	secondOutput := literal(flagParam("enableResponseOutput", "Give the response on a second output."))
	secondOutput.Since = 1.4
	return []node.Param{
		choiceParam("respondWith", "The body.",
			"firstIncomingItem", "allIncomingItems", "json", "text", "binary", "jwt", "redirect", "noData"),
		{Name: "responseBody", Kind: node.Any, Doc: "For `json` and `text`."},
		textParam("redirectURL", "For `redirect`: where to."),
		{
			Name: "payload", Kind: node.Any,
			Doc: "For `jwt`: the claims to sign with the credential. The body is `{token}`. `run` signs nothing.",
		},
		choiceParam("responseDataSource", "For `binary`: the first file, or the one that is named.", "automatically", "set"),
		{Name: "inputFieldName", Kind: node.String, Default: "data", Doc: "For `set`: the binary field."},
		secondOutput,
		{Name: "options", Kind: node.Object, Fields: []node.Param{
			statusParam("responseCode", nil, "The status: by default 200, or 307 for a redirect."),
			responseHeadersParam(),
			textParam("responseKey", "For items: the field to put them in."),
			streaming,
		}},
	}
}

func runRespond(ctx context.Context, call *node.Call) (node.Outputs, error) {
	description, err := sendResponse(ctx, call)
	if err != nil {
		if call.ContinuesAfter(ctx, err) {
			return node.Outputs{{node.ErrorItem(0, err)}}, nil
		}
		return nil, err
	}

	body := value.JSON(description.Get("body"))
	if len(body) > maxLoggedBody {
		// Cutting the body could leave half of a secret, which would not be recognised and masked.
		body = fmt.Sprint(len(body), " bytes")
	}
	call.Report(node.Event{Kind: node.Log, Text: fmt.Sprintf("response %v: %s", description.Get("statusCode"), body)})

	responseItem := value.Item{JSON: value.NewObject("response", description), From: node.Indexes(0, len(call.Input))}
	outputs := node.Outputs{node.Passed(call.Input, 0), {responseItem}}
	return outputs[:call.Binding.Ports().Outputs], nil
}

// sendResponse answers the caller, and returns the response as n8n describes it in an item.
func sendResponse(ctx context.Context, call *node.Call) (*value.Object, error) {
	args, err := call.Args(ctx, 0)
	if err != nil {
		return nil, err
	}
	body, err := responseBody(call.Input, args)
	if err != nil {
		return nil, err
	}
	response, err := newResponse(call, args, body)
	if err != nil {
		return nil, err
	}
	options := args.Nested("options")
	if options.Has("responseCode") {
		response.Status = options.Int("responseCode")
	}
	response.Status = cmp.Or(response.Status, http.StatusOK)
	addHeaders(response, options)
	if err := call.Checkpoint.Respond(ctx, *response); err != nil {
		return nil, err
	}
	return describeResponse(args, body, response.Status), nil
}

func newResponse(call *node.Call, args node.Args, body any) (*node.Response, error) {
	kind := args.String("respondWith")
	text, isText := body.(string)
	switch {
	case kind == "redirect":
		location := http.Header{"Location": {args.String("redirectURL")}}
		return &node.Response{Status: http.StatusTemporaryRedirect, Header: location}, nil
	case kind == "jwt" && call.Scope.Facts().Get("$mode") == "webhook":
		// The token goes only to the caller. It is not in body, which is logged and becomes an item.
		return jwtResponse(call, args)
	case kind == "binary":
		file := node.Args{Object: body.(*value.Object)}
		return fileResponse(value.File{ID: file.String("id"), MIMEType: file.String("mimeType")}), nil
	case value.Missing(body):
		return &node.Response{}, nil
	case isText:
		return textResponse(text), nil
	}
	return node.JSONResponse(http.StatusOK, body), nil
}

func describeResponse(args node.Args, body any, status int) *value.Object {
	headers := &value.Object{}
	for _, header := range args.Nested("options").Nested("responseHeaders").Objects("entries") {
		headers.Set(strings.ToLower(header.String("name")), header.String("value"))
	}
	if args.String("respondWith") == "redirect" {
		headers.Set("location", args.String("redirectURL"))
	}
	description := &value.Object{}
	if !value.Missing(body) {
		description.Set("body", body)
	}
	description.Set("headers", headers)
	description.Set("statusCode", value.Int(status))
	return description
}

func jwtResponse(call *node.Call, args node.Args) (*node.Response, error) {
	payload, err := value.AsObject(cmp.Or(args.Get("payload"), any(&value.Object{})))
	if err != nil {
		return nil, fmt.Errorf("parameters.payload: %w", err)
	}
	stored, err := call.Scope.Credential(credential.JWT)
	if err != nil {
		return nil, fmt.Errorf("credentials.%s: %w", credential.JWT, err)
	}
	method, key, err := credential.JWTKey(stored, true)
	if err != nil {
		return nil, fmt.Errorf("credentials.%s: %w", credential.JWT, err)
	}
	claims := jwt.MapClaims{"iat": time.Now().Unix()}
	for name, v := range payload.All() {
		claims[name] = json.RawMessage(value.JSON(v))
	}
	token, err := jwt.NewWithClaims(method, claims).SignedString(key)
	if err != nil {
		return nil, err
	}
	return node.JSONResponse(http.StatusOK, value.NewObject("token", token)), nil
}

// responseBody returns the body as a JSON value, or nil if there is none.
func responseBody(items []value.Item, args node.Args) (any, error) {
	switch args.String("respondWith") {
	case "text":
		body, _ := args.Lookup("responseBody")
		return value.Text(body), nil
	case "json":
		return jsonBody(args)
	case "binary":
		return binaryBody(items[0], args)
	case "firstIncomingItem":
		return underResponseKey(items[0].JSON, args), nil
	case "allIncomingItems":
		return underResponseKey(value.Bare(items), args), nil
	}
	return nil, nil
}

func jsonBody(args node.Args) (any, error) {
	body, given := args.Lookup("responseBody")
	if !given {
		// n8n leaves a parameter out of an export when it has its default, and this is the default.
		return value.NewObject("myField", "value"), nil
	}
	text, isText := body.(string)
	if !isText {
		return body, nil
	}
	if text == "" {
		return nil, nil
	}
	parsed, err := value.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("parameters.responseBody: invalid JSON: %w", err)
	}
	return parsed, nil
}

// binaryBody returns the description of the file to send.
func binaryBody(item value.Item, args node.Args) (any, error) {
	if len(item.Binary) == 0 {
		return nil, errors.New("the first item has no binary data")
	}
	if args.String("responseDataSource") != "set" {
		return item.Binary[0].Describe(), nil
	}
	file, err := item.Binary.Find(args.String("inputFieldName"))
	if err != nil {
		return nil, err
	}
	return file.Describe(), nil
}

func underResponseKey(body any, args node.Args) any {
	options := args.Nested("options")
	if !options.Has("responseKey") {
		return body
	}
	wrapper := &value.Object{}
	value.ParsePath(options.String("responseKey")).Set(wrapper, body)
	return wrapper
}
