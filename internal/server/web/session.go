package web

// A session is a row in the database, and a cookie that holds its id and the visitor's token, encrypted. So
// it outlasts a restart, and ends as soon as the visitor signs out or their token is revoked.

import (
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

const (
	sessionLifetime = 7 * 24 * time.Hour
	// sessionLabel keeps anything else that the same key has encrypted from passing for a session.
	sessionLabel = "session"
)

// startSession signs the visitor in with a token, and sends them on to a page. Any session that they had ends.
func (s *Site) startSession(r *request, token, nextPage string) error {
	if err := s.endSession(r); err != nil {
		return err
	}
	key, err := s.CookieKey()
	if err != nil {
		return err
	}
	id, err := s.Auth.BeginSession(r.Context(), sessionLifetime)
	if err != nil {
		return err
	}
	sealed := key.Seal([]byte(id+" "+token), sessionLabel)
	r.setSessionCookies(base64.RawURLEncoding.EncodeToString(sealed), int(sessionLifetime.Seconds()))
	return r.redirect(nextPage)
}

// endSession ends the visitor's session, if they have one. No copy of its cookie works after that.
func (s *Site) endSession(r *request) error {
	id, _, err := s.readSessionCookie(r)
	if errors.Is(err, auth.ErrUnknownToken) {
		return nil
	}
	if err != nil {
		return err
	}
	return s.Auth.EndSession(r.Context(), id)
}

// sessionCaller returns who is signed in. It fails with [auth.ErrUnknownToken] if nobody is.
func (s *Site) sessionCaller(r *request) (auth.Caller, error) {
	id, token, err := s.readSessionCookie(r)
	if err != nil {
		return auth.Caller{}, err
	}
	return s.Auth.IdentifySession(r.Context(), id, token)
}

// readSessionCookie fails with [auth.ErrUnknownToken] if there is none, or if this server has not made it.
func (s *Site) readSessionCookie(r *request) (id, token string, err error) {
	cookie, err := r.Cookie(r.sessionCookieName())
	if err != nil {
		return "", "", auth.ErrUnknownToken
	}
	key, err := s.CookieKey()
	if err != nil {
		return "", "", err
	}
	sealed, _ := base64.RawURLEncoding.DecodeString(cookie.Value) // A damaged cookie fails to open below.
	content, err := key.Open(sealed, sessionLabel)
	if err != nil {
		return "", "", auth.ErrUnknownToken
	}
	id, token, _ = strings.Cut(string(content), " ")
	return id, token, nil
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
