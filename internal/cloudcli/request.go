package cloudcli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// MaxReply is the size of the largest JSON reply, event or frame.
	MaxReply = 64 << 20
	// MaxBody is the size of the largest JSON body that the server takes.
	MaxBody = 50 << 20
)

// ErrTooLarge reports a reply beyond [MaxReply].
var ErrTooLarge = fmt.Errorf("the reply is larger than the limit of %d MiB", MaxReply>>20)

// Auth says which token a route needs. If the credential has an API key, that is sent as well.
type Auth int

// These are the ways to authenticate a request.
const (
	Login      Auth = iota // the token from logging in
	Browser                // the token of the Browser tools
	apiKeyOnly             // no token
	noSecret               // neither a token nor the API key
)

// Request is one call of a route.
type Request struct {
	Method string
	Path   string // from the server's root, escaped
	Query  url.Values
	Auth   Auth

	// At most one of these is set. Body is sent as JSON, and Form as multipart/form-data.
	Body *value.Object
	Form *Form

	Effect Effect
}

// Effect says whether a request changes anything on the server. One that does must not be repeated.
type Effect int

// These are the effects that a request can have.
const (
	ByMethod Effect = iota // a GET reads, and anything else changes
	Reads
	Changes
)

// IsChange reports whether a request with this effect and method changes anything.
func (e Effect) IsChange(method string) bool {
	if e == ByMethod {
		return method != http.MethodGet
	}
	return e == Changes
}

func (r Request) isChange() bool { return r.Effect.IsChange(r.Method) }

// wrap adds the request's method and path to err. It leaves out the query, which may hold a token.
func (r Request) wrap(err error) error { return fmt.Errorf("%s %s: %w", r.Method, r.Path, err) }

// replyLost returns the error for a request that may have reached the server, but whose reply did
// not come back. For a request that changes something, the outcome is then unknown.
func (r Request) replyLost(ctx context.Context, err error) error {
	cause := networkCause(ctx, err)
	if r.isChange() {
		return r.wrap(unknownOutcome("%w; the server may have carried it out all the same", cause))
	}
	return r.wrap(cause)
}

// networkCause returns the cause of a network error. It leaves out the URL, whose query may hold a token.
func networkCause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

// Get is [Client.JSON] for a GET.
func (c *Client) Get(ctx context.Context, path string, query url.Values) (any, error) {
	return c.JSON(ctx, Request{Method: http.MethodGet, Path: path, Query: query})
}

// JSON calls a route that answers with JSON. A reply of the form
// {success, data} comes back as its data.
func (c *Client) JSON(ctx context.Context, r Request) (any, error) {
	res, err := c.Send(ctx, r)
	if err != nil {
		return nil, err
	}
	reply, err := r.decode(ctx, res)
	if err != nil {
		return nil, err
	}
	if envelope, ok := reply.(*value.Object); ok && envelope.Get("success") == true && envelope.Has("data") {
		return envelope.Get("data"), nil
	}
	return reply, nil
}

// decode reads and closes a response that should be JSON. It returns an error if the reply reports one.
func (r Request) decode(ctx context.Context, res *http.Response) (any, error) {
	body, err := r.Read(ctx, res)
	if err != nil {
		return nil, err
	}
	if mediaType(res) != "application/json" || isRedirect(res) {
		return nil, r.responseError(ctx, res, describeUnexpected(res, body))
	}
	reply, err := value.Parse(body)
	if err != nil {
		return nil, r.replyLost(ctx, fmt.Errorf("the reply is not valid JSON: %w", err))
	}
	if refused := serverErrorIn(res.StatusCode, reply); refused != nil {
		return nil, r.responseError(ctx, res, refused)
	}
	return reply, nil
}

// responseError wraps the error that a response stands for. CloudCLI itself never sends the status
// 502 or 504. They come from a proxy that gave up, so the server may or may not have done the work.
func (r Request) responseError(ctx context.Context, res *http.Response, err error) error {
	if res.StatusCode == http.StatusBadGateway || res.StatusCode == http.StatusGatewayTimeout {
		return r.replyLost(ctx, err)
	}
	return r.wrap(err)
}

// Read reads and closes the body of the response to r.
func (r Request) Read(ctx context.Context, res *http.Response) (string, error) {
	defer res.Body.Close()
	var body strings.Builder
	_, err := io.Copy(&body, io.LimitReader(res.Body, MaxReply+1))
	if body.Len() > MaxReply {
		err = ErrTooLarge
	}
	if err != nil {
		return "", r.replyLost(ctx, err)
	}
	return body.String(), nil
}

// Download calls a route that answers with a file, which may itself be JSON or
// HTML. The caller must close the content.
func (c *Client) Download(ctx context.Context, r Request) (content io.ReadCloser, mimeType string, err error) {
	res, err := c.Send(ctx, r)
	if err != nil {
		return nil, "", err
	}
	if res.StatusCode != http.StatusOK {
		return nil, "", r.unexpectedResponse(ctx, res)
	}
	return res.Body, mediaType(res), nil
}

// unexpectedResponse returns the error for a response that is not the file or stream that was asked for.
func (r Request) unexpectedResponse(ctx context.Context, res *http.Response) error {
	if _, err := r.decode(ctx, res); err != nil {
		return err
	}
	return r.replyLost(ctx, describeUnexpected(res, ""))
}

// Send calls a route and returns its response, whatever the status. If the server rejects the
// token, Send gets a new one and tries once more. The caller must close the body.
func (c *Client) Send(ctx context.Context, r Request) (*http.Response, error) {
	token, err := c.tokenFor(ctx, r.Auth, "")
	if err != nil {
		return nil, err
	}
	res, err := c.sendWith(ctx, r, token)
	if err != nil {
		return nil, err
	}
	if !tokenWasRejected(r.Auth, res) {
		return res, nil
	}
	res.Body.Close()
	token, err = c.tokenFor(ctx, r.Auth, token)
	if err != nil {
		return nil, err
	}
	return c.sendWith(ctx, r, token)
}

func tokenWasRejected(auth Auth, res *http.Response) bool {
	if res.StatusCode != http.StatusUnauthorized {
		return false
	}
	if auth == Login {
		// A wrong API key and a plugin's own refusal also give 401, but without this header.
		return res.Header.Get("X-Auth-Error") != ""
	}
	return auth == Browser
}

func (c *Client) tokenFor(ctx context.Context, auth Auth, rejected string) (string, error) {
	switch auth {
	case Login:
		return c.login(ctx, rejected)
	case Browser:
		return c.browserToken(ctx, rejected)
	}
	return "", nil
}

func (c *Client) header(auth Auth, token string) http.Header {
	header := http.Header{"User-Agent": {"nightherd"}}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	if c.credential.APIKey != "" && auth != noSecret {
		header.Set("X-Api-Key", c.credential.APIKey)
	}
	return header
}

// sendWith sends a request once, with the given token.
func (c *Client) sendWith(ctx context.Context, r Request, token string) (*http.Response, error) {
	// A request that never got a connection cannot have reached the server.
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	req, err := c.newHTTPRequest(httptrace.WithClientTrace(ctx, trace), r, token)
	if err != nil {
		return nil, r.wrap(err)
	}

	client := c.reads
	if r.isChange() {
		client = c.changes
	}
	res, err := client.Do(req)
	if err != nil && connected.Load() {
		return nil, r.replyLost(ctx, err)
	}
	if err != nil {
		return nil, r.wrap(networkCause(ctx, err))
	}
	if refreshed := res.Header.Get("X-Refreshed-Token"); refreshed != "" && r.Auth == Login {
		c.cacheToken(c.loginTokenKey, refreshed)
	}
	return res, nil
}

func (c *Client) newHTTPRequest(ctx context.Context, r Request, token string) (*http.Request, error) {
	header := c.header(r.Auth, token)
	var body io.Reader
	if r.Body != nil {
		text := value.JSON(r.Body)
		if len(text) > MaxBody {
			return nil, fmt.Errorf("the body is larger than the server's limit of %d MiB", MaxBody>>20)
		}
		body = strings.NewReader(text)
		header.Set("Content-Type", "application/json")
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, c.credential.BaseURL+r.Path, body)
	if err != nil {
		return nil, networkCause(ctx, err)
	}
	req.URL.RawQuery = r.Query.Encode()
	req.Header = header
	if r.Form != nil {
		r.Form.attach(req)
	}
	return req, nil
}
