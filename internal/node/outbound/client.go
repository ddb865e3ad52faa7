// Package outbound is how nodes reach the network from the engine's own process. It has an HTTP
// client that follows redirects without leaking credentials, and on top of that a client for
// vendors' JSON APIs. Every connection comes from one [Dialer], so a guard there sees them all.
package outbound

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"
)

const (
	// MaxBody is the size of the largest response that is read into memory, once it has been
	// decompressed.
	MaxBody = 64 << 20
	// MaxPages is how many pages one item may fetch.
	MaxPages = 10_000
	// MaxPagesBytes is how much text the pages of one item may hold in all.
	MaxPagesBytes = 512 << 20

	maxHeaderBytes = 1 << 20
)

// ErrTooLarge reports a response that is larger than [MaxBody].
var ErrTooLarge = errors.New("the answer is larger than the limit of 64 MiB for text and JSON")

// Dialer opens a connection. The nil Dialer reaches any address.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Dial calls d, or connects directly if d is nil.
func (d Dialer) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if d == nil {
		return (&net.Dialer{}).DialContext(ctx, network, address)
	}
	return d(ctx, network, address)
}

// Client sends the HTTP requests of one step. It is safe for concurrent use.
type Client struct {
	dial    Dialer
	resolve func(ctx context.Context, network, name string) ([]netip.Addr, error)

	mu         sync.Mutex
	transports map[transportKey]*http.Transport
}

// NewClient returns a client, which the caller must close. It uses the proxy that the environment
// names only if dial is nil, because a guard in the dialer would see nothing but the proxy.
func NewClient(dial Dialer) *Client {
	return &Client{
		dial:       dial,
		resolve:    net.DefaultResolver.LookupNetIP,
		transports: map[transportKey]*http.Transport{},
	}
}

// Close closes the client's connections. Call it once no request is under way.
func (c *Client) Close() {
	for _, transport := range c.transports {
		transport.CloseIdleConnections()
	}
}

// Route says how a server is reached.
type Route struct {
	// Proxy is the address of a proxy to use in place of the environment's.
	Proxy string
	// AnyCertificate turns off the verification of the server's certificate.
	AnyCertificate bool
}

// transportKey tells apart the requests that must not share a connection.
type transportKey struct {
	Route
	publicOnly bool
}

func (c *Client) transport(key transportKey) *http.Transport {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transports[key] == nil {
		c.transports[key] = c.newTransport(key)
	}
	return c.transports[key]
}

func (c *Client) newTransport(key transportKey) *http.Transport {
	transport := &http.Transport{
		DialContext:            c.dial.Dial,
		TLSClientConfig:        &tls.Config{InsecureSkipVerify: key.AnyCertificate},
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    32,
		IdleConnTimeout:        4 * time.Second, // Node's servers close idle connections after five.
		TLSHandshakeTimeout:    time.Minute,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
	switch {
	case key.publicOnly:
		transport.DialContext = c.dialPublic
	case key.Proxy != "":
		transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(key.Proxy) }
	case c.dial == nil:
		transport.Proxy = http.ProxyFromEnvironment
	}
	return transport
}

// Do sends r and follows redirects. The caller must close the response's body. Errors name the
// host but not the rest of the address, which may be a secret.
func (c *Client) Do(ctx context.Context, r Request) (*http.Response, error) {
	for redirects := 0; ; redirects++ {
		response, err := c.sendAndAuthenticate(ctx, r)
		if err != nil {
			return nil, r.wrapError(err)
		}
		location := response.Header.Get("Location")
		isRedirect := response.StatusCode/100 == 3 && location != ""
		if !isRedirect || r.MaxRedirects == 0 {
			return response, nil
		}
		response.Body.Close()
		if redirects == r.MaxRedirects {
			return nil, r.wrapError(fmt.Errorf("it redirects more than %d times", r.MaxRedirects))
		}
		if err := r.followRedirect(response.StatusCode, location); err != nil {
			return nil, r.wrapError(err)
		}
	}
}

// sendAndAuthenticate sends r. If the response is a challenge that r can answer, it sends r a
// second time with that answer.
func (c *Client) sendAndAuthenticate(ctx context.Context, r Request) (*http.Response, error) {
	response, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusUnauthorized || r.AnswerChallenge == nil {
		return response, nil
	}
	authorization := r.AnswerChallenge(response)
	if authorization == "" {
		return response, nil
	}
	response.Body.Close()
	r.Header = r.Header.Clone()
	r.Header.Set("Authorization", authorization)
	return c.send(ctx, r)
}

// send makes one request. Its idle timer runs until the response's body is closed.
func (c *Client) send(ctx context.Context, r Request) (*http.Response, error) {
	ctx, timer := startIdleTimer(ctx, r.IdleTimeout)
	response, err := c.roundTrip(ctx, r, timer)
	if err != nil {
		err = timer.explain(err)
		timer.stop()
		return nil, err
	}
	timer.reset()
	response.Body = &timedBody{ReadCloser: response.Body, timer: timer, stopOnClose: true}
	return response, nil
}

func (c *Client) roundTrip(ctx context.Context, r Request, timer *idleTimer) (*http.Response, error) {
	transport, err := c.transportFor(ctx, r)
	if err != nil {
		return nil, err
	}
	request, err := r.httpRequest(ctx, timer)
	if err != nil {
		return nil, err
	}
	return transport.RoundTrip(request)
}

// ReadBody reads a response into memory, up to [MaxBody].
func ReadBody(response *http.Response) ([]byte, error) {
	if response.ContentLength > MaxBody && response.Request.Method != http.MethodHead {
		return nil, ErrTooLarge
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, MaxBody+1))
	if err != nil {
		return nil, fmt.Errorf("read the answer: %w", err)
	}
	if len(content) > MaxBody {
		return nil, ErrTooLarge
	}
	return content, nil
}

// Sleep waits for d. If ctx ends first, it returns the cause.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
