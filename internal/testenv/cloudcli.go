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
)

// CloudCLIAsRoot is a variable for [StartCloudCLI]. It makes the server see itself as root,
// whoever runs the tests.
const CloudCLIAsRoot = "USER=root"

// CloudCLI is a running server of the pinned CloudCLI.
type CloudCLI struct {
	URL string
	cmd *exec.Cmd
}

// CloudCLIModule returns the path of something that was installed with the pinned CloudCLI.
func CloudCLIModule(path string) string {
	return filepath.Join(Root(), "tools/cloudcli/node_modules", path)
}

// StartCloudCLI starts a server whose Claude Code uses the model API at modelURL. CloudCLI refuses
// projects in /tmp, so home should be elsewhere. The caller must stop the server, even after an error.
func StartCloudCLI(home, modelURL string, nodeFlags []string, env ...string) (*CloudCLI, error) {
	s := &CloudCLI{}
	program := CloudCLIModule("@cloudcli-ai/cloudcli/dist-server/server/index.js")
	if _, err := os.Stat(program); err != nil || CheckAgents() != nil {
		return s, errors.New("the pinned CloudCLI is not installed; run tools/cloudcli/setup.sh")
	}
	port, err := unusedPort()
	if err != nil {
		return s, err
	}
	log, err := os.Create(home + "/server.log")
	if err != nil {
		return s, err
	}
	defer log.Close()

	// The server gets a process namespace of its own, so that nothing it starts can outlive it.
	bwrapArgs := []string{"--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--die-with-parent"}
	if slices.Contains(env, CloudCLIAsRoot) && os.Getuid() != 0 {
		bwrapArgs = append(bwrapArgs, "--unshare-user", "--uid", "0")
	}
	s.URL = fmt.Sprint("http://127.0.0.1:", port)
	s.cmd = exec.Command("bwrap", slices.Concat(bwrapArgs, []string{"node"}, nodeFlags, []string{program})...)
	s.cmd.Dir = home
	s.cmd.Env = append(cloudCLIEnv(home, modelURL, port), env...)
	s.cmd.Stdout = log
	s.cmd.Stderr = log
	if err := s.cmd.Start(); err != nil {
		return s, err
	}
	isHealthy := func() bool { return s.Call(http.MethodGet, "/health", "", nil, nil) == nil }
	if !awaitStart(isHealthy) {
		output, _ := os.ReadFile(log.Name())
		return s, fmt.Errorf("CloudCLI did not start:\n%s", output)
	}
	return s, nil
}

// unusedPort returns a port that the kernel has just found to be free.
func unusedPort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func cloudCLIEnv(home, modelURL string, port int) []string {
	return []string{
		"HOME=" + home,
		"PATH=" + os.Getenv("PATH"),
		"LANG=C.UTF-8",
		"HOST=127.0.0.1",
		fmt.Sprint("SERVER_PORT=", port),
		"CLAUDE_CLI_PATH=" + AgentsDir() + "/claude",
		"ANTHROPIC_BASE_URL=" + modelURL,
		"ANTHROPIC_API_KEY=fake-model-key",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"CLAUDE_CODE_MAX_RETRIES=0",
	}
}

// Stop kills the server. It does nothing if the server was never started.
func (s *CloudCLI) Stop() {
	if s == nil || s.cmd == nil || s.cmd.Process == nil {
		return
	}
	_ = s.cmd.Process.Kill() // This fails only if the server has ended.
	_ = s.cmd.Wait()
}

// Call makes a request directly to the server, without nightherd, and decodes its JSON into reply.
func (s *CloudCLI) Call(method, path, token string, body, reply any) error {
	var content io.Reader
	if body != nil {
		content = strings.NewReader(JSON(body))
	}
	request, err := http.NewRequest(method, s.URL+path, content)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		return fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(&reply)
}

// Register creates the user and an API key, as an operator would in the browser.
func (s *CloudCLI) Register(username, password string) (apiKey string, _ error) {
	var user struct{ Token string }
	account := map[string]any{"username": username, "password": password}
	if err := s.Call(http.MethodPost, "/api/auth/register", "", account, &user); err != nil {
		return "", err
	}
	var created struct{ APIKey struct{ APIKey string } }
	err := s.Call(http.MethodPost, "/api/settings/api-keys", user.Token, map[string]any{"keyName": "tests"}, &created)
	return created.APIKey.APIKey, err
}
