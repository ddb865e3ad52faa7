package cloudcli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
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

// The tests in this package check what the node sends, and what it refuses to send. The tests
// against the real server are in the folder live.

const (
	stubPassword = `the "pass" word&1`
	stubKey      = "the-api-key"
	stubToken    = "the-login-token"
)

// stub is a server that lets the node log in, and records every other request.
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
	s.contacts++
	if r.URL.Path == "/health" || strings.HasPrefix(r.URL.Path, "/api/auth/") {
		answers(http.StatusOK, `{"status": "ok", "version": "1.37.3", "token": "`+stubToken+`"}`)(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	s.requests = append(s.requests, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+string(body)))
	s.answer(w, r)
}

// run runs one node. Its parameters and settings are given as the members of a JSON object,
// without the braces. result is the items or the error, and reported is every warning and event.
// The engine knows none of the secrets, so whatever is masked was masked by the node.
func (s *stub) run(operation, parameters string, settings ...string) (result, reported string) {
	s.t.Helper()
	resource, name, _ := strings.Cut(operation, " ")
	members := strings.TrimSuffix(fmt.Sprintf(`"resource": %q, "operation": %q, %s`, resource, name, parameters), ", ")
	nodeFields := append(slices.Clone(settings), `"name": "N", "type": "cloudCli", "parameters": {`+members+"}")
	document, err := value.Parse(`{"nodes": [{` + strings.Join(nodeFields, ", ") + "}]}")
	if err != nil {
		s.t.Fatal(err)
	}
	s.mu.Lock()
	s.contacts, s.requests = 0, nil
	s.mu.Unlock()
	plan, problems := engine.Load(document, node.Types{Node()})
	reported = fmt.Sprint(problems)
	if problems.Fatal() {
		return reported, ""
	}
	login := value.NewObject("baseUrl", s.url, "username", "me", "password", stubPassword, "apiKey", stubKey)
	end := plan.Run(s.t.Context(), engine.Options{
		Input:       []value.Item{{JSON: value.NewObject("yes", "execute"), Binary: s.files}},
		Blobs:       s.blobs,
		Journal:     &engine.Memory{},
		Redactor:    &secret.Redactor{},
		Credentials: credential.Set{{Name: "c", Type: credential.CloudCLI, Fields: login}},
		Expressions: js.Limits{Time: time.Minute, Memory: 64 << 20},
		Observe:     func(e node.Event) { reported += "\n" + e.Text },
	})
	s.mu.Lock() // The race detector cannot see that the server's writes came before its replies.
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
