// Package cloudcli is a client for a self-hosted CloudCLI server: its HTTP
// routes, its event streams and its chat socket.
//
// The server reports many failures as success, and forgets how a run ended as
// soon as it has. So the client keeps three rules:
//
//   - It reports success only on evidence. Where it cannot tell what the server
//     did, it returns an [UnknownError].
//   - It never sends a change twice, unless the server refused the first unread.
//   - It sends credentials to the server's own origin, and nowhere else.
//
// What it returns may hold secrets. Pass all of it, errors too, through a
// [Scrubber].
package cloudcli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// MinVersion is the oldest CloudCLI that the client works with.
const MinVersion = "1.37.3"

// browserTokenVariable holds the Browser token, in the environment of the MCP
// server that CloudCLI registers for its Browser tools.
const browserTokenVariable = "CLOUDCLI_BROWSER_USE_MCP_TOKEN"

const browserRegistration = "cloudcli-browser"

// Credential says where a server is and how to log in to it.
type Credential struct {
	BaseURL, Username, Password string
	// APIKey serves both for Agent jobs and for a server that sets API_KEY.
	APIKey string
}

// Client talks to one server. It checks the server and logs in when first used,
// and keeps its tokens in memory only. It is safe for concurrent use.
type Client struct {
	credential Credential
	patience   patience
	secrets    secret.Redactor

	// reads share connections. A change gets a new one: net/http silently repeats
	// a GET that finds its connection stale, and one route clones on a GET.
	reads, changes *http.Client

	// loggingIn is held by the one request that logs in for all the others.
	loggingIn chan struct{}

	// tokens may be shared with other clients. These are the names of this one's.
	tokens                 *sync.Map
	tokenName, browserName string
}

// patience is how long the client waits for what nothing announces.
type patience struct {
	trailing  time.Duration // for frames after a run's end
	suspect   time.Duration // the same, after an end that looks like a failure
	starting  time.Duration // for the first sign of an agent, before aborting it regardless
	stopping  time.Duration // for a run to end, once the caller has given up on it
	reconnect time.Duration // for a server that has gone
	ping      time.Duration // between pings, and for the answer to each
}

// New returns a client, which keeps its tokens in a map of texts, and takes up those that are there
// for the same credential. It makes no request.
func New(credential Credential, tokens *sync.Map) *Client {
	credential.BaseURL = strings.TrimRight(credential.BaseURL, "/")
	name := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", credential)))
	c := &Client{
		tokens: tokens, tokenName: "cloudcli " + name, browserName: "cloudcli browser " + name,
		credential: credential, reads: newHTTP(true), changes: newHTTP(false), loggingIn: make(chan struct{}, 1),
		patience: patience{
			trailing: 400 * time.Millisecond, suspect: 10 * time.Second, starting: 2 * time.Second,
			stopping: 30 * time.Second, reconnect: time.Minute, ping: 20 * time.Second,
		},
	}
	for _, s := range []string{credential.Password, credential.APIKey, c.held(c.tokenName), c.held(c.browserName)} {
		c.secrets.Add(s)
	}
	return c
}

func newHTTP(reuse bool) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableKeepAlives = !reuse
	return &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		first := via[0]
		if len(via) > 5 || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host || next.Method != first.Method {
			return http.ErrUseLastResponse
		}
		return nil
	}}
}

// Connect checks the server and logs in, unless that has been done. Any other call
// does so too; this one shows that nothing else has been sent.
func (c *Client) Connect(ctx context.Context) error {
	_, err := c.login(ctx, "")
	return err
}

// login returns a token other than stale, which is "" or one that was refused.
func (c *Client) login(ctx context.Context, stale string) (string, error) {
	select {
	case c.loggingIn <- struct{}{}:
		defer func() { <-c.loggingIn }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	token := c.held(c.tokenName)
	if token != stale {
		return token, nil
	}
	if token == "" {
		if err := c.checkServer(ctx); err != nil {
			return "", err
		}
	}
	reply, err := c.JSON(ctx, Request{
		Method: http.MethodPost, Path: "/api/auth/login", Auth: anonymous, Effect: Reads,
		Body: value.NewObject("username", c.credential.Username, "password", c.credential.Password),
	})
	if refused, ok := errors.AsType[*ServerError](err); ok && refused.Code == "AUTH_INVALID_CREDENTIALS" {
		return "", &SetupError{fmt.Errorf("CloudCLI at %s refused the password of the user %q; correct the credential", c.credential.BaseURL, c.credential.Username)}
	} else if err != nil {
		return "", fmt.Errorf("log in: %w", err)
	}
	if token = Text(reply, "token"); token == "" {
		return "", errors.New("log in: the reply holds no token")
	}
	c.hold(c.tokenName, token)
	return token, nil
}

// checkServer makes sure that the password is about to go to a CloudCLI that can
// use it.
func (c *Client) checkServer(ctx context.Context) error {
	base := c.credential.BaseURL
	health, err := c.JSON(ctx, Request{Method: http.MethodGet, Path: "/health", Auth: public})
	if err == nil && Text(health, "status") != "ok" {
		err = errors.New("GET /health: the reply is not CloudCLI's")
	}
	if err != nil {
		return fmt.Errorf("no CloudCLI answers at %s, which must be the server's root URL: %w", base, err)
	}
	if version := Text(health, "version"); version == "" {
		return &SetupError{fmt.Errorf("the server at %s does not give its version; nightherd needs CloudCLI %s or newer", base, MinVersion)}
	} else if slices.Compare(versionNumbers(version), versionNumbers(MinVersion)) < 0 {
		return &SetupError{fmt.Errorf("CloudCLI at %s is version %s; nightherd needs %s or newer", base, version, MinVersion)}
	}

	status, err := c.JSON(ctx, Request{Method: http.MethodGet, Path: "/api/auth/status", Auth: anonymous})
	refused, _ := errors.AsType[*ServerError](err)
	switch wantsKey := refused != nil && refused.Status == http.StatusUnauthorized; {
	case wantsKey && c.credential.APIKey == "":
		return &SetupError{fmt.Errorf("CloudCLI at %s is protected by an API key, and the credential has no apiKey", base)}
	case wantsKey:
		return &SetupError{fmt.Errorf("CloudCLI at %s refused the credential's apiKey, which must equal the server's API_KEY", base)}
	case At(status, "needsSetup") == true:
		return &SetupError{fmt.Errorf("CloudCLI at %s has no user yet; open it in a browser and create one, which nightherd never does", base)}
	}
	return err
}

func versionNumbers(version string) []int {
	n := make([]int, 3)
	_, _ = fmt.Sscanf(strings.TrimPrefix(version, "v"), "%d.%d.%d", &n[0], &n[1], &n[2]) // what is missing stays 0
	return n
}

// browserToken returns a Browser token other than stale, if the server has one.
func (c *Client) browserToken(ctx context.Context, stale string) (string, error) {
	if token := c.held(c.browserName); token != stale {
		return token, nil
	}
	reply, err := c.Get(ctx, "/api/providers/claude/mcp/servers", url.Values{"scope": {"user"}})
	if err != nil {
		return "", fmt.Errorf("look for the Browser tools' registration: %w", err)
	}
	for _, server := range List(reply, "servers") {
		if token := Text(server, "env", browserTokenVariable); token != "" && Text(server, "name") == browserRegistration {
			c.hold(c.browserName, token)
			return token, nil
		}
	}
	return "", &SetupError{errors.New("the server has no " + browserRegistration + " registration, so Browser Use is off; run the operation browserUse enable first")}
}

func (c *Client) held(name string) string {
	v, _ := c.tokens.Load(name)
	token, _ := v.(string)
	return token
}

func (c *Client) hold(name, token string) {
	c.secrets.Add(token)
	c.tokens.Store(name, token)
}

// At returns what is at a path in a reply, or nil.
func At(v any, path ...string) any {
	v, _ = value.Path(path).Get(v)
	return v
}

// Text returns the text at a path in a reply, or "".
func Text(v any, path ...string) string {
	text, _ := At(v, path...).(string)
	return text
}

// List returns the list at a path in a reply, or nil.
func List(v any, path ...string) []any {
	list, _ := At(v, path...).([]any)
	return list
}

// Count returns the whole number at a path in a reply, or 0.
func Count(v any, path ...string) int64 {
	n, _ := At(v, path...).(value.Number)
	return int64(n.Float())
}
