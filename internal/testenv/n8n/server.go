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

// Server is a running n8n, driven through the private routes of its editor.
type Server struct {
	// Work is its working folder.
	Work string
	// Stop kills it, with its task runner and its commands.
	Stop func()

	client      http.Client       // signed in as its owner
	credentials map[string]string // their ids, by type
}

// Start starts the n8n in install, which keeps its data in scratch. Its environment has env too.
func Start(ctx context.Context, install, scratch string, env ...string) (*Server, error) {
	s := &Server{Work: filepath.Join(scratch, "work"), credentials: map[string]string{}}
	s.client.Jar, _ = cookiejar.New(nil) // it has no way to fail
	log, err := os.Create(filepath.Join(scratch, "n8n.log"))
	if err := errors.Join(err, os.Mkdir(s.Work, 0o700)); err != nil {
		return nil, err
	}
	defer log.Close()

	args, base := testenv.N8n(install, scratch, "start")
	// Not in its process namespace, in which nightherd could build no sandbox.
	args = args[slices.Index(args, "--")+1:]
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = s.Work, log, log, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = slices.Concat(base, []string{"NODES_EXCLUDE=[]", "N8N_RESTRICT_FILE_ACCESS_TO=" + s.Work}, env) // commands, and files in the working folder
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	running, ended := context.WithCancelCause(ctx)
	waited := make(chan struct{})
	go func() {
		ended(errors.Join(errors.New("n8n has ended"), cmd.Wait()))
		close(waited)
	}()
	s.Stop = func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may have ended
		<-waited
	}
	if err := s.setUp(running); err != nil {
		s.Stop()
		said, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("%w\n%s", err, said)
	}
	return s, nil
}

// setUp waits for the server, and makes the account that owns its scratch database.
func (s *Server) setUp(ctx context.Context) error {
	err := await(ctx, startLimit, func() (bool, error) {
		_, unready := s.fetch(ctx, http.MethodGet, "/healthz/readiness", nil)
		_, unrouted := s.Call(ctx, http.MethodGet, "/settings", nil)
		return unready == nil && unrouted == nil, nil
	})
	if err == nil {
		_, err = s.Call(ctx, http.MethodPost, "/owner/setup", value.NewObject("email", "owner@example.com", "firstName", "T", "lastName", "T", "password", "Scratch-0nly-pw"))
	}
	return err
}

// Cookies returns those that sign a browser in.
func (s *Server) Cookies() []*http.Cookie {
	root, _ := url.Parse(URL) // it is a constant
	return s.client.Jar.Cookies(root)
}

func await(ctx context.Context, limit time.Duration, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for pause := 40 * time.Millisecond; ; pause = min(time.Second, pause*5/4) {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
		if ok, err := done(); ok || err != nil {
			return err
		}
	}
}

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
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %.300s", method, path, response.Status, answer)
	}
	return answer, err
}

// Call returns the data of an answer from below /rest.
func (s *Server) Call(ctx context.Context, method, path string, body *value.Object) (*value.Object, error) {
	text, err := s.fetch(ctx, method, "/rest"+path, body)
	if err != nil {
		return nil, err
	}
	answer, err := value.AsObject(string(text))
	return object(answer, "data"), err
}

// AddCredentials stores a credential of each type, which is also its name.
func (s *Server) AddCredentials(ctx context.Context, all map[string]map[string]string) error {
	for typ, fields := range all {
		data := &value.Object{}
		for name, text := range fields {
			if data.Set(name, text); name == "port" {
				data.Set(name, value.Number(text))
			}
		}
		created, err := s.Call(ctx, http.MethodPost, "/credentials", value.NewObject("name", typ, "type", typ, "data", data))
		if err != nil {
			return err
		}
		s.credentials[typ] = value.Text(created.Get("id"))
	}
	return nil
}

// Save stores a workflow, whose nodes get the credentials of the types that they name.
func (s *Server) Save(ctx context.Context, workflow *value.Object) (saved *value.Object, _ error) {
	for _, n := range list(workflow, "nodes") {
		for typ := range object(n, "credentials").All() {
			object(n, "credentials").Set(typ, value.NewObject("id", s.credentials[typ], "name", typ))
		}
	}
	return s.Call(ctx, http.MethodPost, "/workflows", value.NewObject(
		"name", workflow.Get("name"), "nodes", workflow.Get("nodes"), "connections", workflow.Get("connections"),
		"settings", object(workflow, "settings").Clone(), "pinData", object(workflow, "pinData").Clone(),
	))
}

// Begin starts a saved workflow as the editor does, which honours its pinData.
func (s *Server) Begin(ctx context.Context, saved *value.Object) (execution string, _ error) {
	for _, n := range list(saved, "nodes") {
		if get(n, "type") == "n8n-nodes-base.manualTrigger" {
			started, err := s.Call(ctx, http.MethodPost, "/workflows/"+value.Text(saved.Get("id"))+"/run", value.NewObject("triggerToStartFrom", value.NewObject("name", get(n, "name"))))
			return value.Text(started.Get("executionId")), err
		}
	}
	return "", errors.New("it has no manual trigger")
}

// Await returns an execution once it has ended.
func (s *Server) Await(ctx context.Context, id string) (*Execution, error) {
	var stored *value.Object
	err := await(ctx, runLimit, func() (_ bool, err error) {
		stored, err = s.Call(ctx, http.MethodGet, "/executions/"+id, nil)
		return stored.Get("status") != "new" && stored.Get("status") != "running", err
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

// content returns the bytes of a piece of binary data.
func (s *Server) content(ctx context.Context, file *value.Object) ([]byte, error) {
	if id := value.Text(file.Get("id")); id != "" {
		return s.fetch(ctx, http.MethodGet, "/rest/binary-data?action=download&id="+url.QueryEscape(id), nil)
	}
	return base64.StdEncoding.DecodeString(value.Text(file.Get("data")))
}
