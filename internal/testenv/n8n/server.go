// Package n8n drives a real n8n, for the tests and for recording its answers. It is not part of
// the nightherd binary.
package n8n

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// URL is where the server listens.
const URL = "http://127.0.0.1:5678"

const (
	startLimit = 10 * time.Minute
	runLimit   = 5 * time.Minute
)

// Server is a running n8n, which is driven through the private API of its editor.
type Server struct {
	// Work is n8n's working folder.
	Work string
	// Stop kills n8n, with its task runner and its commands.
	Stop func()

	// client is signed in as n8n's owner.
	client http.Client
	// credentialIDs holds the id of each stored credential, by its type.
	credentialIDs map[string]string
}

// Start starts the n8n that is in the folder install, with env added to its environment. n8n keeps its
// data in scratch.
func Start(ctx context.Context, install, scratch string, env ...string) (*Server, error) {
	s := &Server{Work: filepath.Join(scratch, "work"), credentialIDs: map[string]string{}}
	s.client.Jar, _ = cookiejar.New(nil) // This cannot fail.
	if err := os.Mkdir(s.Work, 0o700); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(scratch, "n8n.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := s.command(install, scratch, env)
	cmd.Stdout = log
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	running, cancel := context.WithCancelCause(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err := cmd.Wait()
		cancel(errors.Join(errors.New("n8n has ended"), err))
	}()
	s.Stop = func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // This fails only if n8n has ended.
		<-ended
	}
	if err := s.setUp(running); err != nil {
		s.Stop()
		output, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	return s, nil
}

// command prepares n8n's process. It gets a process group of its own, and not the process namespace
// that [testenv.N8n] would give it, because nightherd could not build a sandbox in there.
func (s *Server) command(install, scratch string, extraEnv []string) *exec.Cmd {
	withBwrap, baseEnv := testenv.N8n(install, scratch, "start")
	args := withBwrap[slices.Index(withBwrap, "--")+1:]
	// These allow the nodes that run commands, and the use of files in the working folder.
	accessEnv := []string{"NODES_EXCLUDE=[]", "N8N_RESTRICT_FILE_ACCESS_TO=" + s.Work}

	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = s.Work
	cmd.Env = slices.Concat(baseEnv, accessEnv, extraEnv)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// setUp waits for the server, and creates the account that owns its scratch database.
func (s *Server) setUp(ctx context.Context) error {
	err := poll(ctx, startLimit, func() (bool, error) {
		_, readinessErr := s.fetch(ctx, http.MethodGet, "/healthz/readiness", nil)
		_, settingsErr := s.Call(ctx, http.MethodGet, "/settings", nil)
		return readinessErr == nil && settingsErr == nil, nil
	})
	if err != nil {
		return err
	}
	owner := value.NewObject("email", "owner@example.com", "firstName", "T", "lastName", "T", "password", "Scratch-0nly-pw")
	_, err = s.Call(ctx, http.MethodPost, "/owner/setup", owner)
	return err
}

// Cookies returns the cookies that sign a browser in.
func (s *Server) Cookies() []*http.Cookie {
	root, _ := url.Parse(URL) // This cannot fail for the constant.
	return s.client.Jar.Cookies(root)
}

// poll calls isDone, at growing intervals, until it reports true or an error.
func poll(ctx context.Context, limit time.Duration, isDone func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	interval := 40 * time.Millisecond
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(interval):
		}
		done, err := isDone()
		if done || err != nil {
			return err
		}
		interval = min(time.Second, interval*5/4)
	}
}

// fetch returns the body of a response that has the status 200.
func (s *Server) fetch(ctx context.Context, method, path string, body *value.Object) ([]byte, error) {
	var content io.Reader
	if body != nil {
		content = strings.NewReader(value.JSON(body))
	}
	request, err := http.NewRequestWithContext(ctx, method, URL+path, content)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s: %.300s", method, path, response.Status, answer)
	}
	return answer, nil
}

// Call makes a request to a path below /rest, and returns the field "data" of the response.
func (s *Server) Call(ctx context.Context, method, path string, body *value.Object) (*value.Object, error) {
	text, err := s.fetch(ctx, method, "/rest"+path, body)
	if err != nil {
		return nil, err
	}
	answer, err := value.AsObject(string(text))
	return object(answer, "data"), err
}

// AddCredentials stores one credential of each type, and names it after its type.
func (s *Server) AddCredentials(ctx context.Context, fieldsByType map[string]map[string]string) error {
	for typ, fields := range fieldsByType {
		data := &value.Object{}
		for name, text := range fields {
			data.Set(name, text)
		}
		if port, ok := fields["port"]; ok {
			data.Set("port", value.Number(port))
		}
		created, err := s.Call(ctx, http.MethodPost, "/credentials", value.NewObject("name", typ, "type", typ, "data", data))
		if err != nil {
			return err
		}
		s.credentialIDs[typ] = value.Text(created.Get("id"))
	}
	return nil
}

// Save stores a workflow. A node that names a type of credential gets the stored one of that type.
func (s *Server) Save(ctx context.Context, workflow *value.Object) (saved *value.Object, _ error) {
	for _, node := range list(workflow, "nodes") {
		credentials := object(node, "credentials")
		for typ := range credentials.All() {
			credentials.Set(typ, value.NewObject("id", s.credentialIDs[typ], "name", typ))
		}
	}
	return s.Call(ctx, http.MethodPost, "/workflows", value.NewObject(
		"name", workflow.Get("name"),
		"nodes", workflow.Get("nodes"),
		"connections", workflow.Get("connections"),
		"settings", object(workflow, "settings").Clone(),
		"pinData", object(workflow, "pinData").Clone(),
	))
}

// Begin starts a saved workflow at its manual trigger, and returns the execution's id. It does so as
// the editor does, because only that honours the workflow's pinData.
func (s *Server) Begin(ctx context.Context, saved *value.Object) (execution string, _ error) {
	nodes := list(saved, "nodes")
	index := slices.IndexFunc(nodes, func(node any) bool { return get(node, "type") == "n8n-nodes-base.manualTrigger" })
	if index < 0 {
		return "", errors.New("it has no manual trigger")
	}
	trigger := value.NewObject("name", get(nodes[index], "name"))
	path := "/workflows/" + value.Text(saved.Get("id")) + "/run"
	started, err := s.Call(ctx, http.MethodPost, path, value.NewObject("triggerToStartFrom", trigger))
	if err != nil {
		return "", err
	}
	return value.Text(started.Get("executionId")), nil
}

// Await returns an execution once it has ended.
func (s *Server) Await(ctx context.Context, id string) (*Execution, error) {
	var stored *value.Object
	err := poll(ctx, runLimit, func() (done bool, err error) {
		stored, err = s.Call(ctx, http.MethodGet, "/executions/"+id, nil)
		status := stored.Get("status")
		return status != "new" && status != "running", err
	})
	if err != nil {
		return nil, err
	}
	return readExecution(stored)
}

// Execute saves a workflow, and runs it to its end.
func (s *Server) Execute(ctx context.Context, workflow *value.Object) (*Execution, error) {
	saved, err := s.Save(ctx, workflow)
	if err != nil {
		return nil, err
	}
	id, err := s.Begin(ctx, saved)
	if err != nil {
		return nil, err
	}
	return s.Await(ctx, id)
}

// fileContent returns the content of a file, which n8n keeps either under an id or in the item itself.
func (s *Server) fileContent(ctx context.Context, file *value.Object) ([]byte, error) {
	if id := value.Text(file.Get("id")); id != "" {
		return s.fetch(ctx, http.MethodGet, "/rest/binary-data?action=download&id="+url.QueryEscape(id), nil)
	}
	return base64.StdEncoding.DecodeString(value.Text(file.Get("data")))
}
