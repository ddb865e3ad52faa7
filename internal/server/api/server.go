// Package api is a server's HTTP side: webhooks, the REST API with its live events, health and
// metrics. It also has the client of that API.
package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"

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
	PingDatabase func(context.Context) error
	Executions   *service.Service
	Registry     *registry.Registry
	Auth         *auth.Authenticator
	Budget       *budget.Keeper
	Vault        *vault.Vault
	// Redactor is applied to workflows that are shown.
	Redactor *secret.Redactor
	Limits   Limits
	Log      *slog.Logger
	Version  string
	// RunStep answers a request of n8n's package, or else fails before it has written anything.
	RunStep func(ctx context.Context, request io.Reader, answer io.Writer) error
	// Pages answers / and all below /ui/, and knows its visitors by itself.
	Pages http.Handler
}

const frontPage, pages = "/{$}", "/ui/"

// Server implements [http.Handler].
type Server struct {
	Config
	mux      *http.ServeMux
	metrics  *metrics.Set
	draining atomic.Bool
	// room is how many more bytes of bodies may be held.
	room atomic.Int64
	// open ends when callers are to wait no longer.
	open        context.Context
	stopWaiting context.CancelFunc
}

// New returns a server that is ready.
func New(c Config) *Server {
	s := &Server{Config: c, mux: http.NewServeMux(), metrics: metrics.NewSet()}
	s.open, s.stopWaiting = context.WithCancel(context.Background())
	s.room.Store(fullBodies * c.Limits.BodyBytes)
	s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	s.mux.HandleFunc("GET /readyz", s.ready)
	s.mux.HandleFunc("GET /metrics", s.writeMetrics)
	s.mux.HandleFunc(webhooks, s.receive)
	s.mux.Handle(frontPage, s.Pages)
	s.mux.Handle(pages, s.Pages)
	s.addOperations()
	return s
}

// Drain has the server say that it is not ready. It goes on answering.
func (s *Server) Drain() { s.draining.Store(true) }

func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if s.draining.Load() {
		http.Error(w, "draining", http.StatusServiceUnavailable)
	} else if err := s.PingDatabase(ctx); err != nil {
		note(ctx, "error", err)
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
	} else {
		fmt.Fprintln(w, "ok")
	}
}

// exchange is one request and its response.
type exchange struct {
	http.ResponseWriter
	body   heldBody
	status int
	caller auth.Caller
	bearer string
	notes  []any // for its line in the log
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func note(ctx context.Context, pairs ...any) {
	x := exchangeOf(ctx)
	x.notes = append(x.notes, pairs...)
}

func (x *exchange) WriteHeader(status int) {
	x.status = status
	x.ResponseWriter.WriteHeader(status)
}

// Unwrap is for [http.ResponseController].
func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began, x := time.Now(), &exchange{ResponseWriter: w, status: http.StatusOK}
	r = r.WithContext(context.WithValue(r.Context(), exchangeKey{}, x))
	// Whatever a workflow or a file holds, a browser must not run it as one of this site's pages.
	w.Header().Set("Content-Security-Policy", "sandbox")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	bounded := r.URL.Path != prefix+stepsPath
	if bounded {
		x.body = heldBody{ReadCloser: http.MaxBytesReader(w, r.Body, s.Limits.BodyBytes), room: &s.room}
		r.Body = &x.body
		defer x.body.release()
	}
	if bounded && r.ContentLength > s.Limits.BodyBytes {
		w.Header().Set("Connection", "close")
		fail(r.Context(), x, &http.MaxBytesError{Limit: s.Limits.BodyBytes})
	} else if err := s.identify(r, x); err != nil {
		fail(r.Context(), x, err)
	} else {
		s.mux.ServeHTTP(x, r)
	}
	s.record(r, x, time.Since(began))
}

// identify demands a token for everything that is not known to need none.
func (s *Server) identify(r *http.Request, x *exchange) (err error) {
	if _, pattern := s.mux.Handler(r); pattern == webhooks || pattern == frontPage || pattern == pages || pattern == "GET /healthz" || pattern == "GET /readyz" {
		return nil
	}
	if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		x.bearer = strings.TrimSpace(bearer)
	}
	x.Header().Set("Cache-Control", "no-store")
	if x.caller, err = s.Auth.Authenticate(r.Context(), x.bearer); errors.Is(err, auth.ErrUnknownToken) {
		x.Header().Set("WWW-Authenticate", "Bearer")
	} else if err == nil {
		note(r.Context(), "caller", x.caller.Name, "path", r.URL.Path)
	}
	return err
}

// record logs and counts a request. A webhook's path is left out, since it may be its only secret.
func (s *Server) record(r *http.Request, x *exchange, took time.Duration) {
	route := r.Pattern
	if route == "" {
		route = "none"
	}
	s.metrics.GetOrCreateCounter(fmt.Sprintf("nightherd_http_requests_total{route=%q,code=\"%d\"}", route, x.status)).Inc()
	s.metrics.GetOrCreatePrometheusHistogram(fmt.Sprintf("nightherd_http_request_duration_seconds{route=%q}", route)).Update(took.Seconds())
	level := slog.LevelInfo
	if x.status >= http.StatusInternalServerError {
		level = slog.LevelWarn
	} else if r.Method == http.MethodGet && route != webhooks && x.status == http.StatusOK {
		level = slog.LevelDebug
	}
	s.Log.Log(r.Context(), level, "request", append([]any{"method", r.Method, "route", route, "status", x.status, "ms", float64(took.Microseconds()) / 1000, "from", r.RemoteAddr}, x.notes...)...)
}

// patience returns a context that also ends when the server is about to close.
func (s *Server) patience(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.open, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (s *Server) writeMetrics(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	if err := permit(ctx, auth.Monitor); err != nil {
		fail(ctx, w, err)
		return
	}
	counts, err := s.Executions.Counts(ctx)
	workers, workersErr := s.Executions.Workers(ctx)
	if err := errors.Join(err, workersErr); err != nil {
		fail(ctx, w, err)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	for _, status := range execution.Statuses() {
		gauge(w, fmt.Sprintf("nightherd_executions{status=%q}", status), counts[status])
	}
	states := map[string]int{}
	for _, e := range s.Registry.List() {
		states[e.State()]++
	}
	for _, state := range []string{"active", "inactive", "stale", "broken"} {
		gauge(w, fmt.Sprintf("nightherd_workflows{state=%q}", state), states[state])
	}
	gauge(w, "nightherd_workers", len(workers))
	s.metrics.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
}

func gauge(w io.Writer, name string, n int) { metrics.WriteGaugeUint64(w, name, uint64(n)) }
