// Package web is the page that a server shows to people. The server draws every view from
// templates; one script adds the live parts, and only ever puts text into the page.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/security/vault"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/httperror"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
)

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Config is what a site is made of.
type Config struct {
	Vault      *vault.Vault
	Executions *service.Service
	Registry   *registry.Registry
	Auth       *auth.Authenticator
	Budget     *budget.Keeper
	// Key returns the key that seals cookies.
	CookieKey func() (*secret.Key, error)
	Redactor  *secret.Redactor
	// ReportsSandbox reports whether the node type with a short name starts processes.
	ReportsSandbox func(typ string) bool
	Doctor         func(context.Context) []Finding
	// Hosts lists the names at which it answers, besides localhost and IP addresses.
	Hosts []string
	Log   *slog.Logger
}

// Site implements [http.Handler], for / and all below /ui/.
type Site struct {
	Config
	mux        *http.ServeMux
	origins    http.CrossOriginProtection
	invitation atomic.Pointer[invitation]

	examining sync.Mutex
	checkup   atomic.Pointer[checkup]
}

// New returns a site.
func New(c Config) *Site {
	s := &Site{Config: c, mux: http.NewServeMux()}
	s.mux.HandleFunc("GET /ui/static/{name}", sendStatic)
	s.open("GET /{$}", (*visit).frontPage)
	s.open("GET /ui/enter", (*visit).enter)
	s.open("POST /ui/sign-in", (*visit).signIn)
	s.open("POST /ui/sign-out", (*visit).signOut)

	s.guard("/ui/", auth.Read, func(*visit) error { return refusal{http.StatusNotFound, "there is no such page"} })
	s.guard("GET /ui/{$}", auth.Read, (*visit).home)
	s.guard("GET /ui/executions", auth.Read, (*visit).executions)
	s.guard("GET /ui/executions/{id}", auth.Read, (*visit).execution)
	s.guard("GET /ui/executions/{id}/steps/{key}", auth.Read, (*visit).step)
	s.guard("GET /ui/executions/{id}/review", auth.Read, (*visit).review)
	s.guard("GET /ui/executions/{id}/events", auth.Read, (*visit).events)
	s.guard("GET /ui/executions/{id}/file", auth.Read, (*visit).file)
	s.guard("POST /ui/executions/{id}/decide", auth.Operate, (*visit).decide)
	s.guard("POST /ui/executions/{id}/{verb}", auth.Operate, (*visit).control)
	s.guard("GET /ui/workflows", auth.Read, (*visit).workflows)
	s.guard("GET /ui/workflows/{id}", auth.Read, (*visit).workflow)
	s.guard("POST /ui/workflows/{id}/run", auth.Operate, (*visit).run)
	s.guard("POST /ui/workflows/{id}/switch", auth.Write, (*visit).switchWorkflow)
	s.guard("GET /ui/import", auth.Write, (*visit).importForm)
	s.guard("POST /ui/import", auth.Write, (*visit).importWorkflow)
	s.guard("GET /ui/credentials", auth.Administer, (*visit).credentials)
	s.guard("POST /ui/credentials", auth.Administer, (*visit).putCredential)
	s.guard("POST /ui/credentials/delete", auth.Administer, (*visit).deleteCredential)
	s.guard("GET /ui/workers", auth.Monitor, (*visit).workers)
	s.guard("GET /ui/doctor", auth.Administer, (*visit).doctor)
	s.guard("POST /ui/doctor", auth.Administer, (*visit).examine)
	return s
}

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	if !s.answersAt(r.Host) {
		http.Error(w, "The web page does not answer at this host name. If the name is yours, give it to nightherd serve with --web-host.", http.StatusMisdirectedRequest)
	} else if err := s.origins.Check(r); err != nil {
		http.Error(w, "The request came from another site, so it was refused.", http.StatusForbidden)
	} else {
		s.mux.ServeHTTP(w, r)
	}
}

// answersAt keeps out a page elsewhere whose name has been made to lead here.
func (s *Site) answersAt(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	_, notAddress := netip.ParseAddr(strings.Trim(host, "[]"))
	return notAddress == nil || host == "localhost" || host != "" && slices.ContainsFunc(s.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
}

// visit is one request.
type visit struct {
	*Site
	ctx    context.Context
	w      http.ResponseWriter
	r      *http.Request
	caller auth.Caller
}

// open adds a route that needs no sign-in.
func (s *Site) open(pattern string, handle func(*visit) error) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Site: s, ctx: r.Context(), w: w, r: r}
		if err := handle(v); err != nil {
			status, text := v.explain(err)
			_ = v.render(status, "problem", http.StatusText(status), data{"Problem": text}) // there is no further page to say so on
		}
	})
}

// guard adds a route for those whose role allows an action.
func (s *Site) guard(pattern string, needs auth.Action, handle func(*visit) error) {
	s.open(pattern, func(v *visit) (err error) {
		switch v.caller, err = v.identify(); {
		case errors.Is(err, auth.ErrUnknownToken):
			return v.askToSignIn(http.StatusUnauthorized, "")
		case err != nil:
			return err
		case !v.caller.May(needs):
			return refusal{http.StatusForbidden, fmt.Sprintf("the role %s may not do this", v.caller.Role)}
		case v.r.Method == http.MethodPost:
			v.Log.Info("a form has been sent", "caller", v.caller.Name, "path", v.r.URL.Path)
			if err := v.readForm(); err != nil {
				return err
			}
		}
		return handle(v)
	})
}

// readForm fails for a form that is cut short, where FormValue would give empty fields.
func (v *visit) readForm() error {
	const inMemory = 256 << 20 // the server's limit on bodies is no higher
	err := v.r.ParseForm()
	if err == nil {
		err = v.r.ParseMultipartForm(inMemory)
	}
	if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return refusal{http.StatusBadRequest, "the form cannot be read: " + err.Error()}
	}
	return nil
}

// text returns a field of a form, with the line ends that were typed.
func (v *visit) text(name string) string {
	return strings.ReplaceAll(v.r.PostFormValue(name), "\r\n", "\n")
}

// refusal is an error that is the visitor's to mend.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func invalid(err error) error { return refusal{http.StatusUnprocessableEntity, err.Error()} }

// explain turns an error into what the visitor is told.
func (v *visit) explain(err error) (status int, text string) {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.status, v.Redactor.Text(err.Error())
	}
	if status, text = httperror.Explain(err); status >= http.StatusInternalServerError && v.ctx.Err() == nil {
		v.Log.Warn("a page could not be shown", "route", v.r.Pattern, "error", err)
	}
	return status, v.Redactor.Text(text)
}

func (v *visit) goTo(path string) error {
	http.Redirect(v.w, v.r, path, http.StatusSeeOther)
	return nil
}
