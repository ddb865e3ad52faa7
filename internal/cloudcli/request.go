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

// Auth is the secret that a route asks for. The API key, if there is one, goes to
// all of them.
type Auth int

// The ways to be let in.
const (
	Login   Auth = iota // the token from logging in
	Browser             // the token of the Browser tools
	agent               // the API key alone
	anonymous
	public // not even the API key
)

// Request is one call of a route.
type Request struct {
	Method string
	Path   string // from the server's root, escaped
	Query  url.Values
	Auth   Auth

	// Body is sent as JSON, or Form as multipart/form-data.
	Body *value.Object
	Form *Form

	Effect Effect
}

// Effect says whether a request changes anything, and so must not be repeated.
type Effect int

// The effects.
const (
	ByMethod Effect = iota // a GET reads, and anything else changes
	Reads
	Changes
)

// IsChange reports whether a request with this effect and method changes anything.
func (e Effect) IsChange(method string) bool {
	return e == Changes || e == ByMethod && method != http.MethodGet
}

func (r Request) changes() bool { return r.Effect.IsChange(r.Method) }

// failed names the request in err. It leaves out the query, which may hold a token.
func (r Request) failed(err error) error { return fmt.Errorf("%s %s: %w", r.Method, r.Path, err) }

// lost reports a request that may have arrived, and whose answer did not.
func (r Request) lost(ctx context.Context, err error) error {
	if err = plain(ctx, err); r.changes() {
		err = unknown("%w; the server may have carried it out all the same", err)
	}
	return r.failed(err)
}

// plain returns the cause of a network error, without the URL.
func plain(ctx context.Context, err error) error {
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
	if envelope, _ := reply.(*value.Object); envelope.Get("success") == true && envelope.Has("data") {
		reply = envelope.Get("data")
	}
	return reply, err
}

// decode reads and closes a response that should be JSON.
func (r Request) decode(ctx context.Context, res *http.Response) (any, error) {
	body, err := r.Read(ctx, res)
	if err != nil {
		return nil, err
	}
	reply, err := value.Parse(body)
	// The server itself gives neither status, so it may never have seen the end of
	// the request, or the proxy the end of the reply.
	gaveUp := res.StatusCode == http.StatusBadGateway || res.StatusCode == http.StatusGatewayTimeout
	switch isJSON := mediaType(res) == "application/json"; {
	case gaveUp && !isJSON:
		return nil, r.lost(ctx, foreign(res, body))
	case !isJSON || res.StatusCode/100 == 3:
		return nil, r.failed(foreign(res, body))
	case err != nil:
		return nil, r.lost(ctx, fmt.Errorf("the reply is not valid JSON: %w", err))
	}
	if refused := failure(res.StatusCode, reply); refused != nil && gaveUp {
		return nil, r.lost(ctx, refused)
	} else if refused != nil {
		return nil, r.failed(refused)
	}
	return reply, nil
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
		return "", r.lost(ctx, err)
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
		return nil, "", r.unexpected(ctx, res)
	}
	return res.Body, mediaType(res), nil
}

// unexpected reads a response that is not the file or stream that was asked for.
func (r Request) unexpected(ctx context.Context, res *http.Response) error {
	if _, err := r.decode(ctx, res); err != nil {
		return err
	}
	return r.lost(ctx, foreign(res, ""))
}

// Send calls a route and returns its response, whatever the status. The caller must
// close the body.
func (c *Client) Send(ctx context.Context, r Request) (*http.Response, error) {
	token, err := c.tokenFor(ctx, r.Auth, "")
	if err != nil {
		return nil, err
	}
	res, err := c.sendWith(ctx, r, token)
	// A wrong API key and a plugin's own refusal are 401 too, but lack this header.
	if err != nil || res.StatusCode != http.StatusUnauthorized || r.Auth != Browser && (r.Auth != Login || res.Header.Get("X-Auth-Error") == "") {
		return res, err
	}
	res.Body.Close()
	if token, err = c.tokenFor(ctx, r.Auth, token); err != nil {
		return nil, err
	}
	return c.sendWith(ctx, r, token)
}

func (c *Client) tokenFor(ctx context.Context, auth Auth, stale string) (string, error) {
	switch auth {
	case Login:
		return c.login(ctx, stale)
	case Browser:
		return c.browserToken(ctx, stale)
	}
	return "", nil
}

func (c *Client) header(auth Auth, token string) http.Header {
	header := http.Header{"User-Agent": {"nightherd"}}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	if c.credential.APIKey != "" && auth != public {
		header.Set("X-Api-Key", c.credential.APIKey)
	}
	return header
}

func (c *Client) sendWith(ctx context.Context, r Request, token string) (*http.Response, error) {
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	var body io.Reader
	if r.Body != nil {
		text := value.JSON(r.Body)
		if body = strings.NewReader(text); len(text) > MaxBody {
			return nil, r.failed(fmt.Errorf("the body is larger than the server's limit of %d MiB", MaxBody>>20))
		}
	}
	req, err := http.NewRequestWithContext(traced, r.Method, c.credential.BaseURL+r.Path, body)
	if err != nil {
		return nil, r.failed(plain(ctx, err))
	}
	req.URL.RawQuery, req.Header = r.Query.Encode(), c.header(r.Auth, token)
	if r.Form != nil {
		r.Form.attach(req)
	} else if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}

	client := c.reads
	if r.changes() {
		client = c.changes
	}
	res, err := client.Do(req)
	if err != nil && connected.Load() {
		return nil, r.lost(ctx, err)
	} else if err != nil {
		return nil, r.failed(plain(ctx, err))
	}
	if fresh := res.Header.Get("X-Refreshed-Token"); fresh != "" && r.Auth == Login {
		c.hold(c.tokenName, fresh)
	}
	return res, nil
}
