package egress

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

const (
	// maxErrorBody is how much of an API's error reply is passed on.
	maxErrorBody = 1 << 20
	// maxRequest is the size of the largest model request. The vendors take less.
	maxRequest = 64 << 20
	// maxModelName bounds what a step can have stored as one.
	maxModelName = 200
)

// keyHeaders are those in which the APIs take a key.
func keyHeaders() []string { return []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key"} }

// Gateway stands in for a model API. The step is given its address and a
// placeholder; the gateway passes model requests on with the real secret and
// answers everything else itself.
type Gateway struct {
	// Upstream is the API's base URL. The operator chose it, so it may be local.
	Upstream *url.URL
	// Paths and FreePaths, which may hold a *, are the only ones passed on, and only for
	// POST. Calls to the second cost nothing, and are not metered.
	Paths, FreePaths []string
	// Placeholder is what a request must present as its key.
	Placeholder string
	// Authorize returns the headers that carry the real secret. It is asked for
	// each request, so that a token can be renewed during a long step.
	Authorize func(context.Context) (http.Header, error)
	// Redactor cleans error replies, which may quote the key that they reject.
	Redactor *secret.Redactor
	// Meter, if set, admits and counts each call.
	Meter Meter

	last atomic.Pointer[Outcome]
}

// Meter admits and counts model calls.
type Meter interface {
	// Begin is asked before a call is passed on, with a guess at the tokens of its
	// prompt. An error refuses it, and the client is told why.
	Begin(ctx context.Context, model string, prompt int64) (Call, error)
	// Alive is told whenever a part of a reply passes.
	Alive()
}

// Call is one that a [Meter] has admitted.
type Call interface {
	// Estimate returns what stands for the call until the API says.
	Estimate() budget.Usage
	// Used is given the tokens so far.
	Used(budget.Charge)
	// End is called last. The outcome is zero if the client left before any reply.
	End(Outcome)
}

// Outcome is how a model request ended.
type Outcome struct {
	Status int   // the API's, or 0 if it was not reached
	Err    error // why it was not reached
	// Unauthorized is set when Err came from Authorize.
	Unauthorized bool

	// Header and Body are those of an error reply.
	Header http.Header
	Body   string
	// Superseded is set if the secret that the API refused has been renewed since.
	Superseded bool
	// AsksForTool is set, for [Call.End], if the reply of Anthropic or OpenAI called a tool.
	AsksForTool bool
}

// Last returns the outcome of the latest model request.
func (g *Gateway) Last() Outcome {
	if o := g.last.Load(); o != nil {
		return *o
	}
	return Outcome{}
}

func matches(patterns []string, r *http.Request) bool {
	return r.Method == http.MethodPost && !strings.Contains(r.URL.EscapedPath(), "%") && slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, r.URL.Path)
		return ok
	})
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	free := matches(g.FreePaths, r)
	if !free && !matches(g.Paths, r) {
		http.Error(w, "nightherd: only model requests are passed on", http.StatusNotFound)
		return
	}
	if !slices.ContainsFunc(keyHeaders(), func(name string) bool { return g.presented(strings.TrimPrefix(r.Header.Get(name), "Bearer ")) }) {
		http.Error(w, "nightherd: this is not the step's key", http.StatusUnauthorized)
		return
	}
	x := &exchange{Gateway: g}
	if g.Meter != nil && !free {
		if x.call = g.admit(w, r); x.call == nil {
			return
		}
	}
	defer x.end() // the proxy panics when a reply breaks off
	var err error
	if x.authorization, err = g.Authorize(r.Context()); err != nil {
		x.note(Outcome{Err: err, Unauthorized: true})
		http.Error(w, "nightherd: the login could not be renewed", http.StatusUnauthorized)
		return
	}
	(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(g.Upstream)
			// Without Accept-Encoding the transport decompresses, and replies can be read.
			for _, name := range append(keyHeaders(), "Accept-Encoding", "Upgrade") {
				r.Out.Header.Del(name)
			}
			maps.Copy(r.Out.Header, x.authorization)
		},
		ModifyResponse: x.inspect,
		FlushInterval:  -1,
		ErrorLog:       quiet(),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				x.note(Outcome{Err: err})
			}
			http.Error(w, "nightherd: the model API cannot be reached", http.StatusBadGateway)
		},
	}).ServeHTTP(w, r)
}

func (g *Gateway) presented(key string) bool {
	return subtle.ConstantTimeCompare([]byte(key), []byte(g.Placeholder)) == 1
}

// admit returns nil once it has answered the request itself.
func (g *Gateway) admit(w http.ResponseWriter, r *http.Request) Call {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		http.Error(w, "nightherd: a model request may have up to 64 MiB", http.StatusRequestEntityTooLarge)
		return nil
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	call, err := g.Meter.Begin(r.Context(), modelOf(r.URL.Path, body), int64(len(body)/bytesPerToken))
	if err == nil {
		return call
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Should-Retry", "false")
	w.WriteHeader(http.StatusPaymentRequired)
	_ = json.NewEncoder(w).Encode(map[string]any{"type": "error", "error": map[string]any{"type": "billing_error", "message": "nightherd: " + err.Error()}})
	return nil
}

// modelOf returns the model that a request names: Google's in the path, and the others in
// the body.
func modelOf(route string, body []byte) string {
	model, _, inPath := strings.Cut(path.Base(route), ":")
	if !inPath {
		var fields map[string]json.RawMessage // a struct would also take "Model", which the API does not
		model = ""
		_ = json.Unmarshal(body, &fields)
		_ = json.Unmarshal(fields["model"], &model)
	}
	if model == "" || len(model) > maxModelName || strings.ContainsFunc(model, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "unknown"
	}
	return model
}

// exchange is one request and its reply.
type exchange struct {
	*Gateway
	authorization http.Header
	outcome       Outcome
	call          Call // nil if it is not metered, or has ended
	tap           *tap
}

// note ends a call that failed at once, so that the meter knows before the client does.
func (x *exchange) note(o Outcome) {
	x.outcome = o
	if x.last.Store(&o); o.Status == 0 || o.Status >= http.StatusMultipleChoices {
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

func (x *exchange) inspect(reply *http.Response) error {
	for _, values := range reply.Header {
		for i := range values {
			values[i] = x.Redactor.Text(values[i])
		}
	}
	if reply.StatusCode < http.StatusMultipleChoices {
		if x.note(Outcome{Status: reply.StatusCode}); x.call != nil {
			x.tap = &tap{ReadCloser: reply.Body, alive: x.Meter.Alive, report: x.call.Used}
			reply.Body = x.tap
		}
		return nil
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxErrorBody))
	o := Outcome{Status: reply.StatusCode, Header: reply.Header.Clone(), Body: x.Redactor.Text(string(body))}
	if o.Status == http.StatusUnauthorized {
		now, err := x.Authorize(reply.Request.Context())
		o.Superseded = err == nil && !maps.EqualFunc(now, x.authorization, slices.Equal)
	}
	x.note(o)
	reply.Body, reply.ContentLength = io.NopCloser(strings.NewReader(o.Body)), -1
	reply.Header.Del("Content-Length")
	return err
}
