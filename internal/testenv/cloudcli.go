package testenv

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// CloudCLIAsRoot is a variable that has a server see itself as root, whoever runs the tests.
const CloudCLIAsRoot = "USER=root"

// CloudCLI is the pinned CloudCLI, running.
type CloudCLI struct {
	URL string
	cmd *exec.Cmd
}

// CloudCLIModule returns the path of something that was installed with the pinned CloudCLI.
func CloudCLIModule(path string) string {
	return filepath.Join(Root(), "tools/cloudcli/node_modules", path)
}

// StartCloudCLI starts a server whose Claude Code asks the model at a URL. It refuses projects in
// /tmp, so home should be elsewhere. Stop it even if this fails.
func StartCloudCLI(home, model string, nodeFlags []string, env ...string) (*CloudCLI, error) {
	s, program := &CloudCLI{}, CloudCLIModule("@cloudcli-ai/cloudcli/dist-server/server/index.js")
	if _, err := os.Stat(program); err != nil || CheckAgents() != nil {
		return s, errors.New("the pinned CloudCLI is not installed; run tools/cloudcli/setup.sh")
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return s, err
	}
	free.Close()
	log, err := os.Create(home + "/server.log")
	if err != nil {
		return s, err
	}
	defer log.Close()

	// In a process namespace of its own, nothing that it starts can outlive it.
	args := []string{"--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--die-with-parent"}
	if slices.Contains(env, CloudCLIAsRoot) && os.Getuid() != 0 {
		args = append(args, "--unshare-user", "--uid", "0")
	}
	s.URL, s.cmd = "http://"+free.Addr().String(), exec.Command("bwrap", slices.Concat(args, []string{"node"}, nodeFlags, []string{program})...)
	s.cmd.Dir, s.cmd.Stdout, s.cmd.Stderr = home, log, log
	s.cmd.Env = append([]string{
		"HOME=" + home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "HOST=127.0.0.1", fmt.Sprint("SERVER_PORT=", free.Addr().(*net.TCPAddr).Port),
		"CLAUDE_CLI_PATH=" + AgentsDir() + "/claude", "ANTHROPIC_BASE_URL=" + model, "ANTHROPIC_API_KEY=fake-model-key",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0",
	}, env...)
	if err := s.cmd.Start(); err != nil {
		return s, err
	}
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if s.Call(http.MethodGet, "/health", "", nil, nil) == nil {
			return s, nil
		}
	}
	said, _ := os.ReadFile(log.Name())
	return s, fmt.Errorf("CloudCLI did not start:\n%s", said)
}

// Stop kills the server.
func (s *CloudCLI) Stop() {
	if s != nil && s.cmd != nil && s.cmd.Process != nil {
		_ = s.cmd.Process.Kill() // it may have ended
		_ = s.cmd.Wait()
	}
}

// Call goes to the server without nightherd.
func (s *CloudCLI) Call(method, path, token string, body, reply any) error {
	var content io.Reader
	if body != nil {
		content = strings.NewReader(JSON(body))
	}
	req, _ := http.NewRequest(method, s.URL+path, content)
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

// Register creates the user and an API key, as an operator would in the browser.
func (s *CloudCLI) Register(username, password string) (apiKey string, _ error) {
	var user struct{ Token string }
	var key struct{ APIKey struct{ APIKey string } }
	err := s.Call(http.MethodPost, "/api/auth/register", "", map[string]any{"username": username, "password": password}, &user)
	if err == nil {
		err = s.Call(http.MethodPost, "/api/settings/api-keys", user.Token, map[string]any{"keyName": "tests"}, &key)
	}
	return key.APIKey.APIKey, err
}
