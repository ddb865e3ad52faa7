package nightherd_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd"
)

func TestAStringThatIsNotUTF8IsRefused(t *testing.T) {
	const bad, refusal = "caf\xe9", ": it is not valid UTF-8"
	p := newProgram(t, echo, typeOf("give", func(context.Context, *nightherd.Call) (any, error) { return object{"file": bad}, nil }))
	type file struct{ Name string }
	for field, n := range map[string]nightherd.Node{
		`node "n": Command.Args[1]`:          nightherd.Command{Program: "ls", Args: []string{"-l", bad}}.Node("n"),
		`node "n": Command.Env["caf\xe9"]`:   nightherd.Command{Program: "ls", Env: map[string]string{bad: ""}}.Node("n"),
		`node "n": Command.Mounts[0].source`: nightherd.Command{Program: "ls", Mounts: []nightherd.Mount{{Source: bad}}}.Node("n"),
		`node "n": Agent.Prompt`:             nightherd.Agent{Prompt: bad}.Node("n"),
		`node "n": Agent.Schema`:             nightherd.Agent{Prompt: "p", Schema: json.RawMessage(`"` + bad + `"`)}.Node("n"),
		`node "n": the condition`:            nightherd.If("n", "{{ '"+bad+"' }}"),
		`node "echo": parameters.a.Name`:     {Type: "echo", Params: params{"a": &file{bad}}},
		`node "echo": settings.notes`:        {Type: "echo", Settings: params{"notes": bad}},
		`node "caf\xe9": its name`:           {Type: "echo", Name: bad},
	} {
		_, err := p.Build(t.Context(), nightherd.Graph{Nodes: []nightherd.Node{n}})
		wantText(t, err, field+refusal)
	}

	w := p.build(nightherd.Node{Type: "noOp"})
	for field, input := range map[string]any{
		`input[1].Name`:    []file{{"good"}, {bad}},
		`input["a"][0]`:    object{"a": []string{bad}},
		`input["caf\xe9"]`: object{bad: 1},
		`input.file.Name`:  struct{ file }{file{bad}},
		`input`:            json.RawMessage(`{"a": "` + bad + `"}`),
	} {
		e, err := w.Run(t.Context(), input)
		want(t, e, nil)
		wantText(t, err, field+refusal)
	}
	_, err := p.build(nightherd.Node{Type: "give"}).Run(t.Context(), nil)
	wantText(t, err, `node "give": encode its result["file"]`+refusal)
	wantText(t, p.Decide(t.Context(), p.waiting(approval), nightherd.Decision{Comment: bad}), "Decision.Comment"+refusal)

	// The replacement character is text like any other, and bytes go as base64.
	input := object{"a": "\ufffd", "b": []byte(bad), "c": json.RawMessage(`"\ufffd"`)}
	want(t, p.result(w, input), "[{\"a\":\"\ufffd\",\"b\":\"Y2Fm6Q==\",\"c\":\"\ufffd\"}]")
}

func TestAnErrorNamesWhatTheCallerHasWritten(t *testing.T) {
	p := newProgram(t)
	begins := func(err error, start string) {
		t.Helper()
		if !strings.HasPrefix(fmt.Sprint(err), start) {
			t.Errorf("got %v, want it to begin with %s", err, start)
		}
	}
	for start, c := range map[string]nightherd.Command{
		"Command.Sandbox: ":                    {Program: "true", Sandbox: "strct"},
		"Command.Network: ":                    {Program: "true", Network: "nne"},
		"Command.Program: ":                    {},
		"Command.Mounts[0]":                    {Program: "true", Mounts: []nightherd.Mount{{Source: "/usr", Destination: "rel"}}},
		"Command.AllowHosts: it needs Network": {Program: "true", AllowHosts: []string{"example.com"}},
		"Command.Network":                      {Program: "true", Sandbox: "none", Network: "isolated"},
		"parameters.isolationLevel: ":          {Program: "true", Params: params{"isolationLevel": "strct"}},
	} {
		_, err := p.RunCommand(t.Context(), c)
		begins(err, start)
	}
	_, err := p.RunAgent(t.Context(), nightherd.Agent{CLI: "claude", Prompt: "Do it.", Dir: p.Home + "/missing"})
	begins(err, "Agent.Dir: the folder")

	_, err = p.Build(t.Context(), nightherd.Graph{Name: "g", Nodes: []nightherd.Node{nightherd.If("n", "{{ 1 +* 2 }}")}})
	begins(err, `graph "g": node "n": the condition: `)
	misspelt := nightherd.Node{Name: "n", Type: "n8n-nodes-base.executeCommand", Params: params{"command": "true", "cwd": "/"}}
	_, err = p.Build(t.Context(), nightherd.Graph{Name: "g", Nodes: []nightherd.Node{misspelt}})
	begins(err, `graph "g": node "n": parameters.cwd`)
	w := p.build(nightherd.If("n", "{{ $json.a }}"))
	_, err = w.Run(t.Context(), object{"a": 1})
	begins(err, `node "n": the condition: expected the type boolean`)
	want(t, strings.HasSuffix(fmt.Sprint(err), "; compare it with something"), true)
}

func TestEnvIsStoredAndACredentialIsNot(t *testing.T) {
	p := newProgram(t)
	p.SetCredential("token", "httpHeaderAuth", map[string]string{"name": "X-Token", "value": realKey})
	c := shell(`printf %s "${#TOKEN}"`)
	c.Env = map[string]string{"TOKEN": "in-plain-text"}
	want(t, must(p.RunCommand(t.Context(), c))(t).Stdout, "13")
	c.Params = params{"env": params{"TOKEN": nightherd.Expr("{{ $credentials.httpHeaderAuth.value }}")}}
	want(t, must(p.RunCommand(t.Context(), c))(t).Stdout, fmt.Sprint(len(realKey)))
	want(t, p.Close(), nil)

	var stored strings.Builder
	want(t, filepath.WalkDir(p.State, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			stored.Write(must(os.ReadFile(path))(t))
		}
		return err
	}), nil)
	want(t, strings.Contains(stored.String(), "in-plain-text"), true)
	want(t, strings.Contains(stored.String(), realKey), false)
}
