package web

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

const (
	signInPath         = "/ui/sign-in"
	signInLinkPath     = "/ui/enter"
	signInLinkLifetime = time.Hour
	// maxSignInBytes bounds the one form that anybody may send.
	maxSignInBytes = 16 << 10
)

// signInLink is the link that a server prints when it starts.
type signInLink struct {
	code    string
	expires time.Time
}

// NewSignInLink returns a URL that signs one browser in with the server's own token. Any earlier link
// stops working.
func (s *Site) NewSignInLink(listening *net.TCPAddr) string {
	link := &signInLink{code: rand.Text(), expires: time.Now().Add(signInLinkLifetime)}
	s.signInLink.Store(link)
	host := listening.String()
	if listening.IP.IsUnspecified() {
		host = fmt.Sprint("127.0.0.1:", listening.Port)
	}
	return "http://" + host + signInLinkPath + "?code=" + link.code
}

// useSignInLink reports whether a code is that of the link. It does so only once.
func (s *Site) useSignInLink(code string) bool {
	link := s.signInLink.Load()
	if link == nil || !time.Now().Before(link.expires) {
		return false
	}
	if subtle.ConstantTimeCompare([]byte(code), []byte(link.code)) != 1 {
		return false
	}
	return s.signInLink.CompareAndSwap(link, nil)
}

func (s *Site) signInWithLink(r *request) error {
	// The route takes HEAD too. A program that only checks the link must not use it up.
	if r.Method == http.MethodGet && s.useSignInLink(r.FormValue("code")) {
		return s.startSession(r, s.Auth.RootSecret(), homePath)
	}
	if _, err := s.sessionCaller(r); err == nil {
		return r.redirect(homePath)
	}
	return askToSignIn(r, http.StatusUnauthorized, "That link has been used, or has expired. Sign in with a token.")
}

func (s *Site) signInWithToken(r *request) error {
	r.Body = http.MaxBytesReader(r.response, r.Body, maxSignInBytes)
	token := strings.TrimSpace(r.PostFormValue("token"))
	caller, err := s.Auth.Authenticate(r.Context(), token)
	if errors.Is(err, auth.ErrUnknownToken) {
		return askToSignIn(r, http.StatusUnauthorized, "That token is wrong, or has been revoked.")
	}
	if err != nil {
		return err
	}
	s.Log.Info("someone has signed in", "caller", caller.Name)
	return s.startSession(r, token, safeNextPage(r.PostFormValue("next")))
}

func (s *Site) signOut(r *request) error {
	if err := s.endSession(r); err != nil {
		return err
	}
	r.setSessionCookies("", -1)
	return r.redirect("/")
}

func (s *Site) showSignIn(r *request) error {
	if _, err := s.sessionCaller(r); err == nil {
		return r.redirect(homePath)
	}
	return askToSignIn(r, http.StatusOK, "")
}

// refuseStranger answers a request that needs a session, and has none.
func refuseStranger(r *request) error {
	if r.Method == http.MethodPost {
		return askToSignIn(r, http.StatusUnauthorized, "You are signed out, so nothing was done. Sign in, and send it again.")
	}
	return askToSignIn(r, http.StatusUnauthorized, "")
}

func (s *Site) showFrontPage(r *request) error {
	if _, err := r.Cookie(r.hintCookieName()); err == nil {
		return r.redirect(homePath)
	}
	return askToSignIn(r, http.StatusOK, "")
}

type signInPage struct {
	layout
	Problem string
	// Next is the page to go to afterwards.
	Next string
}

func askToSignIn(r *request, status int, problem string) error {
	next := r.PostFormValue("next")
	if r.Method == http.MethodGet {
		next = r.URL.RequestURI()
	}
	return r.render(status, "sign-in.html", signInPage{layout: r.layout("Sign in"), Problem: problem, Next: safeNextPage(next)})
}

// safeNextPage returns next if it is one of the site's own pages, and otherwise the home page. So signing in
// cannot lead to another site or to a webhook.
func safeNextPage(next string) string {
	staysOnSite := strings.HasPrefix(next, homePath) && strings.HasPrefix(path.Clean(next), homePath)
	// A browser reads a backslash as a slash, which path.Clean does not.
	if !staysOnSite || strings.Contains(next, `\`) || strings.HasPrefix(next, signInLinkPath) {
		return homePath
	}
	return next
}
