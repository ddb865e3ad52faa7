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
	streaming := flag("enableStreaming", "It has no effect, since no webhook streams.")
	streaming.Default = true
	return &node.Type{
		Name:               "n8n-nodes-base.respondToWebhook",
		Summary:            "Makes the response to a webhook's request, and passes its items on.",
		Doc:                "`nightherd run` has no caller, and logs the response on stderr. Version 1.3 always gives it on a second output.",
		Versions:           []float64{1, 1.1, 1.2, 1.3, 1.4, 1.5},
		Credentials:        []string{"jwtAuth"},
		ServingCredentials: true,
		Params: []node.Param{
			choice("respondWith", "The body.", "firstIncomingItem", "allIncomingItems", "json", "text", "binary", "jwt", "redirect", "noData"),
			{Name: "responseBody", Kind: node.Any, Doc: "For `json` and `text`."},
			text("redirectURL", "For `redirect`: where to."),
			{Name: "payload", Kind: node.Any, Doc: "For `jwt`: the claims to sign with the credential. The body is `{token}`. `run` signs nothing."},
			choice("responseDataSource", "For `binary`: the first file, or the one that is named.", "automatically", "set"),
			{Name: "inputFieldName", Kind: node.String, Default: "data", Doc: "For `set`: the binary field."},
			{Name: "enableResponseOutput", Since: 1.4, Kind: node.Boolean, Default: false, Literal: true, Doc: "Give the response on a second output."},
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				status("responseCode", nil, "The status: by default 200, or 307 for a redirect."),
				responseHeaders(),
				text("responseKey", "For items: the field to put them in."),
				streaming,
			}},
		},
		Ports: func(version float64, args node.Args) node.Ports {
			if version == 1.3 || args.Bool("enableResponseOutput") {
				return node.Ports{Inputs: 1, Outputs: 2}
			}
			return node.Ports{Inputs: 1, Outputs: 1}
		},
		Flow: node.Moves,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			response, reply, err := respond(ctx, call)
			if err == nil {
				err = call.Checkpoint.Respond(ctx, *reply)
			}
			if err != nil && call.Continues(ctx) {
				return node.Outputs{{node.ErrorItem(0, err)}}, nil
			} else if err != nil {
				return nil, err
			}
			body := value.JSON(response.Get("body"))
			if len(body) > maxLoggedBody {
				body = fmt.Sprint(len(body), " bytes") // a part could hold half a secret
			}
			call.Report(node.Event{Kind: node.Log, Text: fmt.Sprintf("response %v: %s", response.Get("statusCode"), body)})
			outputs := node.Outputs{node.Passed(call.Input, 0), {{JSON: value.NewObject("response", response), From: node.Indexes(0, len(call.Input))}}}
			return outputs[:call.Binding.Ports().Outputs], nil
		},
	}
}

// respond returns the response as n8n describes it, and as it is sent.
func respond(ctx context.Context, call *node.Call) (*value.Object, *node.Response, error) {
	args, err := call.Args(ctx, 0)
	if err != nil {
		return nil, nil, err
	}
	body, err := responseBody(call.Input, args)
	if err != nil {
		return nil, nil, err
	}
	options, headers, code := args.Nested("options"), &value.Object{}, 200
	for _, header := range options.Nested("responseHeaders").Objects("entries") {
		headers.Set(strings.ToLower(header.String("name")), header.String("value"))
	}
	reply := node.JSONResponse(code, body)
	switch text, isText := body.(string); {
	case args.String("respondWith") == "redirect":
		headers.Set("location", args.String("redirectURL"))
		reply, code = &node.Response{Header: http.Header{"Location": {args.String("redirectURL")}}}, 307
	case args.String("respondWith") == "jwt" && call.Scope.Facts().Get("$mode") == "webhook": // the token is kept out of the log and the items
		if reply, err = signedResponse(call, args); err != nil {
			return nil, nil, err
		}
	case args.String("respondWith") == "binary":
		described := node.Args{Object: body.(*value.Object)}
		reply = fileResponse(value.File{ID: described.String("id"), MIMEType: described.String("mimeType")})
	case value.Missing(body):
		reply = &node.Response{}
	case isText:
		reply = textResponse(text)
	}
	if options.Has("responseCode") {
		code = options.Int("responseCode")
	}
	reply.Status = code
	addHeaders(reply, options)

	response := &value.Object{}
	if !value.Missing(body) {
		response.Set("body", body)
	}
	response.Merge(value.NewObject("headers", headers, "statusCode", value.Int(code)))
	return response, reply, nil
}

func signedResponse(call *node.Call, args node.Args) (*node.Response, error) {
	claims, err := value.AsObject(cmp.Or(args.Get("payload"), any(&value.Object{})))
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
	issued := jwt.MapClaims{"iat": time.Now().Unix()}
	for name, v := range claims.All() {
		issued[name] = json.RawMessage(value.JSON(v))
	}
	token, err := jwt.NewWithClaims(method, issued).SignedString(key)
	return node.JSONResponse(http.StatusOK, value.NewObject("token", token)), err
}

func responseBody(items []value.Item, args node.Args) (body any, err error) {
	body, given := args.Lookup("responseBody")
	switch args.String("respondWith") {
	case "text":
		return value.Text(body), nil
	case "json":
		if text, isText := body.(string); !given {
			return value.NewObject("myField", "value"), nil // n8n's default
		} else if isText && text == "" {
			return nil, nil
		} else if isText {
			if body, err = value.Parse(text); err != nil {
				return nil, fmt.Errorf("parameters.responseBody: invalid JSON: %w", err)
			}
		}
		return body, nil
	case "binary":
		if len(items[0].Binary) == 0 {
			return nil, errors.New("the first item has no binary data")
		}
		f := items[0].Binary[0]
		if args.String("responseDataSource") == "set" {
			f, err = items[0].Binary.Find(args.String("inputFieldName"))
		}
		return f.Describe(), err
	case "firstIncomingItem":
		body = items[0].JSON
	case "allIncomingItems":
		body = value.Bare(items)
	default:
		return nil, nil
	}
	if options := args.Nested("options"); options.Has("responseKey") {
		keyed := &value.Object{}
		value.ParsePath(options.String("responseKey")).Set(keyed, body)
		return keyed, nil
	}
	return body, nil
}
