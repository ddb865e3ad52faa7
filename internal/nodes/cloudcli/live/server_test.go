//go:build cloudcli

// Package live tests the cloudCli node, through the nightherd binary, against the
// pinned CloudCLI with the real Claude Code, Codex and Chromium. Only the model is
// scripted. Run it with `make test-cloudcli`.
package live

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

const (
	username  = "operator"
	password  = "correct horse battery"
	jwtSecret = "only-for-tests"

	// asRoot, in a server's environment, has it see itself as root whoever runs the tests.
	asRoot = "USER=root"
)

// server is a running CloudCLI with a home folder of its own.
type server struct {
	url, home, apiKey string
	cmd               *exec.Cmd
	standIns          *httptest.Server

	mu           sync.Mutex
	scripts      []http.Handler
	pullRequests []string // the bodies that GitHub's stand-in received
}

// The agents of chatServer would pick up the MCP servers, Skills and plugins that the
// tests on adminServer install.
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

func installed(path string) string {
	return filepath.Join(testenv.Root(), "tools/cloudcli/node_modules", path)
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

func (s *server) start(env ...string) error {
	program := installed("@cloudcli-ai/cloudcli/dist-server/server/index.js")
	if _, err := os.Stat(program); err != nil || testenv.CheckAgents() != nil {
		return errors.New("the pinned CloudCLI is not installed; run `make test-cloudcli`")
	}
	testdata, _ := filepath.Abs("testdata")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	free.Close()
	log, err := os.Create(s.home + "/server.log")
	if err != nil {
		return err
	}
	defer log.Close()

	s.url = "http://" + free.Addr().String()
	// In a process namespace of its own, nothing that it starts can outlive it.
	args := []string{"--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--die-with-parent"}
	if slices.Contains(env, asRoot) && os.Getuid() != 0 {
		args = append(args, "--unshare-user", "--uid", "0")
	}
	s.cmd = exec.Command("bwrap", append(args, "node", "--require", testdata+"/github.cjs", program)...)
	s.cmd.Dir, s.cmd.Stdout, s.cmd.Stderr = s.home, log, log
	s.cmd.Env = append([]string{
		"HOME=" + s.home, "PATH=" + testdata + ":" + os.Getenv("PATH"), "LANG=C.UTF-8",
		"HOST=127.0.0.1", fmt.Sprint("SERVER_PORT=", free.Addr().(*net.TCPAddr).Port), "JWT_SECRET=" + jwtSecret,
		"CLAUDE_CLI_PATH=" + testenv.AgentsDir() + "/claude", "ANTHROPIC_BASE_URL=" + s.standIns.URL, "ANTHROPIC_API_KEY=fake-model-key",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0",
		"GITHUB_STAND_IN=" + s.standIns.URL + "/github", "PLAYWRIGHT_BROWSERS_PATH=" + s.home + "/browsers",
	}, env...)
	if err := s.cmd.Start(); err != nil {
		return err
	}
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if s.call(http.MethodGet, "/health", "", nil, nil) == nil {
			return nil
		}
	}
	said, _ := os.ReadFile(log.Name())
	return fmt.Errorf("CloudCLI did not start:\n%s", said)
}

func (s *server) stop() {
	if s.cmd != nil && s.cmd.Process != nil {
		_ = s.cmd.Process.Signal(syscall.SIGKILL)
		_ = s.cmd.Wait()
	}
}

func (s *server) remove() {
	if s != nil {
		s.stop()
		s.standIns.CloseClientConnections()
		s.standIns.Close()
		_ = os.RemoveAll(s.home)
	}
}

// call goes to the server without nightherd.
func (s *server) call(method, path, token string, body, reply any) error {
	var content io.Reader
	if body != nil {
		content = strings.NewReader(testenv.JSON(body))
	}
	req, _ := http.NewRequest(method, s.url+path, content)
	req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode >= 300 {
		return fmt.Errorf("%s %s: %s", method, path, res.Status)
	}
	return json.NewDecoder(res.Body).Decode(&reply)
}

// register creates the user and an API key, as an operator would in the browser.
func (s *server) register() error {
	var user struct{ Token string }
	var key struct{ APIKey struct{ APIKey string } }
	err := s.call(http.MethodPost, "/api/auth/register", "", object{"username": username, "password": password}, &user)
	if err == nil {
		err = s.call(http.MethodPost, "/api/settings/api-keys", user.Token, object{"keyName": "tests"}, &key)
	}
	s.apiKey = key.APIKey.APIKey
	return err
}

// prompt returns a message for which the model behaves as the given one.
func (s *server) prompt(model http.Handler) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts = append(s.scripts, model)
	return fmt.Sprintf("Follow script-%d.", len(s.scripts))
}

// standIn is the model, which follows the newest script in a request, and GitHub's API.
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
	if strings.HasPrefix(r.URL.Path, "/github/") {
		s.pullRequests = append(s.pullRequests, string(body))
		model = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusCreated)
			fmt.Fprint(w, `{"number": 7, "html_url": "https://github.com/acme/app/pull/7"}`)
		})
	} else if newest > 0 {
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
