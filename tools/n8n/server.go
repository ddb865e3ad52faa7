package main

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
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	root = "http://127.0.0.1:5678"

	startLimit = 10 * time.Minute
	caseLimit  = 5 * time.Minute
)

// server is a running n8n, driven through the private routes of its editor.
type server struct {
	client      http.Client
	work        string            // its working folder
	credentials map[string]string // their ids, by type
	stop        func()
}

func startServer(ctx context.Context, install, scratch string) (*server, error) {
	s := &server{work: filepath.Join(scratch, "work"), credentials: map[string]string{}}
	s.client.Jar, _ = cookiejar.New(nil) // it has no way to fail
	log, err := os.Create(filepath.Join(scratch, "n8n.log"))
	if err := errors.Join(err, os.Mkdir(s.work, 0o700)); err != nil {
		return nil, err
	}
	defer log.Close()

	args, env := testenv.N8n(install, scratch, "start")
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.work, log, log
	cmd.Env = slices.Concat(env, []string{"NODES_EXCLUDE=[]", "N8N_RESTRICT_FILE_ACCESS_TO=" + s.work}) // commands, and files in the working folder
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	running, ended := context.WithCancelCause(ctx)
	waited := make(chan struct{})
	go func() {
		ended(errors.Join(errors.New("n8n has ended"), cmd.Wait()))
		close(waited)
	}()
	s.stop = func() {
		_ = cmd.Process.Kill() // it may have ended
		<-waited
	}
	if err := s.setUp(running); err != nil {
		s.stop()
		said, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("%w\n%s", err, said)
	}
	return s, nil
}

// setUp waits for the server, and makes the account that owns its scratch database.
func (s *server) setUp(ctx context.Context) error {
	err := await(ctx, startLimit, func() (bool, error) {
		_, unready := s.fetch(ctx, http.MethodGet, "/healthz/readiness", nil)
		_, unrouted := s.call(ctx, http.MethodGet, "/settings", nil)
		return unready == nil && unrouted == nil, nil
	})
	if err == nil {
		_, err = s.call(ctx, http.MethodPost, "/owner/setup", value.NewObject("email", "owner@example.com", "firstName", "T", "lastName", "T", "password", "Scratch-0nly-pw"))
	}
	return err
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

func (s *server) fetch(ctx context.Context, method, path string, body *value.Object) ([]byte, error) {
	var content io.Reader
	if body != nil {
		content = strings.NewReader(value.JSON(body))
	}
	request, err := http.NewRequestWithContext(ctx, method, root+path, content)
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

// call returns the data of an answer from below /rest.
func (s *server) call(ctx context.Context, method, path string, body *value.Object) (*value.Object, error) {
	text, err := s.fetch(ctx, method, "/rest"+path, body)
	if err != nil {
		return nil, err
	}
	answer, err := value.AsObject(string(text))
	return object(answer, "data"), err
}

func (s *server) addCredentials(ctx context.Context, all map[string]map[string]string) error {
	for typ, fields := range all {
		data := &value.Object{}
		for name, text := range fields {
			if data.Set(name, text); name == "port" {
				data.Set(name, value.Number(text))
			}
		}
		created, err := s.call(ctx, http.MethodPost, "/credentials", value.NewObject("name", typ, "type", typ, "data", data))
		if err != nil {
			return err
		}
		s.credentials[typ] = value.Text(created.Get("id"))
	}
	return nil
}

// execute runs a workflow as the editor does, which honours its pinData.
func (s *server) execute(ctx context.Context, workflow *value.Object) (*execution, error) {
	left, err := os.ReadDir(s.work)
	for _, entry := range left {
		err = errors.Join(err, os.RemoveAll(filepath.Join(s.work, entry.Name())))
	}
	if err != nil {
		return nil, err
	}
	var trigger any
	for _, n := range list(workflow, "nodes") {
		if get(n, "type") == "n8n-nodes-base.manualTrigger" && trigger == nil {
			trigger = get(n, "name")
		}
		for typ := range object(n, "credentials").All() {
			object(n, "credentials").Set(typ, value.NewObject("id", s.credentials[typ], "name", typ))
		}
	}
	if trigger == nil {
		return nil, errors.New("it has no manual trigger")
	}
	saved, err := s.call(ctx, http.MethodPost, "/workflows", value.NewObject(
		"name", workflow.Get("name"), "nodes", workflow.Get("nodes"), "connections", workflow.Get("connections"),
		"settings", object(workflow, "settings").Clone(), "pinData", object(workflow, "pinData").Clone(),
	))
	if err != nil {
		return nil, err
	}
	started, err := s.call(ctx, http.MethodPost, "/workflows/"+value.Text(saved.Get("id"))+"/run", value.NewObject("triggerToStartFrom", value.NewObject("name", trigger)))
	if err != nil {
		return nil, err
	}
	var stored *value.Object
	err = await(ctx, caseLimit, func() (_ bool, err error) {
		stored, err = s.call(ctx, http.MethodGet, "/executions/"+value.Text(started.Get("executionId")), nil)
		return stored.Get("status") != "new" && stored.Get("status") != "running", err
	})
	if err != nil {
		return nil, err
	}
	return readExecution(stored)
}

// content returns the bytes of a piece of binary data.
func (s *server) content(ctx context.Context, file *value.Object) ([]byte, error) {
	if id := value.Text(file.Get("id")); id != "" {
		return s.fetch(ctx, http.MethodGet, "/rest/binary-data?action=download&id="+url.QueryEscape(id), nil)
	}
	return base64.StdEncoding.DecodeString(value.Text(file.Get("data")))
}
