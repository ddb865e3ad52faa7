package api_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/servertest"
)

const maxBodyBytes = 4096

// testServer is the API on a port of the loopback, with real parts behind it.
type testServer struct {
	*servertest.Backend
	t      *testing.T
	server *api.Server
	url    string
}

// startServer lets each of the functions change the configuration first.
func startServer(t *testing.T, changes ...func(*api.Config)) *testServer {
	t.Helper()
	b := servertest.New(t)
	config := api.Config{
		Executions:   b.Executions,
		Registry:     b.Registry,
		Auth:         b.Auth,
		Budget:       b.Budget,
		Vault:        b.Vault,
		Redactor:     b.Redactor,
		Limits:       api.Limits{BodyBytes: maxBodyBytes, Connections: 100, Wait: time.Minute},
		Log:          b.Log,
		CheckStorage: b.Store.Ping,
		Pages:        http.NotFoundHandler(),
	}
	for _, change := range changes {
		change(&config)
	}
	server := api.New(config)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.Must(err)
	ended := make(chan error)
	go func() { ended <- server.Serve(t.Context(), listener) }()
	t.Cleanup(func() { b.Must(<-ended) })
	return &testServer{Backend: b, t: t, server: server, url: "http://" + listener.Addr().String()}
}

// send makes a request without a token.
func (s *testServer) send(method, path, body string, headers ...string) *servertest.Response {
	s.t.Helper()
	return servertest.Send(s.t, method, s.url+path, body, headers...)
}

// call makes a request to the REST API. The route is a method and a path, such as "GET /workflows".
func (s *testServer) call(token, route, body string, headers ...string) *servertest.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	headers = append(headers, "Authorization", "Bearer "+token, "Content-Type", "application/json")
	return s.send(method, "/api/v1"+path, body, headers...)
}

func (s *testServer) asRoot(route, body string, headers ...string) *servertest.Response {
	s.t.Helper()
	return s.call(servertest.RootToken, route, body, headers...)
}

func TestOnlyProbesWebhooksAndPagesNeedNoToken(t *testing.T) {
	s := startServer(t)
	s.send("GET", "/healthz", "").Want(200, "ok")
	s.send("GET", "/readyz", "").Want(200, "ok")
	s.send("GET", "/webhook/none", "").Want(404, "no active workflow")
	for _, path := range []string{"/metrics", "/api/v1/workflows", "/api/v1/openapi.json", "/no/such/path"} {
		s.send("GET", path, "").Want(401).WantHeader("WWW-Authenticate", "Bearer")
		s.send("GET", path, "", "Authorization", "Basic "+servertest.RootToken).Want(401)
	}
	s.send("GET", "/api/v1/workflows", "", "Authorization", "bearer  "+servertest.RootToken).Want(200, "[]")
}

func TestEachRoleMayDoOnlyItsPart(t *testing.T) {
	s := startServer(t)
	allowedRoles := map[string]string{
		"GET /workflows":            "admin operator viewer author",
		"DELETE /workflows/x":       "admin author",
		"POST /executions/x/cancel": "admin operator author",
		"POST /approvals/x/approve": "admin operator author",
		"GET /workers":              "admin operator viewer",
		"GET /credentials":          "admin",
		"DELETE /tokens/x":          "admin",
	}
	for _, role := range auth.Roles() {
		token := s.Token("the-"+role, auth.Role(role))
		for route, roles := range allowedRoles {
			status := s.call(token, route, "").Status
			if allowed := status == 200 || status == 404; allowed != strings.Contains(roles, role) {
				t.Errorf("%s as %s gave the status %d", route, role, status)
			}
		}
	}
}

func TestAServerIsNotReadyWhileItDrainsOrLacksItsDatabase(t *testing.T) {
	draining := startServer(t)
	draining.server.Drain()
	draining.send("GET", "/readyz", "").Want(503, "draining")
	draining.send("GET", "/healthz", "").Want(200)

	cutOff := startServer(t, func(c *api.Config) {
		c.CheckStorage = func(context.Context) error { return errors.New("the cause") }
	})
	cutOff.send("GET", "/readyz", "").Want(503, "does not answer").Without("the cause")
}

func TestMetricsCountByRouteAndHideAWebhooksPath(t *testing.T) {
	s := startServer(t)
	s.Put("orders", servertest.Webhook("hard-to-guess"))
	s.Await(executionOf(s.send("POST", "/webhook/hard-to-guess", "").Want(200)), execution.Success)
	metrics := s.send("GET", "/metrics", "", "Authorization", "Bearer "+servertest.RootToken)
	metrics.Without("hard-to-guess").Want(200,
		`nightherd_executions{status="success"} 1`,
		`nightherd_workflows{state="active"} 1`,
		`nightherd_http_requests_total{route="/webhook/",code="200"} 1`,
		"nightherd_workers 1",
	)
}

func TestABodyMayBeAsLargeAsTheLimitAndNoLarger(t *testing.T) {
	s := startServer(t)
	s.Put("orders", servertest.Webhook("orders"))
	largest := servertest.PassOn + strings.Repeat(" ", maxBodyBytes-len(servertest.PassOn))
	s.asRoot("PUT /workflows/large", largest).Want(200)
	s.asRoot("PUT /workflows/large", largest+" ").Want(413, "4096 bytes")
	s.send("POST", "/webhook/orders", largest).Want(200)
	s.send("POST", "/webhook/orders", largest+" ").Want(413)
}

func TestAStepForN8NMayBeLargerThanTheLimit(t *testing.T) {
	s := startServer(t, func(c *api.Config) {
		c.RunStep = func(_ context.Context, request io.Reader, answer io.Writer) error {
			size, err := io.Copy(io.Discard, request)
			if err != nil || size == 0 {
				return errors.New("the request is empty")
			}
			_, err = fmt.Fprintln(answer, size)
			return err
		}
	})
	s.asRoot("POST /steps", strings.Repeat("x", 1_000_000)).Want(200, "1000000").WantHeader("Content-Type", "application/x-ndjson")
	s.asRoot("POST /steps", "").Want(422, "the request is empty")
}

func TestAConnectionBeyondTheLimitIsAnsweredAtOnce(t *testing.T) {
	s := startServer(t, func(c *api.Config) { c.Limits.Connections = 1 })
	dial := func() net.Conn {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		s.Must(err)
		return conn
	}
	first := dial()
	defer first.Close()
	second := dial()
	defer second.Close()
	answer, err := io.ReadAll(second)
	if err != nil || !strings.HasPrefix(string(answer), "HTTP/1.1 503") {
		t.Errorf("got %q and %v, want the status 503", answer, err)
	}
}
