package node

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Endpoint is where a trigger takes requests, and what it makes of them.
type Endpoint struct {
	// Path follows "/webhook/". A segment that starts with a colon stands for any.
	Path    string
	Methods []string
	// Origins lists the sites whose pages may call it, or holds "*".
	Origins []string
	// Ready says why no request could be checked against the stored credentials, if that
	// is so.
	Ready func(find FindCredential) error
	// Receive checks a request and reads it. An error is the server's own fault.
	Receive func(ctx context.Context, r *Request) (Delivery, error)
}

// FindCredential returns the fields of a node's credential of the given type.
type FindCredential func(typ string) (*value.Object, error)

// Request is a call to an [Endpoint].
type Request struct {
	*http.Request
	// Path is that of the endpoint, as the server has it.
	Path string
	// Params has what stood in the path's open segments.
	Params *value.Object
	Time   time.Time
	// Content reads the whole body, once. It fails beyond the server's limit.
	Content    func() ([]byte, error)
	Credential FindCredential
}

// Delivery is what becomes of a [Request].
type Delivery struct {
	// Input is the item for the trigger. With none, nothing is started.
	Input *value.Object
	// Key is the same for each repeat of a delivery, or empty.
	Key string
	// Response, if set, is sent as soon as the delivery is stored. Otherwise the caller
	// waits until a step responds.
	Response *Response
	// Conclude makes the response of an execution that has succeeded without giving one,
	// from the items of its last node.
	Conclude func(items []value.Item) Response
}

// JSONResponse returns a response with v as its body.
func JSONResponse(status int, v any) *Response {
	return &Response{Status: status, Header: http.Header{"Content-Type": {"application/json; charset=utf-8"}}, Body: value.JSON(v)}
}

// Message returns a response in the form that n8n gives its own.
func Message(status int, text string) *Response {
	return JSONResponse(status, value.NewObject("message", text))
}

// Items returns the input for a trigger of this occasion, from what a person has given.
func (o Occasion) Items(content any) ([]value.Item, error) {
	if o == OnRequest {
		return []value.Item{{JSON: value.NewObject("body", content)}}, nil
	}
	list, isList := content.([]any)
	if !isList {
		list = []any{content}
	}
	items := make([]value.Item, len(list))
	for i, v := range list {
		json, ok := v.(*value.Object)
		if !ok {
			return nil, fmt.Errorf("item %d is %s; the input is an object or a list of objects", i, value.Describe(v))
		}
		items[i].JSON = json
	}
	return items, nil
}
