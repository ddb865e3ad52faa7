package egress

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"time"
)

const (
	// maxErrorBody is how much of an API's error reply is passed on.
	maxErrorBody = 1 << 20
	// maxRefusedTokens is how many tokens one request may have refused. The first is renewed.
	// The others allow for a token that another process replaced meanwhile.
	maxRefusedTokens = 3
)

// exchange is one request of a client, with all its attempts and its final reply.
type exchange struct {
	gateway *Gateway
	client  http.ResponseWriter
	body    []byte
	call    Call // nil if it is not metered, or has ended
	tap     *tap
	outcome Outcome

	// renewed is set once the login has been renewed for this request.
	renewed bool
	// waits counts the pauses for an outage, and lastInterim is when the client last heard
	// that its request is still in hand.
	waits       int
	lastInterim time.Time
}

// attempt is the result of sending the request once.
type attempt struct {
	reply *http.Response // nil if the outcome has an error
	Outcome
	// authorization holds the headers with the secret that was sent.
	authorization http.Header
	// streamFailed is set if a successful status was followed by a server error, before any content.
	streamFailed bool
}

// forward passes the request on and writes the final reply to the client.
func (x *exchange) forward(r *http.Request) {
	defer x.end() // the proxy panics when a reply breaks off
	proxy := httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(x.gateway.Upstream)
			// Without Accept-Encoding the transport decompresses, so that replies can be read.
			for _, name := range append(keyHeaders(), "Accept-Encoding", "Upgrade", "Expect") {
				r.Out.Header.Del(name)
			}
		},
		Transport:     x,
		FlushInterval: -1,
		ErrorLog:      quiet(),
		ErrorHandler:  x.answerFailure,
	}
	proxy.ServeHTTP(x.client, r)
}

func (x *exchange) answerFailure(w http.ResponseWriter, _ *http.Request, _ error) {
	w.Header().Set(shouldRetryHeader, "false")
	if x.outcome.Unauthorized {
		http.Error(w, "nightherd: the login could not be renewed", http.StatusUnauthorized)
		return
	}
	http.Error(w, "nightherd: the model API cannot be reached", http.StatusBadGateway)
}

// RoundTrip sends the request until it has a reply that repeating cannot improve.
func (x *exchange) RoundTrip(r *http.Request) (*http.Response, error) {
	x.lastInterim = time.Now()
	for {
		a := x.sendWithRenewal(r)
		if a.Err != nil && r.Context().Err() != nil {
			return nil, a.Err // the client has left, which says nothing about the API
		}
		pause, worthWaiting := x.pauseAfter(a)
		if !worthWaiting {
			return x.conclude(a)
		}
		if a.reply != nil {
			a.reply.Body.Close()
		}
		if err := x.wait(r, pause); err != nil {
			x.record(a.failure())
			return nil, err
		}
	}
}

// sendWithRenewal sends the request, and sends it again if the API refuses a token that can
// be replaced.
func (x *exchange) sendWithRenewal(r *http.Request) attempt {
	g := x.gateway
	for refusals := 1; ; refusals++ {
		a := x.send(r)
		if !a.refusesToken() || refusals == maxRefusedTokens {
			return a
		}
		if g.Renew != nil && !x.renewed {
			if err := g.Renew(r.Context(), a.authorization); err != nil {
				return a.withFailedRenewal(err)
			}
			x.renewed = true
		}
		current, err := g.Authorize(r.Context())
		if err != nil || maps.EqualFunc(current, a.authorization, slices.Equal) {
			return a
		}
	}
}

func (a attempt) refusesToken() bool {
	revoked := a.Status == http.StatusForbidden && strings.Contains(a.Body, "token has been revoked")
	return a.Status == http.StatusUnauthorized || revoked
}

// withFailedRenewal keeps the API's refusal as the reply, unless the renewal may work later.
func (a attempt) withFailedRenewal(err error) attempt {
	if errors.Is(err, ErrSignInUnavailable) {
		return attempt{Outcome: Outcome{Err: err, Unauthorized: true}}
	}
	return a
}

// failure returns the outcome of an attempt that was thrown away in order to be repeated.
func (a attempt) failure() Outcome {
	if a.streamFailed {
		return Outcome{Status: http.StatusServiceUnavailable}
	}
	a.Unauthorized = false // the login has not been found dead
	return a.Outcome
}

// send makes one attempt. It reads the whole of an error reply, and the start of a stream.
func (x *exchange) send(original *http.Request) attempt {
	g := x.gateway
	authorization, err := g.Authorize(original.Context())
	if err != nil {
		return attempt{Outcome: Outcome{Err: err, Unauthorized: true}}
	}
	r := original.Clone(original.Context())
	maps.Copy(r.Header, authorization)
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(x.body)), nil }
	r.Body, _ = r.GetBody()
	r.ContentLength = int64(len(x.body))
	r.TransferEncoding = nil

	transport := g.Transport
	if transport == nil {
		transport = http.DefaultTransport
	}
	reply, err := transport.RoundTrip(r)
	if err != nil {
		return attempt{Outcome: Outcome{Err: err}}
	}
	for _, values := range reply.Header {
		for i := range values {
			values[i] = g.Redactor.Text(values[i])
		}
	}

	a := attempt{reply: reply, Outcome: Outcome{Status: reply.StatusCode}, authorization: authorization}
	if reply.StatusCode < http.StatusMultipleChoices {
		a.streamFailed = streamFailsAtStart(reply, x.alive)
		return a
	}
	a.Header = reply.Header.Clone()
	a.Body = x.redactBody(reply)
	return a
}

// redactBody replaces the body of an error reply with its redacted text, and returns that.
func (x *exchange) redactBody(reply *http.Response) string {
	body, _ := io.ReadAll(io.LimitReader(reply.Body, maxErrorBody)) // if it breaks off, the status still counts
	reply.Body.Close()
	text := x.gateway.Redactor.Text(string(body))
	reply.Body = io.NopCloser(strings.NewReader(text))
	reply.ContentLength = -1
	reply.Header.Del("Content-Length")
	return text
}

// conclude makes an attempt the final one, and returns what the client is to get.
func (x *exchange) conclude(a attempt) (*http.Response, error) {
	x.record(a.Outcome)
	if a.isServerError() { // the gateway has given up, and the client is not to wait in its turn
		a.reply.Header.Del("Retry-After")
		a.reply.Header.Set(shouldRetryHeader, "false")
	}
	if x.call != nil {
		x.tap = &tap{ReadCloser: a.reply.Body, alive: x.alive, report: x.call.Used}
		a.reply.Body = x.tap
		if isBedrockStream(a.reply) {
			a.reply.Body = tapBedrockStream(x.tap)
		}
	}
	return a.reply, a.Err
}

// record keeps the request's outcome. It ends a failed call at once, so that the meter
// knows of the failure before the client does.
func (x *exchange) record(outcome Outcome) {
	x.outcome = outcome
	x.gateway.mu.Lock()
	x.gateway.last = outcome
	x.gateway.mu.Unlock()
	if outcome.Status == 0 || outcome.Status >= http.StatusMultipleChoices {
		x.end()
	}
}

func (x *exchange) end() {
	if x.call == nil {
		return
	}
	if x.tap != nil {
		x.tap.finish(x.call.Estimate())
		x.outcome.AsksForTool = x.tap.tool
	}
	x.call.End(x.outcome)
	x.call = nil
}

func (x *exchange) alive() {
	if x.gateway.Meter != nil {
		x.gateway.Meter.Alive()
	}
}
