package nightherd_test

import (
	"context"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// goEnv carries what `go env` says into the closed world, where another module is built.
var goEnv = flag.String("go-env", "", "set by the test itself")

func TestMain(m *testing.M) {
	if testenv.Root() == "" {
		found, err := exec.Command("go", "env", "-json", "GOROOT", "GOCACHE", "GOMODCACHE", "GOFLAGS", "CGO_ENABLED").Output()
		if err != nil {
			panic(fmt.Sprint("go env: ", err))
		}
		os.Args = append(os.Args, "-go-env="+string(found))
	}
	testenv.Enter(true)

	// The examples' Claude Code has this for its login and its model.
	model := httptest.NewServer(&scripted.Model{Commands: []string{"echo fixed > lint.txt"}, Answer: "Fixed one issue."})
	defer model.Close()
	os.Setenv("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-not-a-real-token")
	os.Setenv("ANTHROPIC_BASE_URL", model.URL)
	m.Run()
}

type (
	object = map[string]any
	params = nightherd.Params
)

// program is a Go program with a runner, on a host where the nightherd command shares its state.
type program struct {
	*nightherd.Runner
	*testenv.Host
	t *testing.T
}

func newProgram(t *testing.T, types ...nightherd.NodeType) *program {
	t.Helper()
	t.Parallel()
	return open(t, testenv.NewHost(t), nightherd.Options{Types: types})
}

func open(t *testing.T, h *testenv.Host, options nightherd.Options) *program {
	t.Helper()
	// The context must not outlast the opening.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options.Home = h.State
	r, err := nightherd.Open(ctx, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { want(t, r.Close(), nil) })
	return &program{r, h, t}
}

func (p *program) build(nodes ...nightherd.Node) *nightherd.Workflow {
	p.t.Helper()
	return must(p.Build(p.t.Context(), nightherd.Graph{Nodes: nodes}))(p.t)
}

// result returns the items of a run that must succeed, as JSON.
func (p *program) result(w *nightherd.Workflow, input any) string {
	p.t.Helper()
	return itemsOf(p.t, must(w.Run(p.t.Context(), input))(p.t))
}

func itemsOf(t *testing.T, e *nightherd.Execution) string {
	t.Helper()
	var items []object
	if err := e.Decode(&items); err != nil {
		t.Fatal(err)
	}
	return testenv.JSON(items)
}

// status returns what the nightherd command says of an execution.
func (p *program) status(id string) string {
	p.t.Helper()
	var shown struct{ Status string }
	p.Nightherd("executions", "show", id, "--json").WantCode(0).Decode(&shown)
	return shown.Status
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func want[T comparable](t *testing.T, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("got %v, want %v", got, wanted)
	}
}

func wantText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q is missing from: %v", part, got)
		}
	}
}

// echo gives its parameters as its item.
var echo = nightherd.NodeType{Name: "echo", Params: []string{"a", "b"}, Run: func(_ context.Context, call *nightherd.Call) (any, error) {
	return call.Params, nil
}}

func typeOf(name string, run func(context.Context, *nightherd.Call) (any, error)) nightherd.NodeType {
	return nightherd.NodeType{Name: name, Run: run}
}

func shell(line string) nightherd.Command {
	return nightherd.Command{Program: "sh", Args: []string{"-c", line}}
}
