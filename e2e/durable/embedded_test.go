package durable_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/nightherd-dev/nightherd"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// askStep sends a node as n8n's package does, and returns when the server has read it. The
// function that it returns waits for the answer.
func (m *machine) askStep(s *testenv.Server, node, credentials object) func() string {
	head := testenv.JSON(object{"step": object{"workflow": "Test", "node": node, "credentials": credentials}})
	request := must(http.NewRequestWithContext(m.t.Context(), http.MethodPost, s.URL+"/api/v1/steps", strings.NewReader(head+`
		{"item": {"json": {}}}
		{"end": {}}`)))
	request.Header.Set("Authorization", "Bearer "+s.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() { response.Body.Close() })
	return func() string { return string(must(io.ReadAll(response.Body))) }
}

func TestStepsOfN8nsTakeTurnsForAnAgent(t *testing.T) {
	for name, drain := range map[string]bool{"serving": false, "draining": true} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			s, release := m.StartServer("--concurrency", "1"), m.hold("first")
			turn := func(effect string) func() string {
				model := m.Serve(&scripted.Model{Answer: "Done.", Accept: func(string) bool {
					return must(http.Get(m.url+"/"+effect)).Body.Close() == nil
				}})
				node := newNode("Agent", "claudeCode", object{"prompt": "Go.", "working_directory": "."}, "credentials", object{"anthropicApi": "Mine"})
				return m.askStep(s, node, object{"anthropicApi": object{"apiKey": "sk-ant-not-a-real-key", "url": model}})
			}
			first := turn("first")
			m.await("first", 1)
			second := turn("second")

			// A command needs no agent, and passes the one that waits.
			command := func() string { return m.askStep(s, newNode("Command", "cliExecute", object{"command": "true"}), nil)() }
			m.contains(command(), `"status":"success"`)
			m.equal(len(m.list()), 2)

			if drain {
				s.Signal(syscall.SIGTERM)
				testenv.Await(t, "the drain", func() bool { return strings.Contains(command(), "shutting down") })
			}
			release()
			m.contains(first(), `"output":"Done."`, `"status":"success"`)
			if drain {
				m.contains(second(), "has not begun the step")
				m.equal(s.Wait(), 0)
				m.equal(m.effects(), object{"first": 1})
			} else {
				m.contains(second(), `"output":"Done."`, `"status":"success"`)
				m.equal(m.effects(), object{"first": 1, "second": 1})
				m.latest(execution.Success)
			}
		})
	}
}

func TestAGoProgramSharesItsExecutionsWithTheCommand(t *testing.T) {
	m, ctx := newLoneMachine(t), t.Context()
	t.Setenv("NIGHTHERD_DATABASE", m.database)
	calls := 0
	count := nightherd.NodeType{Name: "count", Run: func(context.Context, *nightherd.Call) (any, error) {
		calls++
		return object{"calls": calls}, nil
	}}
	open := func() *nightherd.Runner {
		r := must(nightherd.Open(ctx, nightherd.Options{Home: m.State, Types: []nightherd.NodeType{count}}))
		t.Cleanup(func() { r.Close() })
		return r
	}

	r := open()
	e, err := must(r.Build(ctx, nightherd.Graph{Nodes: []nightherd.Node{
		{Name: "Before", Type: "count"}, {Type: "approval"}, nightherd.Command{Program: "true"}.Node("Sandboxed"), {Name: "After", Type: "count"},
	}})).Run(ctx, nil)
	if !errors.Is(err, nightherd.ErrWaiting) {
		t.Fatalf("got %v, want a wait", err)
	}
	m.equal(r.Close(), nil)
	m.equal(m.latest(execution.Waiting), e.ID)
	m.Nightherd("approve", e.ID, "--no-resume").WantCode(0)

	var items []object
	m.equal(must(open().Resume(ctx, e.ID)).Decode(&items), nil)
	m.equal(items, []object{{"calls": 2}})
	m.latest(execution.Success)
}
