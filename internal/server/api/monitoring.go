package api

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/httperror"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
)

// pingTimeout is how long the check of readiness waits for the database.
const pingTimeout = 3 * time.Second

func serveHealth(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func (s *Server) serveReadiness(w http.ResponseWriter, r *http.Request) {
	if s.draining.Load() {
		http.Error(w, "draining", http.StatusServiceUnavailable)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), pingTimeout)
	defer cancel()
	if err := s.CheckStorage(ctx); err != nil {
		addToLog(ctx, "error", err)
		http.Error(w, cmp.Or(httperror.StorageTrouble(err), httperror.NoDatabase), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	if err := s.writeMetrics(r.Context(), w); err != nil {
		writeError(r.Context(), w, err)
	}
}

// writeMetrics answers in Prometheus's text format. If it fails, it has written nothing.
func (s *Server) writeMetrics(ctx context.Context, w http.ResponseWriter) error {
	if err := authorize(ctx, auth.Monitor); err != nil {
		return err
	}
	executionsByStatus, err := s.Executions.Counts(ctx)
	if err != nil {
		return err
	}
	workers, err := s.Executions.Workers(ctx)
	if err != nil {
		return err
	}
	workflowsByState := map[registry.State]int{}
	for _, entry := range s.Registry.List() {
		workflowsByState[entry.State()]++
	}

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	for _, status := range execution.Statuses() {
		writeGauge(w, fmt.Sprintf("nightherd_executions{status=%q}", status), executionsByStatus[status])
	}
	for _, state := range registry.States() {
		writeGauge(w, fmt.Sprintf("nightherd_workflows{state=%q}", state), workflowsByState[state])
	}
	writeGauge(w, "nightherd_workers", len(workers))
	s.metrics.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
	return nil
}

func writeGauge(w io.Writer, name string, n int) { metrics.WriteGaugeUint64(w, name, uint64(n)) }

// recordRequest counts and logs a request that has been answered. It gives the route and not the path,
// since a webhook's path may be its only secret.
func (s *Server) recordRequest(x *exchange, r *http.Request, took time.Duration) {
	route := cmp.Or(r.Pattern, "none")
	counter := fmt.Sprintf(`nightherd_http_requests_total{route=%q,code="%d"}`, route, x.status)
	s.metrics.GetOrCreateCounter(counter).Inc()
	histogram := fmt.Sprintf("nightherd_http_request_duration_seconds{route=%q}", route)
	s.metrics.GetOrCreatePrometheusHistogram(histogram).Update(took.Seconds())

	milliseconds := float64(took.Microseconds()) / 1000
	fields := []any{"method", r.Method, "route", route, "status", x.status, "ms", milliseconds, "from", r.RemoteAddr}
	s.Log.Log(r.Context(), logLevel(r.Method, route, x.status), "request", append(fields, x.logFields...)...)
}

// logLevel keeps successful reads out of the usual log, since probes and open pages send them all the time.
func logLevel(method, route string, status int) slog.Level {
	switch {
	case status >= http.StatusInternalServerError:
		return slog.LevelWarn
	case method == http.MethodGet && route != webhookRoute && status == http.StatusOK:
		return slog.LevelDebug
	}
	return slog.LevelInfo
}
