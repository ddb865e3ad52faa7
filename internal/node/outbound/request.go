package outbound

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// Request is an HTTP request that can be sent more than once.
type Request struct {
	Method string
	URL    *url.URL
	// Header is sent only to the origin of URL. Another origin gets what [CrossOriginHeader] keeps.
	Header http.Header
	// HeaderSpelling maps the canonical name of a header to the spelling in which it is sent.
	HeaderSpelling map[string]string
	Body           *Body
	// AnswerChallenge, if set, is shown a response with the status 401. It returns the Authorization
	// header with which to send the request again, or "" to let the response stand.
	AnswerChallenge func(challenge *http.Response) string

	// UntrustedHost means that untrusted data chose the host of URL, which must then be public.
	UntrustedHost bool
	// UntrustedURL means that untrusted data has some part in URL, if only in its query.
	UntrustedURL bool
	// TrustReplies lets a server send the request on to any host. See [Request.MoveTo].
	TrustReplies bool

	Route Route
	// MaxRedirects is how many redirects are followed. If it is 0, a redirect is returned like any
	// other response.
	MaxRedirects int
	// IdleTimeout is how long the request may go without sending or receiving anything.
	IdleTimeout time.Duration
}

// Body is the content of a request.
type Body struct {
	Size int64
	// Open is called each time that the request is sent.
	Open func() (io.ReadCloser, error)
	// Secret means that the body holds a credential, so it must not follow a redirect to another origin.
	Secret bool
}

// Bytes returns a body with the given content.
func Bytes(content []byte) *Body {
	return &Body{
		Size: int64(len(content)),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil },
	}
}

func (r *Request) wrapError(err error) error {
	return fmt.Errorf("%s %s: %w", r.Method, r.URL.Host, err)
}

// followRedirect turns r into the request that a redirect asks for.
func (r *Request) followRedirect(status int, location string) error {
	to, err := ParseURL(r.URL, location)
	if err != nil {
		return fmt.Errorf("its redirect: %w", err)
	}
	if redirectChangesToGet(status, r.Method) {
		r.Method = http.MethodGet
		r.Body = nil
		r.Header = r.Header.Clone()
		r.Header.Del("Content-Type")
	}
	if SameOrigin(r.URL, to) {
		to.User = cmp.Or(to.User, r.URL.User)
		r.MoveTo(to)
		return nil
	}
	if r.Body != nil && r.Body.Secret {
		return guard.Refusef("it redirects to %s, and the body holds a credential", to.Host)
	}
	r.Header = CrossOriginHeader(r.Header)
	r.AnswerChallenge = nil
	r.MoveTo(to)
	return nil
}

// redirectChangesToGet reports whether a redirect is followed with a GET that has no body, as
// browsers do it.
func redirectChangesToGet(status int, method string) bool {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound:
		return method == http.MethodPost
	case http.StatusSeeOther:
		return method != http.MethodHead
	}
	return false
}

// CrossOriginHeader returns the headers that may go to another origin. Any other header could hold
// a key, whatever its name.
func CrossOriginHeader(header http.Header) http.Header {
	kept := http.Header{}
	for _, name := range []string{"Accept", "Accept-Language", "Content-Type", "Range", "User-Agent"} {
		if values := header[name]; values != nil {
			kept[name] = values
		}
	}
	return kept
}

// httpRequest returns r as the transport takes it. Progress in sending its body resets the timer.
func (r *Request) httpRequest(ctx context.Context, timer *idleTimer) (*http.Request, error) {
	request := &http.Request{Method: r.Method, URL: r.URL, Host: r.Header.Get("Host"), Header: r.wireHeader()}
	request = request.WithContext(ctx)
	if user := r.URL.User; user != nil && r.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	if r.Body == nil || r.Body.Size == 0 {
		return request, nil
	}
	request.ContentLength = r.Body.Size
	request.GetBody = func() (io.ReadCloser, error) {
		content, err := r.Body.Open()
		if err != nil {
			return nil, err
		}
		return &timedBody{ReadCloser: content, timer: timer}, nil
	}
	body, err := request.GetBody()
	if err != nil {
		return nil, err
	}
	request.Body = body
	return request, nil
}

// wireHeader returns the headers as they are sent.
func (r *Request) wireHeader() http.Header {
	header := http.Header{"User-Agent": {"nightherd"}}
	for name, values := range r.Header {
		switch name {
		case "Host", "Content-Length", "Transfer-Encoding", "Connection":
			// The transport writes these itself.
		case "Accept-Encoding":
			// The transport decompresses only what it has asked for itself, so a request may turn
			// compression off but may not choose it.
			if values[0] == "identity" {
				header[name] = values
			}
		case "Range", "User-Agent":
			// The transport looks these up by their canonical names.
			header[name] = values
		default:
			header[cmp.Or(r.HeaderSpelling[name], name)] = values
		}
	}
	return header
}
