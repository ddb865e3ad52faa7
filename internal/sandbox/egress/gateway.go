package egress

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// maxRequest is the size of the largest model request. The vendors' own limits are lower.
	maxRequest = 64 << 20
	// maxModelName bounds the model name that a step can have stored with a charge.
	maxModelName = 200
)

// keyHeaders are the headers in which the model APIs take a key.
func keyHeaders() []string { return []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key"} }

// Gateway stands in for a model API. The step is given its address and a placeholder key.
// The gateway passes model requests on with the real secret, and answers everything else
// itself.
//
// It repeats a request that fails because a token has ended or the API is down, so that the
// client sees only the final reply.
type Gateway struct {
	// Upstream is the API's base URL. The operator chose it, so it may be local.
	Upstream *url.URL
	// Transport sends the requests. Nil means [http.DefaultTransport], which honours the
	// host's proxy variables.
	Transport http.RoundTripper
	// Paths and FreePaths, which may hold a *, are the only ones passed on, and only for
	// POST. Calls to FreePaths cost nothing, and are not metered.
	Paths, FreePaths []string
	// Placeholder is what a request must present as its key.
	Placeholder string
	// Authorize returns the headers that carry the real secret. It is called for each
	// attempt, so that a token can be renewed during a long step.
	Authorize func(context.Context) (http.Header, error)
	// Renew, if set, is given the headers that the API has refused. If Authorize returns
	// different ones afterwards, the request is repeated.
	Renew func(ctx context.Context, refused http.Header) error
	// Redactor cleans error replies, which may quote the key that they reject.
	Redactor *secret.Redactor
	// Meter, if set, admits and counts each call.
	Meter Meter

	// Deadline, if set, is when the gateway stops waiting for an outage to end.
	Deadline time.Time
	// ReachedBefore says that the API has answered an earlier gateway, so its address is right.
	ReachedBefore bool
	// Attended shortens the wait for an address that has only ever refused connections. It is
	// probably mistyped, or its server was not started, and a person is there to mend that.
	Attended bool
	// OnOutage, if set, is called with the cause when the gateway begins to wait.
	OnOutage func(cause string)

	mu   sync.Mutex
	last Outcome
	// reached is set once the API has replied to anything.
	reached bool
	// outageStart is when the present outage began, or zero if there is none.
	outageStart time.Time
}

// Meter admits and counts model calls.
type Meter interface {
	// Begin is called before a call is passed on, with an estimate of its prompt's tokens.
	// An error refuses the call, and the client is told why.
	Begin(ctx context.Context, model string, prompt int64) (Call, error)
	// Alive is called whenever a part of a reply passes, and while a call waits for an
	// outage to end.
	Alive()
}

// Call is a model call that a [Meter] has admitted.
type Call interface {
	// Estimate returns the usage to assume until the API reports the real one.
	Estimate() budget.Usage
	// Used is given the tokens so far.
	Used(budget.Charge)
	// End is called last. The outcome is zero if the client left before any reply.
	End(Outcome)
}

// Outcome is how a model request ended, after any repeats.
type Outcome struct {
	Status int   // the API's, or 0 if it was not reached
	Err    error // why it was not reached
	// Unauthorized is set when Err came from Authorize or Renew.
	Unauthorized bool

	// Header and Body are those of an error reply.
	Header http.Header
	Body   string
	// AsksForTool is set, for [Call.End], if the reply of Anthropic or OpenAI called a tool.
	AsksForTool bool
}

// Last returns the outcome of the latest model request.
func (g *Gateway) Last() Outcome {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.last
}

// Reached reports whether the API is known to have replied to anything.
func (g *Gateway) Reached() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.reached || g.ReachedBefore
}

// Handles reports whether a request is one that the gateway would pass on.
func (g *Gateway) Handles(r *http.Request) bool {
	return matches(g.Paths, r) || matches(g.FreePaths, r)
}

func matches(patterns []string, r *http.Request) bool {
	if r.Method != http.MethodPost || path.Clean(r.URL.Path) != r.URL.Path { // a * would match ".."
		return false
	}
	// An escape could mean something else to the API than it does here. Only a model that
	// Bedrock knows by its ARN needs one, for the slash in that.
	route := r.URL.EscapedPath()
	if strings.Contains(route, "%") && !strings.HasPrefix(r.URL.Path, "/model/arn:") {
		return false
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, route)
		return matched
	})
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !g.Handles(r) {
		http.Error(w, "nightherd: only model requests are passed on", http.StatusNotFound)
		return
	}
	if !g.hasPlaceholder(r) {
		http.Error(w, "nightherd: this is not the step's key", http.StatusUnauthorized)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		http.Error(w, "nightherd: a model request may have up to 64 MiB", http.StatusRequestEntityTooLarge)
		return
	}

	x := &exchange{gateway: g, client: w, body: body}
	if g.Meter != nil && !matches(g.FreePaths, r) {
		x.call, err = g.Meter.Begin(r.Context(), modelOf(r.URL.Path, body), int64(len(body)/bytesPerToken))
		if err != nil {
			refusePayment(w, err)
			return
		}
	}
	x.forward(r)
}

func (g *Gateway) hasPlaceholder(r *http.Request) bool {
	return slices.ContainsFunc(keyHeaders(), func(name string) bool {
		key := strings.TrimPrefix(r.Header.Get(name), "Bearer ")
		return subtle.ConstantTimeCompare([]byte(key), []byte(g.Placeholder)) == 1
	})
}

// refusePayment answers in a form that the CLIs show to the user and do not retry.
func refusePayment(w http.ResponseWriter, reason error) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set(shouldRetryHeader, "false")
	w.WriteHeader(http.StatusPaymentRequired)
	_ = json.NewEncoder(w).Encode(map[string]any{
		"type":  "error",
		"error": map[string]any{"type": "billing_error", "message": "nightherd: " + reason.Error()},
	})
}

// modelOf returns the model that a request names. Google's and Amazon's APIs have it in the
// path, and the others in the body.
func modelOf(route string, body []byte) string {
	model, inPath := bedrockModel(route)
	if !inPath {
		model, _, inPath = strings.Cut(path.Base(route), ":")
		model = strings.Replace(model, "@", "-", 1) // Vertex AI puts that before a model's date
	}
	if !inPath {
		model = value.TextMember(body, "model")
	}
	unprintable := strings.ContainsFunc(model, func(r rune) bool { return r < ' ' || r > '~' })
	if model == "" || len(model) > maxModelName || unprintable {
		return "unknown"
	}
	return model
}
