// Package web is the web page that a server shows to people.
//
// The server draws every view. A view has a handler, a struct with all that it shows, and a template in
// pages/; [New] lists the handlers with their routes. The scripts in static/ keep a view up to date and
// draw the transcript. Whatever a workflow or an agent has written only ever reaches the page as text.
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

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/security/vault"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
)

const homePath = "/ui/"

// contentSecurityPolicy allows no inline script or style, and nothing from another site.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Config is what a site is made of.
type Config struct {
	Executions *service.Service
	Registry   *registry.Registry
	Auth       *auth.Authenticator
	Budget     *budget.Keeper
	Vault      *vault.Vault
	Redactor   *secret.Redactor
	Log        *slog.Logger
	Dir        config.Dir
	// Agents knows which conversations a follow-up can go on with.
	Agents *agent.Runner
	// CookieKey returns the key that encrypts the cookies of sessions.
	CookieKey func() (*secret.Key, error)
	// ReportsSandbox says whether the items of a node type describe the sandbox that its step ran in.
	// It is given the type's short name, such as "executeCommand".
	ReportsSandbox func(nodeType string) bool
	// Doctor does the checks of `nightherd doctor`.
	Doctor func(context.Context) []Finding
	// Hosts lists the host names at which the site answers, besides localhost and IP addresses.
	Hosts []string
}

// Site implements [http.Handler], for / and all below /ui/.
type Site struct {
	Config
	mux         *http.ServeMux
	crossOrigin http.CrossOriginProtection
	// signInLink is nil once the link has been used.
	signInLink atomic.Pointer[signInLink]

	// doctorRunning is held while the doctor does its checks, and doctorReport is their last result.
	doctorRunning sync.Mutex
	doctorReport  atomic.Pointer[doctorReport]
}

// New returns a site.
func New(c Config) *Site {
	s := &Site{Config: c, mux: http.NewServeMux()}
	s.mux.HandleFunc("GET /ui/static/{name}", serveStatic)
	s.public("GET /{$}", s.showFrontPage)
	s.public("GET /ui/enter", s.signInWithLink)
	s.public("GET "+signInPath, s.showSignIn)
	s.public("POST "+signInPath, s.signInWithToken)
	s.public("POST /ui/sign-out", s.signOut)

	s.protected("GET /ui/{$}", auth.Read, s.showHome)
	s.protected("/ui/", auth.Read, showNotFound)
	s.protected("GET /ui/nights/{id}", auth.Monitor, s.showNight)
	s.protected("POST /ui/dismiss/failures", auth.Operate, s.dismissFailures)
	s.protected("POST /ui/dismiss/tick", auth.Operate, s.dismissMissedTick)

	s.protected("GET /ui/executions", auth.Read, s.showExecutions)
	s.protected("GET /ui/executions/{id}", auth.Read, s.showExecution)
	s.protected("GET /ui/executions/{id}/steps/{key}", auth.Read, s.showStep)
	s.protected("GET /ui/executions/{id}/review", auth.Read, s.showReview)
	s.protected("GET /ui/executions/{id}/events", auth.Read, s.sendEvents)
	s.protected("GET /ui/executions/{id}/file", auth.Read, s.sendFile)
	s.protected("GET /ui/executions/{id}/patch", auth.Read, s.sendPatch)
	s.protected("POST /ui/executions/{id}/decide", auth.Operate, s.decide)
	s.protected("POST /ui/executions/{id}/follow-up", auth.Operate, s.startFollowUp)
	s.protected("POST /ui/executions/{id}/pull-request", auth.Operate, s.openPullRequest)
	s.protected("POST /ui/executions/{id}/{action}", auth.Operate, s.controlExecution)

	s.protected("GET /ui/workflows", auth.Read, s.showWorkflows)
	s.protected("GET /ui/workflows/{id}", auth.Read, s.showWorkflow)
	s.protected("POST /ui/workflows/{id}/run", auth.Operate, s.runWorkflow)
	s.protected("POST /ui/workflows/{id}/switch", auth.Write, s.switchTriggers)
	s.protected("GET /ui/workflows/{id}/text", auth.Operate, s.showWorkflowText) // The text has the paths of its webhooks.
	s.protected("POST /ui/workflows/{id}/text", auth.Write, s.saveWorkflowText)
	s.protected("GET /ui/workflows/{id}/delete", auth.Write, s.askToDeleteWorkflow)
	s.protected("POST /ui/workflows/{id}/delete", auth.Write, s.deleteWorkflow)
	s.protected("GET /ui/import", auth.Write, s.showImportForm)
	s.protected("POST /ui/import", auth.Write, s.importWorkflow)

	s.protected("GET /ui/credentials", auth.Administer, s.showCredentials)
	s.protected("POST /ui/credentials", auth.Administer, s.putCredential)
	s.protected("POST /ui/credentials/delete", auth.Administer, s.deleteCredential)
	s.protected("GET /ui/workers", auth.Monitor, s.showWorkers)
	s.protected("GET /ui/doctor", auth.Administer, s.showDoctor)
	s.protected("POST /ui/doctor", auth.Administer, s.runDoctor)
	return s
}

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if !s.isOwnHost(r.Host) {
		const message = "The web page does not answer at this host name. If the name is yours, give it to nightherd serve with --web-host."
		http.Error(w, message, http.StatusMisdirectedRequest)
		return
	}
	if err := s.crossOrigin.Check(r); err != nil {
		http.Error(w, "The request came from another site, so it was refused.", http.StatusForbidden)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// isOwnHost is the defence against DNS rebinding, in which another site makes its own name lead to this server.
func (s *Site) isOwnHost(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil || host == "localhost" {
		return true
	}
	return host != "" && slices.ContainsFunc(s.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
}

// handler answers a request. If it returns an error, it has written nothing, and the error is shown as a page.
type handler func(*request) error

// public adds a route that needs no sign-in.
func (s *Site) public(pattern string, handle handler) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, httpRequest *http.Request) {
		r := &request{Request: httpRequest, response: w}
		if err := handle(r); err != nil {
			s.showError(r, err)
		}
	})
}

// protected adds a route for the visitors whose role allows an action.
func (s *Site) protected(pattern string, needs auth.Action, handle handler) {
	s.public(pattern, func(r *request) error {
		caller, err := s.sessionCaller(r)
		if errors.Is(err, auth.ErrUnknownToken) {
			return refuseStranger(r)
		}
		if err != nil {
			return err
		}
		r.caller = caller
		r.response = s.Registry.WriterFor(caller, r.response)
		if !caller.May(needs) {
			return requestError{http.StatusForbidden, fmt.Sprintf("the role %s may not do this", caller.Role)}
		}
		if r.Method == http.MethodPost {
			s.Log.Info("a form has been sent", "caller", caller.Name, "path", r.URL.Path)
			if err := r.readForm(); err != nil {
				return err
			}
		}
		return handle(r)
	})
}
