// Package cloudcli is a client for a self-hosted CloudCLI server: its HTTP
// routes, its event streams and its chat socket.
//
// The server reports many failures as success, and forgets how a run ended as
// soon as the run is over. The client therefore keeps three rules:
//
//   - It reports success only on evidence. Where it cannot tell what the server
//     did, it returns an [UnknownOutcomeError].
//   - It never sends a request that changes something twice, unless the server
//     rejected the first one's token and so did not act on it.
//   - It sends credentials to the server's own origin, and nowhere else.
//
// What the client returns may hold secrets. Pass all of it, including errors,
// through a [Scrubber].
package cloudcli

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// MinVersion is the oldest CloudCLI that the client works with.
const MinVersion = "1.37.3"

const maxRedirects = 5

// Credential says where a server is and how to log in to it.
type Credential struct {
	BaseURL, Username, Password string
	// APIKey is needed for Agent jobs, and for every request to a server that sets API_KEY.
	APIKey string
}

// Client talks to one server. It checks the server and logs in when first used,
// and keeps its tokens in memory only. It is safe for concurrent use.
type Client struct {
	credential Credential
	timeouts   timeouts
	secrets    secret.Redactor

	// reads sends the requests that change nothing, and reuses its connections.
	reads *http.Client
	// changes opens a new connection for every request. On a reused connection that turns out to
	// be closed, net/http silently repeats a GET, and CloudCLI's route for cloning is a GET.
	changes *http.Client

	// loginLock is held by the one request that logs in on behalf of all the others. It is a
	// channel so that waiting for it can be cancelled.
	loginLock chan struct{}

	// tokens may be shared with other clients. This client's tokens are stored under the two keys.
	tokens          *sync.Map
	loginTokenKey   string
	browserTokenKey string
}

// timeouts says how long the client waits for things that the server may never send.
type timeouts struct {
	trailingFrames time.Duration // for further frames after a run's end
	lateError      time.Duration // for an error, after an end that may be hiding one
	agentStart     time.Duration // for the agent's first event, before assuming that it has started
	abort          time.Duration // for a run to end, once the caller has given up on it
	reconnect      time.Duration // for a server that has gone away to come back
	ping           time.Duration // between pings, and for the answer to each
}

// New returns a client, and makes no request. The client stores its tokens in tokens, and reuses
// any that another client has stored there for the same credential.
func New(credential Credential, tokens *sync.Map) *Client {
	credential.BaseURL = strings.TrimRight(credential.BaseURL, "/")
	fingerprint := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", credential)))
	c := &Client{
		credential:      credential,
		reads:           newHTTPClient(true),
		changes:         newHTTPClient(false),
		loginLock:       make(chan struct{}, 1),
		tokens:          tokens,
		loginTokenKey:   "cloudcli " + fingerprint,
		browserTokenKey: "cloudcli browser " + fingerprint,
		timeouts: timeouts{
			trailingFrames: 400 * time.Millisecond,
			lateError:      10 * time.Second,
			agentStart:     2 * time.Second,
			abort:          30 * time.Second,
			reconnect:      time.Minute,
			ping:           20 * time.Second,
		},
	}
	c.secrets.Add(credential.Password)
	c.secrets.Add(credential.APIKey)
	c.secrets.Add(c.cachedToken(c.loginTokenKey))
	c.secrets.Add(c.cachedToken(c.browserTokenKey))
	return c
}

func newHTTPClient(reuseConnections bool) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableKeepAlives = !reuseConnections
	return &http.Client{Transport: transport, CheckRedirect: checkRedirect}
}

// checkRedirect follows a redirect only within the same origin, so that credentials stay with the
// server. The method must stay the same too, because a change that became a GET would look like success.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	sameOrigin := next.URL.Scheme == first.URL.Scheme && next.URL.Host == first.URL.Host
	if len(via) > maxRedirects || !sameOrigin || next.Method != first.Method {
		return http.ErrUseLastResponse
	}
	return nil
}
