package egress

import (
	"context"
	"crypto/subtle"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/nightherd-dev/nightherd/internal/secret"
)

// maxErrorBody is how much of an API's error reply is passed on.
const maxErrorBody = 1 << 20

// Gateway stands in for a model API. The step is given its address and a
// placeholder; the gateway passes model requests on with the real secret and
// answers everything else itself.
type Gateway struct {
	// Upstream is the API's base URL. The operator chose it, so it may be local.
	Upstream *url.URL
	// Paths are the only ones passed on, and only for POST.
	Paths []string
	// Placeholder is what a request must present as its key.
	Placeholder string
	// Authorize returns the headers that carry the real secret. It is asked for
	// each request, so that a token can be renewed during a long step.
	Authorize func(context.Context) (http.Header, error)
	// Redactor cleans error replies, which may quote the key that they reject.
	Redactor *secret.Redactor

	last atomic.Pointer[Outcome]
}

// Outcome is how a model request ended.
type Outcome struct {
	Status int   // the API's, or 0 if it was not reached
	Err    error // why it was not reached
	// Unauthorized is set when Err came from Authorize.
	Unauthorized bool
}

// Last returns the outcome of the latest model request.
func (g *Gateway) Last() Outcome {
	if o := g.last.Load(); o != nil {
		return *o
	}
	return Outcome{}
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || !slices.Contains(g.Paths, r.URL.EscapedPath()) {
		http.Error(w, "nightherd: only model requests are passed on", http.StatusNotFound)
		return
	}
	if !g.presented(r.Header.Get("X-Api-Key")) && !g.presented(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) {
		http.Error(w, "nightherd: this is not the step's key", http.StatusUnauthorized)
		return
	}
	authorization, err := g.Authorize(r.Context())
	if err != nil {
		g.last.Store(&Outcome{Err: err, Unauthorized: true})
		http.Error(w, "nightherd: the login could not be renewed", http.StatusUnauthorized)
		return
	}
	(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(g.Upstream)
			// Without Accept-Encoding the transport decompresses, and error
			// replies can be read.
			for _, name := range []string{"Authorization", "X-Api-Key", "Accept-Encoding", "Upgrade"} {
				r.Out.Header.Del(name)
			}
			maps.Copy(r.Out.Header, authorization)
		},
		ModifyResponse: g.inspect,
		FlushInterval:  -1,
		ErrorLog:       quiet(),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				g.last.Store(&Outcome{Err: err})
			}
			http.Error(w, "nightherd: the model API cannot be reached", http.StatusBadGateway)
		},
	}).ServeHTTP(w, r)
}

func (g *Gateway) presented(key string) bool {
	return subtle.ConstantTimeCompare([]byte(key), []byte(g.Placeholder)) == 1
}

func (g *Gateway) inspect(reply *http.Response) error {
	g.last.Store(&Outcome{Status: reply.StatusCode})
	for _, values := range reply.Header {
		for i := range values {
			values[i] = g.Redactor.Text(values[i])
		}
	}
	if reply.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxErrorBody))
	reply.Body, reply.ContentLength = io.NopCloser(strings.NewReader(g.Redactor.Text(string(body)))), -1
	reply.Header.Del("Content-Length")
	return err
}
