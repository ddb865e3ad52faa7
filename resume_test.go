package nightherd_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd"
)

var approval = nightherd.Node{Type: "approval"}

// waiting runs a workflow up to its first wait.
func (p *program) waiting(nodes ...nightherd.Node) string {
	p.t.Helper()
	e, err := p.build(nodes...).Run(p.t.Context(), nil)
	if !errors.Is(err, nightherd.ErrWaiting) {
		p.t.Fatalf("got %v, want a wait", err)
	}
	return e.ID
}

func TestResumingRepeatsNoItemThatHasSucceeded(t *testing.T) {
	calls := ""
	flaky := typeOf("flaky", func(_ context.Context, call *nightherd.Call) (any, error) {
		calls += fmt.Sprintf("%s#%d ", call.Item, call.Attempt)
		if string(call.Item) == `{"n":2}` && call.Attempt == 1 {
			return nil, errors.New("not now")
		}
		return call.Item, nil
	})
	p := newProgram(t, flaky, echo)
	dataAndExpression := params{"a": "={{ 1 }}", "b": nightherd.Expr("{{ $json.n }}")}
	w := p.build(nightherd.Node{Type: "flaky"}, nightherd.Node{Type: "echo", Params: dataAndExpression})
	e, err := w.Run(t.Context(), []object{{"n": 1}, {"n": 2}})
	wantText(t, err, "item 1: not now")
	p.Close()

	// Whoever lacks the type leaves the execution as it was.
	before := p.Nightherd("executions", "show", e.ID, "--json").Stdout
	p.Nightherd("resume", e.ID).WantCode(1, `the node type "flaky" of the Go program "nightherd.test"`)
	_, err = open(t, p.Host, nightherd.Options{Types: []nightherd.NodeType{flaky}}).Resume(t.Context(), e.ID)
	wantText(t, err, `the node type "echo"`)
	want(t, p.Nightherd("executions", "show", e.ID, "--json").Stdout, before)

	p = open(t, p.Host, nightherd.Options{Types: []nightherd.NodeType{flaky, echo}})
	for range 2 { // the second time it has succeeded
		want(t, itemsOf(t, must(p.Resume(t.Context(), e.ID))(t)), `[{"a":"={{ 1 }}","b":1},{"a":"={{ 1 }}","b":2}]`)
	}
	want(t, calls, `{"n":1}#1 {"n":2}#1 {"n":2}#2 `)
	_, err = p.Resume(t.Context(), "nothing")
	wantText(t, err, "resume nothing:")
}

func TestTheCommandLineResumesAGraphOfBuiltInTypes(t *testing.T) {
	p := newProgram(t, echo)
	id := p.waiting(approval, nightherd.Command{Program: "printf", Args: []string{"={{ $json.approval }}"}}.Node("say"))
	want(t, p.Nightherd("approve", id).Item()["stdout"], "={{ $json.approval }}")
}

func TestABuiltInTypeNeverStandsInForAProgramsOwn(t *testing.T) {
	p := newProgram(t, typeOf("noOp", func(context.Context, *nightherd.Call) (any, error) { return object{"own": true}, nil }))
	id := p.waiting(approval, nightherd.Node{Type: "noOp"})
	p.Nightherd("resume", id).WantCode(1, `the node type "noOp"`)
	p.Nightherd("approve", id).WantCode(0, "approved", "only a program that has that type")
	want(t, p.status(id), "waiting")
	want(t, itemsOf(t, must(p.Resume(t.Context(), id))(t)), `[{"own":true}]`)
}

func TestAServerLeavesAProgramsExecutionToThatProgram(t *testing.T) {
	p := newProgram(t, echo)
	decision := nightherd.Expr("{{ $json.approval.by }}: {{ $json.approval.comment }}")
	id := p.waiting(approval, nightherd.Node{Type: "echo", Params: params{"a": decision}})
	want(t, p.Decide(t.Context(), id, nightherd.Decision{Approved: true, Comment: "fine"}), nil)
	wantText(t, p.Decide(t.Context(), id, nightherd.Decision{}), "no longer open")
	s := p.StartServer()
	wantText(t, s.AwaitStatus(id, "interrupted"), `the node type "echo" of the Go program`)
	cookie, _, _ := strings.Cut(s.Send("GET", strings.TrimPrefix(s.Link, s.URL), "").Header.Get("Set-Cookie"), ";")
	s.Send("GET", "/ui/executions/"+id, "", "Cookie", cookie).Want(200, "<svg", "of the Go program")
	want(t, itemsOf(t, must(p.Resume(t.Context(), id))(t)), `[{"a":"nightherd.test: fine"}]`)
}

func TestResumeWaitsForTheDecision(t *testing.T) {
	p := newProgram(t, echo)
	id := p.waiting(approval, nightherd.Node{Type: "echo", Params: params{"a": 1}})
	ctx, cancel := context.WithTimeout(t.Context(), 600*time.Millisecond)
	defer cancel()
	_, err := p.Resume(ctx, id)
	want(t, errors.Is(err, context.DeadlineExceeded), true)
	want(t, p.status(id), "waiting")

	// Of two that wait, one runs it, and both have its result.
	results := make(chan func(*testing.T) *nightherd.Execution, 2)
	for _, waiter := range []*program{p, open(t, p.Host, nightherd.Options{Types: []nightherd.NodeType{echo}})} {
		go func() { results <- must(waiter.Resume(t.Context(), id)) }()
	}
	p.Nightherd("approve", id, "--no-resume").WantCode(0)
	want(t, itemsOf(t, (<-results)(t))+itemsOf(t, (<-results)(t)), `[{"a":1}][{"a":1}]`)
}

func TestResumeRefusesAnExecutionOfAnotherFolder(t *testing.T) {
	p := newProgram(t)
	var waiting struct{ ID string }
	p.Run("type: approval", "--output", "full").WantCode(3).Decode(&waiting)
	_, err := p.Resume(t.Context(), waiting.ID)
	wantText(t, err, "it began in "+p.Project)
}

func TestAClosedRunnerKeepsNoFileOpen(t *testing.T) {
	p := newProgram(t)
	must(p.RunCommand(t.Context(), shell("true")))(t)
	want(t, holdsFileIn(p.State), true)
	p.Close()
	want(t, holdsFileIn(p.State), false)
}

func holdsFileIn(dir string) bool {
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		path, _ := os.Readlink(descriptor)
		return strings.HasPrefix(path, dir)
	})
}

func TestAttemptGrowsWithEachTryAndOnResuming(t *testing.T) {
	calls := ""
	p := newProgram(t, typeOf("flaky", func(_ context.Context, call *nightherd.Call) (any, error) {
		calls += fmt.Sprintf("%s#%d ", call.Item, call.Attempt)
		if call.Attempt == 1 || string(call.Item) == `{"n":2}` && call.Attempt < 4 {
			return nil, errors.New("not now")
		}
		return call.Item, nil
	}))
	w := p.build(nightherd.Node{Type: "flaky", Settings: params{"retryOnFail": true, "maxTries": 2, "waitBetweenTries": 0}})
	e, err := w.Run(t.Context(), []object{{"n": 1}, {"n": 2}})
	wantText(t, err, "item 1: not now")
	must(p.Resume(t.Context(), e.ID))(t)
	want(t, calls, `{"n":1}#1 {"n":1}#2 {"n":2}#1 {"n":2}#2 {"n":2}#3 {"n":2}#4 `)
}
