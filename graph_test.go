package nightherd_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func TestAStringIsNeverEvaluated(t *testing.T) {
	p := newProgram(t, echo)
	pieces := []string{"=", "{{", "}}", " $json.x ", "{{ $json.x }}", "={{ 1 + 1 }}", "$(", "'", `"`, "\\", "\n", " ", "é", "[", "]"}
	random, texts := rand.New(rand.NewPCG(8, 1)), make([]string, 300)
	for i := range texts {
		for range random.IntN(6) {
			texts[i] += pieces[random.IntN(len(pieces))]
		}
	}
	// The same text beside them, as an expression, is the control.
	w := p.build(nightherd.Node{Type: "echo", Params: params{"a": texts, "b": []any{"={{ $json.x }}", nightherd.Expr("={{ $json.x }}")}}})
	want(t, p.result(w, object{"x": 7}), testenv.JSON([]object{{"a": texts, "b": []any{"={{ $json.x }}", 7}}}))
	want(t, len(w.Warnings()), 0)

	c := shell(`printf %s "$V" "$@"`)
	c.Args = slices.Concat(c.Args, []string{"sh"}, texts)
	c.Env = map[string]string{"V": "={{ 1 + 1 }}"}
	want(t, must(p.RunCommand(t.Context(), c))(t).Stdout, "={{ 1 + 1 }}"+strings.Join(texts, ""))

	assignments := []params{{"name": "v", "type": "string", "value": "={{ 1 + 1 }}"}}
	set := nightherd.Node{Type: "set", Params: params{"assignments": params{"assignments": assignments}}}
	want(t, p.result(p.build(set), nil), `[{"v":"={{ 1 + 1 }}"}]`)
}

func TestEdgesBranchJoinAndLoop(t *testing.T) {
	p := newProgram(t, echo)
	say := func(name string, a any) nightherd.Node {
		return nightherd.Node{Name: name, Type: "echo", Params: params{"a": a}}
	}
	w := must(p.Build(t.Context(), nightherd.Graph{
		Nodes: []nightherd.Node{{Type: "merge"}, say("small", "s"), say("big", "b"), nightherd.If("is big", "{{ $json.n > 9 }}")},
		Edges: []nightherd.Edge{
			{From: "is big", To: "big"},
			{From: "is big", Output: 1, To: "small"},
			{From: "small", To: "merge"},
			{From: "big", To: "merge", Input: 1},
		},
	}))(t)
	want(t, p.result(w, []object{{"n": 10}, {"n": 1}, {"n": 2}}), `[{"a":"s"},{"a":"s"},{"a":"b"}]`)

	w = must(p.Build(t.Context(), nightherd.Graph{
		Nodes: []nightherd.Node{say("start", nightherd.Expr("{{ $json.a + 1 }}")), nightherd.If("more", "{{ $json.a < 3 }}")},
		Edges: []nightherd.Edge{{From: "start", To: "more"}, {From: "more", To: "start"}},
	}))(t)
	want(t, p.result(w, object{"a": 0}), `[{"a":3}]`)
}

func TestABadGraphIsRefusedWithItsNodeAndField(t *testing.T) {
	p := newProgram(t, echo)
	cycle := params{}
	cycle["a"] = cycle
	with := func(given params) nightherd.Graph {
		return nightherd.Graph{Name: "g", Nodes: []nightherd.Node{{Name: "n", Type: "echo", Params: given}}}
	}
	one := func(n nightherd.Node) nightherd.Graph { return nightherd.Graph{Nodes: []nightherd.Node{n}} }
	withEdge := func(edge nightherd.Edge) nightherd.Graph {
		return nightherd.Graph{Nodes: with(nil).Nodes, Edges: []nightherd.Edge{edge}}
	}
	expr := nightherd.Expr("{{ 1 }}")
	inStruct := struct{ X []nightherd.Expr }{[]nightherd.Expr{expr}}
	for message, g := range map[string]nightherd.Graph{
		`graph "g": node "n": parameters.c: unknown parameter`: with(params{"c": 1}),
		"parameters.a: an expression stands between {{ and }}": with(params{"a": nightherd.Expr("$json.x")}),
		"parameters.a: {{ 1 +* 2 }}: invalid syntax":           with(params{"a": nightherd.Expr("{{ 1 +* 2 }}")}),
		"parameters.a: a time.Duration has no unit":            with(params{"a": time.Second}),
		"parameters.a: json: unsupported type: func()":         with(params{"a": func() {}}),
		"not inside a struct":                                  with(params{"a": inStruct}),
		"parameters.a.b.c: both an expression and data":        with(params{"a": params{"b.c": "={{ 2 }}", "b": params{"c": expr}}}),
		"nest more than 200 deep":                              with(cycle),
		"parameters.jsCode: it is given as an expression":      one(nightherd.Node{Type: "code", Params: params{"jsCode": expr}}),
		`unknown node type "eccho"; did you mean "echo"?`:      one(nightherd.Node{Type: "eccho"}),
		`did you mean "retryOnFail"?`:                          one(nightherd.Node{Type: "echo", Settings: params{"retryOnFial": true}}),
		`"expressions" is no setting`:                          one(nightherd.Node{Type: "echo", Settings: params{"expressions": nil}}),
		"settings.onError: a setting cannot be an expression":  one(nightherd.Node{Type: "echo", Settings: params{"onError": expr}}),
		`there is no credential named "work"`:                  one(nightherd.Agent{Prompt: "p", Credential: "work"}.Node("a")),
		`did you mean "claude"?`:                               one(nightherd.Agent{CLI: "cluade", Prompt: "p"}.Node("a")),
		"Agent.Prompt: it is required":                         one(nightherd.Agent{CLI: "agy"}.Node("a")),
		`did you mean "strict"?`:                               one(nightherd.Command{Program: "true", Sandbox: "strct"}.Node("c")),
		"Command.Timeout: expected a number from":              one(nightherd.Command{Program: "true", Timeout: -time.Second}.Node("c")),
		"this one has 0":                                       {},
		`"nowhere"`:                                            withEdge(nightherd.Edge{From: "n", To: "nowhere"}),
		`edge 0: node "n" has no output -1`:                    withEdge(nightherd.Edge{From: "n", To: "n", Output: -1}),
		`node "echo": name: another node has this name`:        {Nodes: []nightherd.Node{{Type: "echo"}, {Type: "echo"}}},
	} {
		_, err := p.Build(t.Context(), g)
		wantText(t, err, message)
	}
	_, err := p.Load(t.Context(), "missing.yaml")
	wantText(t, err, "missing.yaml", "no such file")
	e, err := p.build(nightherd.Node{Type: "echo"}).Run(t.Context(), 5)
	want(t, e, nil)
	wantText(t, err, "the input is an object or a list of objects")
}

func TestABadTypeIsRefused(t *testing.T) {
	for message, types := range map[string][]nightherd.NodeType{
		"a name is made of":     {{Name: "a.set", Run: echo.Run}},
		"another has this name": {echo, echo},
		"it has no Run":         {{Name: "a"}},
		"of every node":         {{Name: "a", Run: echo.Run, Params: []string{"trustInput"}}},
	} {
		_, err := nightherd.Open(t.Context(), nightherd.Options{Home: t.TempDir(), Types: types})
		wantText(t, err, message)
	}
}

func TestAFileCanUseAProgramsType(t *testing.T) {
	p := newProgram(t, echo)
	file := p.Workflow(`{type: echo, parameters: {a: "{{ $json.id }}", b: "{{ $json.missing }}"}, colour: red}`)
	_, err := p.Load(t.Context(), file)
	wantText(t, err, file, "colour")

	p.Write(file, `{nodes: [{type: echo, parameters: {a: "{{ $json.id }}", b: "{{ $json.missing }}"}}], odd: 1}`)
	w := must(p.Load(t.Context(), file))(t)
	wantText(t, w.Warnings(), file+": odd: unknown field")
	p.Write(file, "changed")
	var item json.RawMessage
	var items []json.RawMessage
	e := must(w.Run(t.Context(), object{"id": int64(1<<62 + 1)}))(t)
	if err := errors.Join(e.Decode(&items), e.Decode(&item)); err != nil {
		t.Fatal(err)
	}
	want(t, string(item)+string(items[0]), strings.Repeat(`{"a":4611686018427387905,"b":null}`, 2))
}

func TestWhatATypeReturnsBecomesItems(t *testing.T) {
	var gives any
	p := newProgram(t, typeOf("give", func(context.Context, *nightherd.Call) (any, error) { return gives, nil }))
	w := p.build(nightherd.Node{Type: "give"})
	for items, v := range map[string]any{`[]`: nil, `[{"N":1}]`: &struct{ N int }{1}, `[{"a":1},{"a":2}]`: []object{{"a": 1}, {"a": 2}}} {
		gives = v
		want(t, p.result(w, nil), items)
	}
	gives = object{}
	want(t, p.result(w, []object(nil))+p.result(w, nil), "[][{}]")
	gives = []object{{}, {}}
	e := must(w.Run(t.Context(), nil))(t)
	wantText(t, e.Decode(&object{}), "has 2 items; decode it into a slice")
	wantText(t, e.DecodeNode("giv", &object{}), `did you mean "give"?`)
	gives = "text"
	e, err := w.Run(t.Context(), nil)
	wantText(t, err, `node "give": its result must be an object`)
	wantText(t, e.Decode(&[]object{}), "has not succeeded")
}

func TestATypesFailureIsTheStepsFailure(t *testing.T) {
	errMine, calls := errors.New("out of stock"), 0
	p := newProgram(t, echo,
		typeOf("fail", func(context.Context, *nightherd.Call) (any, error) {
			calls++
			return nil, fmt.Errorf("order: %w", errMine)
		}),
		typeOf("panic", func(context.Context, *nightherd.Call) (any, error) { panic("oh no") }),
		typeOf("exit", func(context.Context, *nightherd.Call) (any, error) { runtime.Goexit(); return nil, nil }))
	retry := params{"retryOnFail": true, "maxTries": 2, "waitBetweenTries": 0}
	retrying := p.build(nightherd.Node{Type: "echo", Params: params{"a": 1}}, nightherd.Node{Type: "fail", Settings: retry})
	e, err := retrying.Run(t.Context(), nil)
	if !errors.Is(err, errMine) || err.Error() != `node "fail": order: out of stock` || calls != 2 {
		t.Errorf("got %v after %d calls", err, calls)
	}
	var before struct{ A int }
	want(t, e.DecodeNode("echo", &before), nil)
	want(t, before.A, 1)
	want(t, p.status(e.ID), "error")

	continuing := p.build(nightherd.Node{Type: "fail", Settings: params{"onError": "continueRegularOutput"}})
	want(t, p.result(continuing, nil), `[{"error":"order: out of stock"}]`)
	_, err = p.build(nightherd.Node{Type: "panic"}).Run(t.Context(), nil)
	wantText(t, err, "panic: oh no", "graph_test.go")
	_, err = p.build(nightherd.Node{Type: "exit"}).Run(t.Context(), nil)
	wantText(t, err, "ended without a result")
}

func TestATypesItemsAreUntrustedUnlessItVouches(t *testing.T) {
	trusted := echo
	trusted.Name, trusted.Trusted = "vouch", true
	p := newProgram(t, echo, trusted)
	from := func(typ string) nightherd.Node { return nightherd.Node{Type: typ, Params: params{"a": "true"}} }
	run := nightherd.Command{Params: params{"command": nightherd.Expr("{{ $json.a }}")}}.Node("run")
	for _, nodes := range [][]nightherd.Node{{from("echo"), run}, {from("echo"), from("vouch"), run}} {
		_, err := p.Build(t.Context(), nightherd.Graph{Nodes: nodes})
		wantText(t, err, "untrusted data cannot be a command", `the output of "echo"`)
	}
	wantText(t, p.result(p.build(from("vouch"), run), nil), `"exitCode":0`)

	// For a file that is a warning, and the step is refused.
	const give, command = `{type: %s, parameters: {a: "true"}}, `, `{type: cliExecute, parameters: {command: "{{ $json.a }}"}}]`
	for _, before := range []string{fmt.Sprintf(give, "echo"), fmt.Sprintf(give+give, "echo", "vouch")} {
		w := must(p.Load(t.Context(), p.Workflow("["+before+command)))(t)
		_, err := w.Run(t.Context(), nil)
		wantText(t, w.Warnings(), "untrusted data cannot be a command")
		wantText(t, err, "untrusted data cannot be a command")
	}
}

func TestRestrictedModeHoldsForAProgram(t *testing.T) {
	t.Parallel()
	p := open(t, testenv.NewHost(t), nightherd.Options{Restricted: true, Types: []nightherd.NodeType{echo}})
	_, err := p.RunCommand(t.Context(), nightherd.Command{Program: "true", Sandbox: "none"})
	wantText(t, err, "restricted")
	code := nightherd.Node{Type: "code", Params: params{"jsCode": "return [{n: 6 * 7}]"}}
	w := p.build(code, nightherd.Node{Type: "echo", Params: params{"a": nightherd.Expr("{{ $json.n }}")}})
	want(t, p.result(w, nil), `[{"a":42}]`)
}

func TestRunsSideBySideKeepTheirOwnItemsAndEvents(t *testing.T) {
	const count = 8
	var arrived, runs sync.WaitGroup
	arrived.Add(count)
	p := newProgram(t, typeOf("meet", func(_ context.Context, call *nightherd.Call) (any, error) {
		call.Logf("%s", call.Item)
		arrived.Done()
		arrived.Wait()
		return call.Item, nil
	}))
	say := nightherd.Command{Program: "printf", Params: params{"args": []any{"%s", nightherd.Expr("{{ $json.n * 2 }}")}}}
	w, logged := p.build(nightherd.Node{Type: "meet"}, say.Node("say")), map[string]string{}
	ctx := nightherd.WithEvents(t.Context(), func(e nightherd.Event) {
		if e.Kind == nightherd.EventLog {
			logged[e.Execution] += e.Text
		}
	})
	executions, errs := make([]*nightherd.Execution, count), make([]error, count)
	for i := range count {
		runs.Go(func() { executions[i], errs[i] = w.Run(ctx, object{"n": i}) })
	}
	runs.Wait()
	listed := p.Nightherd("executions", "list").WantCode(0).Stdout
	for i, e := range executions {
		var result nightherd.CommandResult
		want(t, must(e, errs[i])(t).Decode(&result), nil)
		want(t, result.Stdout+logged[e.ID], fmt.Sprintf(`%d{"n":%d}`, 2*i, i))
		wantText(t, listed, e.ID)
	}
	wantText(t, p.Nightherd("logs", executions[3].ID).WantCode(0).Stdout, `{"n":3}`)
}
