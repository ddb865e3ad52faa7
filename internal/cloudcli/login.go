package cloudcli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// The Browser tools have a token of their own. CloudCLI registers an MCP server for those tools,
// and the token is a variable in that server's environment.
const (
	browserRegistration  = "cloudcli-browser"
	browserTokenVariable = "CLOUDCLI_BROWSER_USE_MCP_TOKEN"
)

// Connect checks the server and logs in, unless that has been done. Other calls log in by
// themselves, but after an error from Connect the caller knows that nothing else was sent.
func (c *Client) Connect(ctx context.Context) error {
	_, err := c.login(ctx, "")
	return err
}

// login returns the login token. It logs in if there is none yet, or if the cached token is the
// one that the server has just rejected. rejected is "" on a first attempt.
func (c *Client) login(ctx context.Context, rejected string) (string, error) {
	select {
	case c.loginLock <- struct{}{}:
		defer func() { <-c.loginLock }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	cached := c.cachedToken(c.loginTokenKey)
	if cached != rejected {
		return cached, nil
	}
	if cached == "" {
		if err := c.checkServer(ctx); err != nil {
			return "", err
		}
	}
	token, err := c.sendPassword(ctx)
	if err != nil {
		return "", err
	}
	c.cacheToken(c.loginTokenKey, token)
	return token, nil
}

// sendPassword exchanges the username and the password for a token.
func (c *Client) sendPassword(ctx context.Context) (string, error) {
	credential := c.credential
	body := value.NewObject("username", credential.Username, "password", credential.Password)
	reply, err := c.JSON(ctx, Request{Method: http.MethodPost, Path: "/api/auth/login", Auth: apiKeyOnly, Effect: Reads, Body: body})
	if refused, ok := errors.AsType[*ServerError](err); ok && refused.Code == "AUTH_INVALID_CREDENTIALS" {
		const format = "CloudCLI at %s refused the password of the user %q; correct the credential"
		return "", setupError(format, credential.BaseURL, credential.Username)
	}
	if err != nil {
		return "", fmt.Errorf("log in: %w", err)
	}
	token := Text(reply, "token")
	if token == "" {
		return "", errors.New("log in: the reply holds no token")
	}
	return token, nil
}

// checkServer runs before the password is first sent. It makes sure that the server is a CloudCLI
// that is new enough, and that it is ready for a login.
func (c *Client) checkServer(ctx context.Context) error {
	base := c.credential.BaseURL
	version, err := c.serverVersion(ctx)
	if err != nil {
		return fmt.Errorf("no CloudCLI answers at %s, which must be the server's root URL: %w", base, err)
	}
	if version == "" {
		return setupError("the server at %s does not give its version; nightherd needs CloudCLI %s or newer", base, MinVersion)
	}
	if slices.Compare(versionNumbers(version), versionNumbers(MinVersion)) < 0 {
		return setupError("CloudCLI at %s is version %s; nightherd needs %s or newer", base, version, MinVersion)
	}
	return c.checkReadyForLogin(ctx)
}

func (c *Client) serverVersion(ctx context.Context) (string, error) {
	health, err := c.JSON(ctx, Request{Method: http.MethodGet, Path: "/health", Auth: noSecret})
	if err != nil {
		return "", err
	}
	if Text(health, "status") != "ok" {
		return "", errors.New("GET /health: the reply is not CloudCLI's")
	}
	return Text(health, "version"), nil
}

// versionNumbers returns the major, minor and patch numbers of a version. A missing number is 0.
func versionNumbers(version string) []int {
	n := make([]int, 3)
	_, _ = fmt.Sscanf(strings.TrimPrefix(version, "v"), "%d.%d.%d", &n[0], &n[1], &n[2])
	return n
}

func (c *Client) checkReadyForLogin(ctx context.Context) error {
	base := c.credential.BaseURL
	status, err := c.JSON(ctx, Request{Method: http.MethodGet, Path: "/api/auth/status", Auth: apiKeyOnly})
	switch {
	case isUnauthorized(err) && c.credential.APIKey == "":
		return setupError("CloudCLI at %s is protected by an API key, and the credential has no apiKey", base)
	case isUnauthorized(err):
		return setupError("CloudCLI at %s refused the credential's apiKey, which must equal the server's API_KEY", base)
	case err != nil:
		return err
	case At(status, "needsSetup") == true:
		return setupError("CloudCLI at %s has no user yet; open it in a browser and create one, which nightherd never does", base)
	}
	return nil
}

// browserToken returns the token of the Browser tools. Like [Client.login], it asks the server
// only if there is no cached token, or if that is the rejected one.
func (c *Client) browserToken(ctx context.Context, rejected string) (string, error) {
	if cached := c.cachedToken(c.browserTokenKey); cached != rejected {
		return cached, nil
	}
	reply, err := c.Get(ctx, "/api/providers/claude/mcp/servers", url.Values{"scope": {"user"}})
	if err != nil {
		return "", fmt.Errorf("look for the Browser tools' registration: %w", err)
	}
	for _, server := range List(reply, "servers") {
		token := Text(server, "env", browserTokenVariable)
		if token != "" && Text(server, "name") == browserRegistration {
			c.cacheToken(c.browserTokenKey, token)
			return token, nil
		}
	}
	const format = "the server has no %s registration, so Browser Use is off; run the operation browserUse enable first"
	return "", setupError(format, browserRegistration)
}

// cachedToken returns the token that is stored under key, or "".
func (c *Client) cachedToken(key string) string {
	stored, _ := c.tokens.Load(key)
	token, _ := stored.(string)
	return token
}

// cacheToken stores a token, and adds it to the secrets that are masked.
func (c *Client) cacheToken(key, token string) {
	c.secrets.Add(token)
	c.tokens.Store(key, token)
}
