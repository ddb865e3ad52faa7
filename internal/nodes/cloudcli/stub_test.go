package cloudcli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// The tests here are of what the node sends, and of what it refuses to. Those against
// the real server are in the folder live.

const (
	stubPassword = `the "pass" word&1`
	stubKey      = "the-api-key"
	stubToken    = "the-login-token"
)

// stub is a server that lets the node log in, and notes all else.
type stub struct {
	t      *testing.T
	url    string
	answer http.HandlerFunc
	files  value.Binary // of the input item
	blobs  blob.Store

	mu       sync.Mutex
	contacts int      // requests of any kind
	requests []string // after logging in: method, URL and body
}

func newStub(t *testing.T) *stub {
	s := &stub{t: t, answer: answers(http.StatusOK, `{}`), blobs: blob.Store(t.TempDir())}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func answers(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func (s *stub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.contacts++; r.URL.Path == "/health" || strings.HasPrefix(r.URL.Path, "/api/auth/") {
		answers(http.StatusOK, `{"status": "ok", "version": "1.37.3", "token": "`+stubToken+`"}`)(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	s.requests = append(s.requests, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+string(body)))
	s.answer(w, r)
}

// run runs one node, given the inside of its parameters and of its settings as JSON.
// It returns the items, or else the error; and then all that was reported on the way.
// The engine is told of no secret, so whatever is hidden is the node's doing.
func (s *stub) run(operation, parameters string, settings ...string) (result, reported string) {
	s.t.Helper()
	resource, name, _ := strings.Cut(operation, " ")
	members := strings.TrimSuffix(fmt.Sprintf(`"resource": %q, "operation": %q, %s`, resource, name, parameters), ", ")
	document, err := value.Parse(`{"nodes": [{` + strings.Join(append(settings, `"name": "N", "type": "cloudCli", "parameters": {`+members+"}"), ", ") + "}]}")
	if err != nil {
		s.t.Fatal(err)
	}
	s.mu.Lock()
	s.contacts, s.requests = 0, nil
	s.mu.Unlock()
	plan, problems := engine.Load(document, node.Types{Node()})
	if reported = fmt.Sprint(problems); problems.Fatal() {
		return reported, ""
	}
	end := plan.Run(s.t.Context(), engine.Options{
		Input: []value.Item{{JSON: value.NewObject("yes", "execute"), Binary: s.files}}, Blobs: s.blobs, Journal: &engine.Memory{}, Redactor: &secret.Redactor{},
		Credentials: credential.Set{{Name: "c", Type: credential.CloudCLI, Fields: value.NewObject("baseUrl", s.url, "username", "me", "password", stubPassword, "apiKey", stubKey)}},
		Expressions: js.Limits{Time: time.Minute, Memory: 64 << 20},
		Observe:     func(e node.Event) { reported += "\n" + e.Text },
	})
	s.mu.Lock() // for the race detector, which cannot see through a socket
	defer s.mu.Unlock()
	if end.Status != engine.Success {
		return end.Error, reported
	}
	return value.JSON(value.Wrapped(end.Last.Outputs[0])), reported
}

// refuses checks that a node fails without any request.
func (s *stub) refuses(want, operation, parameters string) {
	s.t.Helper()
	if got, _ := s.run(operation, parameters); !strings.Contains(got, want) || s.contacts > 0 {
		s.t.Errorf("%s with %s made %d requests, and gave %s\nwant none, and %s", operation, parameters, s.contacts, got, want)
	}
}
