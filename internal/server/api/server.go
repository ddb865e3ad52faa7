// Package api is a server's HTTP side. It has the webhooks below /webhook/, the REST API below /api/v1/,
// the health checks and the metrics, and it passes requests for the web page on. It also has [Client],
// with which the command line calls the API.
//
// A webhook becomes an execution in webhooks.go: the registry finds the request's trigger node, the node
// checks the request and makes an item of it, and [registry.Registry.StartFromWebhook] (in registry/start.go)
// hands that item to the execution service.
//
// Each part of the REST API has a file, such as workflows.go or executions.go. It begins with a table of
// its operations and the roles that they need. operations.go turns those tables into routes and into the
// OpenAPI document.
package api

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"golang.org/x/sync/semaphore"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/security/vault"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
)

// Config is what a server is made of.
type Config struct {
	Executions *service.Service
	Registry   *registry.Registry
	Auth       *auth.Authenticator
	Budget     *budget.Keeper
	Vault      *vault.Vault
	// Redactor masks the secrets in workflows that are shown.
	Redactor *secret.Redactor
	Limits   Limits
	Log      *slog.Logger
	// Version is the program's, for the OpenAPI document.
	Version string
	// CheckStorage fails if the database or the disk cannot take a delivery. The server is then not ready.
	CheckStorage func(context.Context) error
	// RunStep answers a request of n8n's package. If it fails, it has written nothing.
	RunStep func(ctx context.Context, request io.Reader, answer io.Writer) error
	// Pages answers / and all below /ui/. It checks who its visitors are by itself.
	Pages http.Handler
}

// The routes that need no token. Every other request does, even one for a path that does not exist.
const (
	healthRoute    = "GET /healthz"
	readinessRoute = "GET /readyz"
	webhookRoute   = registry.WebhookPrefix
	resumeRoute    = execution.ResumePrefix
	frontPageRoute = "/{$}"
	pagesRoute     = "/ui/"
)

func isPublic(route string) bool {
	switch route {
	case healthRoute, readinessRoute, webhookRoute, resumeRoute, frontPageRoute, pagesRoute:
		return true
	}
	return false
}

// Server implements [http.Handler].
type Server struct {
	Config
	mux      *http.ServeMux
	metrics  *metrics.Set
	draining atomic.Bool
	// bodyQuota is how many more bytes of request bodies may be held in memory.
	bodyQuota atomic.Int64
	// decoding gives large bodies their turns.
	decoding *semaphore.Weighted

	// running ends when the server begins to shut down.
	running       context.Context
	beginShutdown context.CancelFunc
}

// New returns a server that is ready for requests.
func New(c Config) *Server {
	s := &Server{Config: c, mux: http.NewServeMux(), metrics: metrics.NewSet()}
	s.running, s.beginShutdown = context.WithCancel(context.Background())
	s.bodyQuota.Store(maxFullBodies * c.Limits.BodyBytes)
	s.decoding = semaphore.NewWeighted(decodingBytes)
	s.mux.HandleFunc(healthRoute, serveHealth)
	s.mux.HandleFunc(readinessRoute, s.serveReadiness)
	s.mux.HandleFunc("GET /metrics", s.serveMetrics)
	s.mux.HandleFunc(webhookRoute, s.serveWebhook)
	s.mux.HandleFunc(resumeRoute, s.serveResume)
	s.mux.Handle(frontPageRoute, s.Pages)
	s.mux.Handle(pagesRoute, s.Pages)
	s.addOperations()
	return s
}

// Drain has the server say that it is not ready, so that a load balancer moves on. It still answers requests.
func (s *Server) Drain() { s.draining.Store(true) }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	x := &exchange{ResponseWriter: w, status: http.StatusOK}
	r = r.WithContext(withExchange(r.Context(), x))
	// Whatever a workflow or a file holds, a browser must not run it as one of this site's pages.
	w.Header().Set("Content-Security-Policy", "sandbox")
	w.Header().Set("X-Content-Type-Options", "nosniff")

	defer x.body.release()
	if err := s.admit(x, r); err != nil {
		writeError(r.Context(), x, err)
	} else {
		s.mux.ServeHTTP(x, r)
	}
	s.recordRequest(x, r, time.Since(began))
}

// admit does the checks that every request must pass before it is routed.
func (s *Server) admit(x *exchange, r *http.Request) error {
	if err := s.limitBody(x, r); err != nil {
		return err
	}
	if _, route := s.mux.Handler(r); isPublic(route) {
		return nil
	}
	return s.authenticate(x, r)
}

// authenticate finds out who holds the request's token.
func (s *Server) authenticate(x *exchange, r *http.Request) error {
	x.Header().Set("Cache-Control", "no-store")
	x.token = bearerToken(r)
	caller, err := s.Auth.Authenticate(r.Context(), x.token)
	if errors.Is(err, auth.ErrUnknownToken) {
		x.Header().Set("WWW-Authenticate", "Bearer")
	}
	if err != nil {
		return err
	}
	x.caller = caller
	addToLog(r.Context(), "caller", caller.Name, "path", r.URL.Path)
	return nil
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// untilShutdown returns a context that also ends when the server begins to shut down. It is for requests
// that could otherwise wait for a long time, so it also ends the turn of the request's body.
func (s *Server) untilShutdown(ctx context.Context) (context.Context, context.CancelFunc) {
	exchangeOf(ctx).body.endTurn()
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.running, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
