package workspace

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

var errRemoteIsSilent = errors.New("it has not answered for a minute")

// Token is a login for the repositories of one server. The empty one leaves git to its own logins.
type Token struct {
	// Origin is the server's scheme, host and port, as in "https://example.com".
	Origin       string
	User, Secret string

	// replacesHeader means that the user's settings send an Authorization header too. Git can only drop all their
	// headers, so otherHeaders holds those that are to be sent all the same.
	replacesHeader bool
	otherHeaders   []string
}

// online lets git reach remote repositories. The token goes in the environment, which keeps
// it out of the process list and off the disk, and git sends it only to its own server.
func (g git) online(t Token) git {
	g = g.withEnv("GIT_ALLOW_PROTOCOL=https:http:ssh:git")
	if t.Secret == "" {
		return g
	}
	// The user may have settings of their own in the environment.
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	set := func(key, text string) {
		g = g.withEnv(fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, text))
		count++
	}
	header := "http." + t.Origin + "/.extraHeader"
	if t.replacesHeader {
		set(header, "")
	}
	for _, other := range t.otherHeaders {
		set(header, other)
	}
	set(header, "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte(t.User+":"+t.Secret)))
	// If the server refused the token, git would blame the password from the user's helper, and erase that.
	set("credential."+t.Origin+".helper", "")
	return g.withEnv(fmt.Sprintf("GIT_CONFIG_COUNT=%d", count))
}

// LoginForPush returns the login to give [Workspace.Push], or an error if none may push. It changes nothing
// on the remote.
func (s *Source) LoginForPush(ctx context.Context, remote string, token Token) (Token, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, remoteQueryTimeout, errRemoteIsSilent)
	defer cancel()
	if !s.isLocal() {
		remote = s.Repository
	}
	withoutToken := *s
	withoutToken.token = Token{}
	login, err := withoutToken.usersGit().withEitherLogin(ctx, token, func(g git) error {
		return g.withEnv("GIT_ALLOW_PROTOCOL="+usersProtocols).run(ctx, "push", "--dry-run", "--quiet", "--no-verify", "--no-signed",
			"--no-follow-tags", "--no-recurse-submodules", "--", remote, s.Head+":refs/heads/nightherd/may-push")
	})
	if err != nil {
		return Token{}, fmt.Errorf("%s cannot be pushed to: %w", remote, err)
	}
	return login, nil
}

// withEitherLogin runs an action with the token and, if that fails, with git's own logins, since either may be
// the one that is allowed to. It returns the login that has worked. If neither has, the error is the token's.
func (g git) withEitherLogin(ctx context.Context, token Token, action func(git) error) (Token, error) {
	var reported error
	for _, login := range g.loginsInOrder(ctx, token) {
		err := action(g.online(login))
		if err == nil {
			return login, nil
		}
		if ctx.Err() != nil {
			return Token{}, err
		}
		if isOutage(err) {
			return Token{}, outageError{err}
		}
		if reported == nil || login.Secret != "" {
			reported = err
		}
	}
	return Token{}, reported
}

// loginsInOrder puts the token first, unless the user's settings have an Authorization header for its server,
// as the checkout of a CI job does. Git LFS cannot be made to drop that header, and a server refuses two.
func (g git) loginsInOrder(ctx context.Context, token Token) []Token {
	if token.Secret == "" {
		return []Token{{}}
	}
	headers := g.extraHeaders(ctx, token.Origin)
	if !slices.ContainsFunc(headers, isAuthorization) {
		return []Token{token, {}}
	}
	token.replacesHeader = true
	token.otherHeaders = slices.DeleteFunc(headers, isAuthorization)
	return []Token{{}, token}
}

// extraHeaders returns the headers that the user's settings add to requests to a server.
func (g git) extraHeaders(ctx context.Context, origin string) []string {
	var headers []string
	for _, record := range splitRecords(g.lookup(ctx, "config", "--null", "--get-regexp", `^http\.(.*\.)?extraheader$`)) {
		key, header, _ := strings.Cut(record, "\n")
		url := strings.TrimSuffix(strings.TrimPrefix(key, "http."), ".extraheader")
		if key == "http.extraheader" || strings.HasPrefix(url+"/", origin+"/") {
			headers = append(headers, header)
		}
	}
	return headers
}

func isAuthorization(header string) bool {
	return strings.HasPrefix(strings.ToLower(header), "authorization:")
}

// outageError is a failure to reach a remote repository that may pass.
type outageError struct{ error }

func (e outageError) Unwrap() error { return e.error }

// IsOutage tells the caller that trying again may help.
func (outageError) IsOutage() bool { return true }

// MarkOutage returns an error of git's as one that has the method IsOutage, if it is about an outage.
func MarkOutage(err error) error {
	if err != nil && isOutage(err) {
		return outageError{err}
	}
	return err
}

// isOutage goes by git's message, which is in English, since its exit code is the same for every failure.
func isOutage(err error) bool {
	signs := []string{
		"returned error: 5", "returned error: 429", "RPC failed; HTTP 5", "Failed to connect", "Empty reply from server", "early EOF",
		"Connection refused", "Connection reset", "timed out",
	}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(err.Error(), sign) })
}
