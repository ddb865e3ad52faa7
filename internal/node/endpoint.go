package node

import (
	"context"
	"net/http"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Endpoint is where a trigger takes requests, and what it makes of them.
type Endpoint struct {
	// Path follows "/webhook/". A segment that starts with a colon matches any text.
	Path    string
	Methods []string
	// Origins lists the sites whose pages may call it, or holds "*".
	Origins []string
	// Ready returns an error if the stored credentials lack what it takes to check a request.
	Ready func(find FindCredential) error
	// ChooseCredential, if set, is what the endpoint's [FindCredential] does, whatever type that is asked for.
	ChooseCredential func(ctx context.Context, stored credential.Set) (*value.Object, error)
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
	// Params has the text that matched each segment with a colon.
	Params *value.Object
	Time   time.Time
	// Content reads the whole body, once. It fails beyond the server's limit.
	Content    func() ([]byte, error)
	Credential FindCredential
}

// Delivery is what an endpoint makes of a [Request].
type Delivery struct {
	// Input is the item for the trigger. With none, nothing is started.
	Input *value.Object
	// Key is the same for each repeat of a delivery, or empty.
	Key string
	// RetryIfFailed lets a repeat start a new execution if the earlier one has failed.
	RetryIfFailed bool
	// Warning is for the server's log. It says why nothing is started, if that may not be what the user wants.
	Warning string
	// Response, if set, is sent as soon as the delivery is stored. Otherwise the caller
	// waits until a step responds.
	Response *Response
	// Conclude makes a response from the items of the last node. It is used if the execution
	// succeeds and no step has responded.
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
