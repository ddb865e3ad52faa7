//go:build cloudcli

// Package live tests the cloudCli node, through the nightherd binary, against the
// pinned CloudCLI with the real Claude Code, Codex and Chromium. Only the model is
// scripted. Run it with `make test-cloudcli`.
package live

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

const (
	username  = "operator"
	password  = "correct horse battery"
	jwtSecret = "only-for-tests"
)

// server is a running CloudCLI with a home folder of its own.
type server struct {
	*testenv.CloudCLI
	home, apiKey string
	standIns     *httptest.Server

	mu           sync.Mutex
	scripts      []http.Handler
	pullRequests []string // the bodies that GitHub's stand-in received
}

// There are two shared servers, so that the agents on chatServer do not pick up the MCP servers,
// Skills and plugins that the tests on adminServer install.
var chatServer, adminServer lazyServer

type lazyServer struct {
	once   sync.Once
	server *server
	err    error
}

func (l *lazyServer) get(t *testing.T) *server {
	t.Helper()
	l.once.Do(func() {
		if l.server, l.err = newServer("IS_SANDBOX=1"); l.err == nil {
			l.err = l.server.register()
		}
	})
	if l.err != nil {
		t.Fatal(l.err)
	}
	return l.server
}

// ownServer starts a server for one test. It has no user yet.
func ownServer(t *testing.T, env ...string) *server {
	t.Helper()
	s, err := newServer(env...)
	t.Cleanup(s.remove)
	must(t, err)
	return s
}

func newServer(env ...string) (*server, error) {
	// The server refuses projects in /tmp.
	home, err := os.MkdirTemp("/var/tmp", "nightherd-cloudcli-")
	if err != nil {
		return nil, err
	}
	s := &server{home: home}
	s.standIns = httptest.NewServer(http.HandlerFunc(s.standIn))
	for name, content := range map[string]string{
		".gitconfig": fmt.Sprintf("[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[url %q]\ninsteadOf = https://github.com/\n", "file://"+home+"/github/"),
		".codex/config.toml": fmt.Sprintf("model_provider = \"scripted\"\n[model_providers.scripted]\nname = \"scripted\"\nbase_url = %q\nwire_api = \"responses\"\n"+
			"request_max_retries = 0\nstream_max_retries = 0\n", s.standIns.URL+"/v1"),
	} {
		path := filepath.Join(home, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), testenv.WriteFile(path, content))
	}
	if err != nil {
		return s, err
	}
	return s, s.start(env...)
}

func (s *server) start(env ...string) (err error) {
	testdata, _ := filepath.Abs("testdata")
	s.CloudCLI, err = testenv.StartCloudCLI(s.home, s.standIns.URL, []string{"--require", testdata + "/github.cjs"}, append([]string{
		"PATH=" + testdata + ":" + os.Getenv("PATH"), "JWT_SECRET=" + jwtSecret,
		"GITHUB_STAND_IN=" + s.standIns.URL + "/github", "PLAYWRIGHT_BROWSERS_PATH=" + s.home + "/browsers",
	}, env...)...)
	return err
}

func (s *server) remove() {
	if s != nil {
		s.Stop()
		s.standIns.CloseClientConnections()
		s.standIns.Close()
		_ = os.RemoveAll(s.home)
	}
}

func (s *server) register() (err error) {
	s.apiKey, err = s.Register(username, password)
	return err
}

// prompt returns a message for which the model behaves as the given one.
func (s *server) prompt(model http.Handler) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts = append(s.scripts, model)
	return fmt.Sprintf("Follow script-%d.", len(s.scripts))
}

// standIn serves both the model's API and GitHub's. As the model, it follows the newest script that the request names.
func (s *server) standIn(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	newest := 0
	for _, match := range regexp.MustCompile(`script-(\d+)`).FindAllSubmatch(body, -1) {
		n, _ := strconv.Atoi(string(match[1]))
		newest = max(newest, n)
	}
	s.mu.Lock()
	model := http.NotFoundHandler()
	switch {
	case strings.HasPrefix(r.URL.Path, "/github/"):
		s.pullRequests = append(s.pullRequests, string(body))
		model = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusCreated)
			fmt.Fprint(w, `{"number": 7, "html_url": "https://github.com/acme/app/pull/7"}`)
		})
	case newest > 0:
		model = s.scripts[newest-1]
	}
	s.mu.Unlock()
	model.ServeHTTP(w, r)
}

// held is a model that does not answer until it is released.
type held struct {
	http.Handler
	asked, released chan struct{}
	once            sync.Once
}

func hold(model http.Handler) *held {
	return &held{Handler: model, asked: make(chan struct{}), released: make(chan struct{})}
}

func (h *held) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.once.Do(func() { close(h.asked) })
	select {
	case <-h.released:
		h.Handler.ServeHTTP(w, r)
	case <-r.Context().Done():
	}
}

func (h *held) awaitRequest(t *testing.T) {
	t.Helper()
	select {
	case <-h.asked:
	case <-time.After(2 * time.Minute):
		t.Fatal("the agent never asked the model")
	}
}
