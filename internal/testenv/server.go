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
	t       testing.TB
	host    *Host
	Cmd     *exec.Cmd
	URL     string
	Token   string // its own, unless the host's environment names one
	Link    string // signs a browser in
	logFile string
	ended   chan struct{}
}

// StartServer runs `nightherd serve` on a free port, and returns once that listens. It is
// killed when the test ends.
func (h *Host) StartServer(flags ...string) *Server {
	h.t.Helper()
	s := &Server{t: h.t, host: h, logFile: filepath.Join(h.t.TempDir(), "log"), ended: make(chan struct{})}
	log, err := os.Create(s.logFile)
	if err != nil {
		h.t.Fatal(err)
	}
	defer log.Close()
	s.Cmd = h.Command(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	out, err := os.Create(s.logFile + ".out")
	if err != nil {
		h.t.Fatal(err)
	}
	defer out.Close()
	s.Cmd.Stdout, s.Cmd.Stderr = out, log
	if err := s.Cmd.Start(); err != nil {
		h.t.Fatal(err)
	}
	go func() {
		defer close(s.ended)
		_ = s.Cmd.Wait() // ProcessState has the outcome
	}()
	h.t.Cleanup(s.Kill)
	s.AwaitLog(`"msg":"listening"`)
	s.URL = regexp.MustCompile(`"url":"(.*?)"`).FindStringSubmatch(s.Log())[1]
	s.Link = regexp.MustCompile(`http://\S+`).FindString(h.Read(out.Name()))
	s.Token = strings.TrimSpace(h.Read(h.State + "/token"))
	return s
}

// Log returns what the server has logged so far.
func (s *Server) Log() string { return s.host.Read(s.logFile) }

// AwaitLog returns once the log has a text.
func (s *Server) AwaitLog(text string) {
	s.t.Helper()
	Await(s.t, text+" in the server's log", func() bool {
		select {
		case <-s.ended:
			if !strings.Contains(s.Log(), text) {
				s.t.Fatalf("the server has ended:\n%s", s.Log())
			}
		default:
		}
		return strings.Contains(s.Log(), text)
	})
}

// Signal sends the server a signal.
func (s *Server) Signal(signal syscall.Signal) {
	_ = s.Cmd.Process.Signal(signal) // it may have ended
}

// Wait returns the server's exit code.
func (s *Server) Wait() int {
	<-s.ended
	return s.Cmd.ProcessState.ExitCode()
}

// Kill ends the server without warning.
func (s *Server) Kill() {
	s.Signal(syscall.SIGKILL)
	s.Wait()
}

// Reply is a server's response. Its status is 0 if there was none.
type Reply struct {
	t      testing.TB
	Status int
	Header http.Header
	Body   string
}

// Send makes a request with a JSON body, from any goroutine. Headers follow as names and values.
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
	return &Reply{s.t, response.StatusCode, response.Header, string(content)}
}

// API is [Server.Send] below /api/v1, with the server's own token.
func (s *Server) API(method, path, body string, headers ...string) *Reply {
	return s.Send(method, "/api/v1"+path, body, append([]string{"Authorization", "Bearer " + s.Token}, headers...)...)
}

// AwaitStatus returns an execution in full, once it has a status.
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
