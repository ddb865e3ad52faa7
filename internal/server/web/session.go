package web

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

const (
	linkTime     = time.Hour
	sessionTime  = 7 * 24 * time.Hour
	sessionLabel = "session"
)

// invitation is what a sign-in link holds.
type invitation struct {
	code    string
	expires time.Time
}

// Link returns a URL that signs one browser in with the server's own token. Any earlier one stops
// working.
func (s *Site) NewSignInLink(listening *net.TCPAddr) string {
	i, host := &invitation{rand.Text(), time.Now().Add(linkTime)}, listening.String()
	if s.invitation.Store(i); listening.IP.IsUnspecified() {
		host = fmt.Sprint("127.0.0.1:", listening.Port)
	}
	return "http://" + host + "/ui/enter?code=" + i.code
}

func (v *visit) enter() error {
	i := v.invitation.Load()
	if i != nil && v.r.Method == http.MethodGet && time.Now().Before(i.expires) &&
		subtle.ConstantTimeCompare([]byte(v.r.FormValue("code")), []byte(i.code)) == 1 && v.invitation.CompareAndSwap(i, nil) {
		return v.begin(v.Auth.RootSecret(), "/ui/")
	} else if _, err := v.identify(); err == nil {
		return v.goTo("/ui/")
	}
	return v.askToSignIn(http.StatusUnauthorized, "That link has been used, or has expired. Sign in with a token.")
}

// cookieName differs by port, since browsers keep one set of cookies for all of a host's.
func (v *visit) cookieName() string {
	_, port, _ := net.SplitHostPort(v.r.Host)
	return "nightherd" + port
}

// setCookies keeps the session to /ui/, so that a webhook, whose workflow may be anybody's, is
// never sent it. The front page has only a hint that there is one.
func (v *visit) setCookies(session string, age int) {
	c := http.Cookie{
		Name: v.cookieName(), Value: session, Path: "/ui/", MaxAge: age, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.r.TLS != nil || v.r.Header.Get("X-Forwarded-Proto") == "https" || strings.HasPrefix(v.r.Header.Get("Origin"), "https:"),
	}
	http.SetCookie(v.w, &c)
	c.Name, c.Value, c.Path = c.Name+"-seen", "1", "/"
	http.SetCookie(v.w, &c)
}

// begin starts a session. Its cookie is the token, sealed, so it outlasts a restart and ends when
// the token is revoked.
func (v *visit) begin(bearer, next string) error {
	key, err := v.CookieKey()
	if err != nil {
		return err
	}
	sealed := key.Seal(fmt.Append(nil, time.Now().Add(sessionTime).Unix(), " ", bearer), sessionLabel)
	v.setCookies(base64.RawURLEncoding.EncodeToString(sealed), int(sessionTime.Seconds()))
	return v.goTo(next)
}

func (v *visit) identify() (auth.Caller, error) {
	cookie, err := v.r.Cookie(v.cookieName())
	if err != nil {
		return auth.Caller{}, auth.ErrUnknownToken
	}
	key, err := v.CookieKey()
	if err != nil {
		return auth.Caller{}, err
	}
	sealed, _ := base64.RawURLEncoding.DecodeString(cookie.Value) // opening finds any damage
	plain, err := key.Open(sealed, sessionLabel)
	until, bearer, _ := strings.Cut(string(plain), " ")
	if seconds, _ := strconv.ParseInt(until, 10, 64); err != nil || time.Now().Unix() > seconds {
		return auth.Caller{}, auth.ErrUnknownToken
	}
	return v.Auth.Identify(v.ctx, bearer)
}

func (v *visit) frontPage() error {
	if _, err := v.r.Cookie(v.cookieName() + "-seen"); err == nil {
		return v.goTo("/ui/")
	}
	return v.askToSignIn(http.StatusOK, "")
}

func (v *visit) askToSignIn(status int, problem string) error {
	next := v.r.PostFormValue("next")
	if v.r.Method == http.MethodGet {
		next = v.r.URL.RequestURI()
	}
	v.caller = auth.Caller{}
	return v.render(status, "sign-in", "Sign in", data{"Problem": problem, "Next": ownPage(next)})
}

// ownPage returns next if that is one of the site's pages, and else the home page.
func ownPage(next string) string {
	if !strings.HasPrefix(path.Clean(next), "/ui/") || !strings.HasPrefix(next, "/ui/") || strings.HasPrefix(next, "/ui/enter") || strings.Contains(next, "\\") {
		return "/ui/"
	}
	return next
}

func (v *visit) signIn() error {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, 16<<10)
	bearer := strings.TrimSpace(v.r.PostFormValue("token"))
	caller, err := v.Auth.Authenticate(v.ctx, bearer)
	if errors.Is(err, auth.ErrUnknownToken) {
		return v.askToSignIn(http.StatusUnauthorized, "That token is wrong, or has been revoked.")
	} else if err != nil {
		return err
	}
	v.Log.Info("someone has signed in", "caller", caller.Name)
	return v.begin(bearer, ownPage(v.r.PostFormValue("next")))
}

func (v *visit) signOut() error {
	v.setCookies("", -1)
	return v.goTo("/")
}
