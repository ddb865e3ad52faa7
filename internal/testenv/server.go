package testenv

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// Server is a running `nightherd serve`.
type Server struct {
	Cmd *exec.Cmd
	URL string
	// Token is the one that the server has made for itself. It is empty if the host's environment names one.
	Token string
	// Link is the address that signs a browser in.
	Link string

	t       testing.TB
	host    *Host
	logFile string
	ended   chan struct{}
}

// StartServer runs `nightherd serve` on a free port, and returns once that listens. The server is
// killed when the test ends.
func (h *Host) StartServer(flags ...string) *Server {
	h.t.Helper()
	dir := h.t.TempDir()
	stderr, err := os.Create(filepath.Join(dir, "log"))
	h.must(err)
	defer stderr.Close()
	stdout, err := os.Create(filepath.Join(dir, "log.out"))
	h.must(err)
	defer stdout.Close()

	cmd := h.Command(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	h.must(cmd.Start())
	s := &Server{Cmd: cmd, t: h.t, host: h, logFile: stderr.Name(), ended: make(chan struct{})}
	go func() {
		defer close(s.ended)
		_ = cmd.Wait() // The outcome is in cmd.ProcessState.
	}()
	h.t.Cleanup(s.Kill)

	s.AwaitLog(`"msg":"listening"`)
	s.URL = regexp.MustCompile(`"url":"(.*?)"`).FindStringSubmatch(s.Log())[1]
	s.Link = regexp.MustCompile(`http://\S+`).FindString(h.Read(stdout.Name()))
	s.Token = strings.TrimSpace(h.Read(h.State + "/token"))
	return s
}

// Log returns what the server has logged so far.
func (s *Server) Log() string { return s.host.Read(s.logFile) }

// AwaitLog returns once the log contains a text. It ends the test if the server ends without logging it.
func (s *Server) AwaitLog(text string) {
	s.t.Helper()
	Await(s.t, text+" in the server's log", func() bool {
		// This is asked before the log is read, so that the server's last lines are not missed.
		ended := s.hasEnded()
		found := strings.Contains(s.Log(), text)
		if ended && !found {
			s.t.Fatalf("the server has ended:\n%s", s.Log())
		}
		return found
	})
}

func (s *Server) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// Signal sends the server a signal.
func (s *Server) Signal(signal syscall.Signal) {
	_ = s.Cmd.Process.Signal(signal) // This fails only if the server has ended.
}

// Wait waits for the server to end, and returns its exit code.
func (s *Server) Wait() int {
	<-s.ended
	return s.Cmd.ProcessState.ExitCode()
}

// Kill ends the server without warning.
func (s *Server) Kill() {
	s.Signal(syscall.SIGKILL)
	s.Wait()
}

// Reply is a server's response. If there was none, its status is 0 and its body is the error.
type Reply struct {
	t      testing.TB
	Status int
	Header http.Header
	Body   string
}

// Send makes a request with a JSON body. The headers are given as alternating names and values. It
// never ends the test, so any goroutine may call it.
func (s *Server) Send(method, path, body string, headers ...string) *Reply {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return &Reply{t: s.t, Body: err.Error()}
	}
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Close = true
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return &Reply{t: s.t, Body: err.Error()}
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return &Reply{t: s.t, Body: err.Error()}
	}
	return &Reply{t: s.t, Status: response.StatusCode, Header: response.Header, Body: string(content)}
}

// API is [Server.Send] for a path below /api/v1, with the server's own token.
func (s *Server) API(method, path, body string, headers ...string) *Reply {
	headers = append([]string{"Authorization", "Bearer " + s.Token}, headers...)
	return s.Send(method, "/api/v1"+path, body, headers...)
}

// AwaitStatus returns the full report of an execution, once that has the given status. It ends the
// test if the execution finishes with another.
func (s *Server) AwaitStatus(id, status string) (report map[string]any) {
	s.t.Helper()
	Await(s.t, "the status "+status, func() bool {
		report = nil
		s.API(http.MethodGet, "/executions/"+id, "").Want(http.StatusOK).Decode(&report)
		if report["status"] != status && report["finishedAt"] != nil {
			s.t.Fatalf("the execution has ended as %s, not %s: %v", report["status"], status, report["detail"])
		}
		return report["status"] == status
	})
	return report
}

// Want ends the test unless the status is the given one, and the body has all the given texts.
func (r *Reply) Want(status int, texts ...string) *Reply {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("status = %d, want %d\n%.3000s", r.Status, status, r.Body)
	}
	for _, text := range texts {
		if !strings.Contains(r.Body, text) {
			r.t.Fatalf("the body lacks %q:\n%.3000s", text, r.Body)
		}
	}
	return r
}

// Decode reads the body as JSON.
func (r *Reply) Decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Body), into); err != nil {
		r.t.Fatalf("the body is not the JSON expected: %v\n%.3000s", err, r.Body)
	}
}

// Execution returns the id of the execution that a webhook has started.
func (r *Reply) Execution() string { return r.Header.Get("Nightherd-Execution") }
