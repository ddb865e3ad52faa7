// Package outbound is how nodes reach the network from the engine's own process.
// Every connection comes from one [Dialer], so a guard there sees them all.
package outbound

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

const (
	// MaxBody is the size of the largest answer that is read into memory, once it
	// has been decompressed.
	MaxBody = 64 << 20
	// MaxPages is how many pages one item may fetch.
	MaxPages = 10_000
	// MaxPagesBytes is how much text they may hold.
	MaxPagesBytes = 512 << 20

	maxHeaderBytes = 1 << 20
)

// Dialer opens a connection. The nil Dialer reaches any address.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Dial calls d.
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

// NewClient returns a client, which the caller must close. It uses the proxy that
// the environment names only if dial is nil: a guard could not see past it.
func NewClient(dial Dialer) *Client {
	return &Client{dial: dial, resolve: net.DefaultResolver.LookupNetIP, transports: map[transportKey]*http.Transport{}}
}

// Close closes the connections, once no request is under way.
func (c *Client) Close() {
	for _, t := range c.transports {
		t.CloseIdleConnections()
	}
}

// Route is how a server is reached.
type Route struct {
	Proxy          string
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
	if t := c.transports[key]; t != nil {
		return t
	}
	t := &http.Transport{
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
		t.DialContext = c.dialPublic
	case key.Proxy != "":
		t.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(key.Proxy) }
	case c.dial == nil:
		t.Proxy = http.ProxyFromEnvironment
	}
	c.transports[key] = t
	return t
}

// Request is an HTTP request that can be sent more than once.
type Request struct {
	Method string
	URL    *url.URL
	// Header is sent only to the origin of URL, but for what [Portable] keeps.
	Header http.Header
	// Spelling gives the names of headers as they are to be written.
	Spelling map[string]string
	Body     *Body
	// Answer, if set, may answer a 401 with a value for Authorization.
	Answer func(challenge *http.Response) string

	// UntrustedHost means that untrusted data chose the host of URL, which must then be public.
	UntrustedHost bool
	// UntrustedURL means that untrusted data has some part in URL, if only in its query.
	UntrustedURL bool
	// TrustReplies lets a server send the request on to any host. See [Request.MoveTo].
	TrustReplies bool

	Route Route
	// Redirects is how many are followed. With none, one is an answer like any other.
	Redirects int
	// Patience is how long the exchange may stand still.
	Patience time.Duration
}

// Body is the content of a request.
type Body struct {
	Size int64
	Open func() (io.ReadCloser, error)
	// Secret means that it holds a credential.
	Secret bool
}

// Bytes returns a body with the given content.
func Bytes(content []byte) *Body {
	return &Body{Size: int64(len(content)), Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }}
}

// Do sends r and follows redirects. The caller must close the answer's body. Errors
// name the host, and not the rest of the address, which may be a secret.
func (c *Client) Do(ctx context.Context, r Request) (*http.Response, error) {
	for hops := 0; ; hops++ {
		response, err := c.exchange(ctx, r)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", r.Method, r.URL.Host, err)
		}
		location := response.Header.Get("Location")
		if r.Redirects == 0 || location == "" || response.StatusCode/100 != 3 {
			return response, nil
		}
		response.Body.Close()
		if hops == r.Redirects {
			err = fmt.Errorf("it redirects more than %d times", r.Redirects)
		} else {
			err = r.redirect(response.StatusCode, location)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", r.Method, r.URL.Host, err)
		}
	}
}

// redirect turns r into the request that follows it.
func (r *Request) redirect(status int, location string) error {
	to, err := ParseURL(r.URL, location)
	if err != nil {
		return fmt.Errorf("its redirect: %w", err)
	}
	moved := status == http.StatusMovedPermanently || status == http.StatusFound
	if moved && r.Method == http.MethodPost || status == http.StatusSeeOther && r.Method != http.MethodHead {
		r.Method, r.Body, r.Header = http.MethodGet, nil, r.Header.Clone()
		r.Header.Del("Content-Type")
	}
	if !SameOrigin(r.URL, to) {
		if r.Body != nil && r.Body.Secret {
			return guard.Refusef("it redirects to %s, and the body holds a credential", to.Host)
		}
		r.Header, r.Answer = Portable(r.Header), nil
	} else if to.User == nil {
		to.User = r.URL.User
	}
	r.MoveTo(to)
	return nil
}

// SameOrigin reports whether what is meant for one address may go to another: the
// same scheme, host and port, or the same host's move from HTTP to HTTPS.
func SameOrigin(from, to *url.URL) bool {
	port := func(u *url.URL) string {
		return u.Scheme + cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return strings.EqualFold(from.Hostname(), to.Hostname()) && (port(from) == port(to) || port(from) == "http80" && port(to) == "https443")
}

// Portable returns the headers that may go to another origin. Any other could be a
// key, whatever its name.
func Portable(header http.Header) http.Header {
	kept := http.Header{}
	for _, name := range []string{"Accept", "Accept-Language", "Content-Type", "Range", "User-Agent"} {
		if values := header[name]; values != nil {
			kept[name] = values
		}
	}
	return kept
}

// exchange sends r, and sends it again if it can answer a challenge.
func (c *Client) exchange(ctx context.Context, r Request) (*http.Response, error) {
	response, err := c.send(ctx, r)
	if err != nil || response.StatusCode != http.StatusUnauthorized || r.Answer == nil {
		return response, err
	}
	answer := r.Answer(response)
	if answer == "" {
		return response, nil
	}
	response.Body.Close()
	r.Header = r.Header.Clone()
	r.Header.Set("Authorization", answer)
	return c.send(ctx, r)
}

func (c *Client) send(ctx context.Context, r Request) (*http.Response, error) {
	ctx, watch := newWatch(ctx, r.Patience)
	request := (&http.Request{Method: r.Method, URL: r.URL, Host: r.Header.Get("Host"), Header: r.wireHeader()}).WithContext(ctx)
	if password, _ := r.URL.User.Password(); r.URL.User != nil && r.Header.Get("Authorization") == "" {
		request.SetBasicAuth(r.URL.User.Username(), password)
	}
	transport, err := c.transportFor(ctx, r)
	if err != nil {
		defer watch.end()
		return nil, watch.explain(err)
	}
	if r.Body != nil && r.Body.Size > 0 {
		request.ContentLength = r.Body.Size
		request.GetBody = func() (io.ReadCloser, error) {
			content, err := r.Body.Open()
			return &watched{ReadCloser: content, watch: watch}, err
		}
		if request.Body, err = request.GetBody(); err != nil {
			watch.end()
			return nil, err
		}
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		defer watch.end()
		return nil, watch.explain(err)
	}
	watch.moved()
	response.Body = &watched{ReadCloser: response.Body, watch: watch, last: true}
	return response, nil
}

// wireHeader leaves framing and compression to the transport, which only unpacks
// what it asked for itself.
func (r Request) wireHeader() http.Header {
	header := http.Header{"User-Agent": {"nightherd"}}
	for name, values := range r.Header {
		switch {
		case slices.Contains([]string{"Host", "Content-Length", "Transfer-Encoding", "Connection"}, name):
		case name == "Accept-Encoding" && values[0] != "identity":
		case slices.Contains([]string{"Accept-Encoding", "Range", "User-Agent"}, name): // it looks these up
			header[name] = values
		default:
			header[cmp.Or(r.Spelling[name], name)] = values
		}
	}
	return header
}

// ErrTooLarge reports an answer beyond [MaxBody].
var ErrTooLarge = errors.New("the answer is larger than the limit of 64 MiB for text and JSON")

// ReadBody reads an answer into memory.
func ReadBody(response *http.Response) ([]byte, error) {
	if response.ContentLength > MaxBody && response.Request.Method != http.MethodHead {
		return nil, ErrTooLarge
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, MaxBody+1))
	if err != nil {
		return nil, fmt.Errorf("read the answer: %w", err)
	} else if len(content) > MaxBody {
		return nil, ErrTooLarge
	}
	return content, nil
}

// Sleep waits for d, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
