package web

// A session is a cookie that holds the visitor's token and an expiry time, encrypted. The server keeps
// nothing. So a session outlasts a restart, and ends as soon as its token is revoked.

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

const (
	sessionLifetime = 7 * 24 * time.Hour
	// sessionLabel keeps anything else that the same key has encrypted from passing for a session.
	sessionLabel = "session"
)

// startSession signs the visitor in with a token, and sends them on to a page.
func (s *Site) startSession(r *request, token, nextPage string) error {
	key, err := s.CookieKey()
	if err != nil {
		return err
	}
	expiry := time.Now().Add(sessionLifetime)
	sealed := key.Seal(fmt.Appendf(nil, "%d %s", expiry.Unix(), token), sessionLabel)
	r.setSessionCookies(base64.RawURLEncoding.EncodeToString(sealed), int(sessionLifetime.Seconds()))
	return r.redirect(nextPage)
}

// sessionCaller returns who is signed in. It fails with [auth.ErrUnknownToken] if nobody is.
func (s *Site) sessionCaller(r *request) (auth.Caller, error) {
	cookie, err := r.Cookie(r.sessionCookieName())
	if err != nil {
		return auth.Caller{}, auth.ErrUnknownToken
	}
	key, err := s.CookieKey()
	if err != nil {
		return auth.Caller{}, err
	}
	sealed, _ := base64.RawURLEncoding.DecodeString(cookie.Value) // A damaged cookie fails to open below.
	content, err := key.Open(sealed, sessionLabel)
	if err != nil {
		return auth.Caller{}, auth.ErrUnknownToken
	}
	expiryText, token, _ := strings.Cut(string(content), " ")
	expiry, err := strconv.ParseInt(expiryText, 10, 64)
	if err != nil || time.Now().Unix() > expiry {
		return auth.Caller{}, auth.ErrUnknownToken
	}
	return s.Auth.Identify(r.Context(), token)
}

// sessionCookieName has the server's port in it, since a browser keeps one set of cookies for all the
// ports of a host.
func (r *request) sessionCookieName() string {
	_, port, _ := net.SplitHostPort(r.Host)
	return "nightherd" + port
}

// hintCookieName names the cookie that tells the front page that there may be a session.
func (r *request) hintCookieName() string { return r.sessionCookieName() + "-seen" }

// setSessionCookies sets the session for /ui/ alone, so that it is never sent to a webhook, whose workflow
// may be anybody's. The front page lies outside /ui/, and so gets only a hint. A negative age deletes both.
func (r *request) setSessionCookies(session string, maxAgeSeconds int) {
	set := func(name, value, path string) {
		http.SetCookie(r.response, &http.Cookie{
			Name:     name,
			Value:    value,
			Path:     path,
			MaxAge:   maxAgeSeconds,
			HttpOnly: true,
			SameSite: http.SameSiteLaxMode,
			Secure:   r.cameOverHTTPS(),
		})
	}
	set(r.sessionCookieName(), session, homePath)
	set(r.hintCookieName(), "1", "/")
}

// cameOverHTTPS is also true behind a proxy that does the encrypting.
func (r *request) cameOverHTTPS() bool {
	return r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" || strings.HasPrefix(r.Header.Get("Origin"), "https:")
}
