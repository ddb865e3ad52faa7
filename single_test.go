package nightherd_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd"
	"github.com/nightherd-dev/nightherd/internal/sandbox/supervisor"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

const realKey = "sk-test-the-real-key-0123456789"

// eachAgent runs a test with the real Claude Code and Codex. The key is stored once the runner is open.
func eachAgent(t *testing.T, answer string, commands []string, test func(*testing.T, *program, nightherd.Agent, *scripted.Model)) {
	t.Parallel()
	for cli, api := range map[string][2]string{"claude": {"anthropicApi", ""}, "codex": {"openAiApi", "/v1"}} {
		t.Run(cli, func(t *testing.T) {
			p, model := newProgram(t), &scripted.Model{Commands: commands, Answer: answer, Accept: scripted.Only(realKey)}
			p.SetCredential("work", api[0], map[string]string{"apiKey": realKey, "url": p.Serve(model) + api[1]})
			test(t, p, nightherd.Agent{CLI: cli, Prompt: "Do it.", Dir: p.Project, Credential: "work"}, model)
		})
	}
}

func lastRequest(model *scripted.Model) string {
	requests := model.Requests()
	return requests[len(requests)-1].Body
}

func TestARealAgentWorksWithoutItsKey(t *testing.T) {
	commands := []string{"echo new > file; env > env"}
	eachAgent(t, "Edited.", commands, func(t *testing.T, p *program, a nightherd.Agent, model *scripted.Model) {
		var events strings.Builder
		ctx := nightherd.WithEvents(t.Context(), func(e nightherd.Event) { fmt.Fprintln(&events, e.Kind, e.Text) })
		a.Prompt, a.SystemPrompt, a.Sandbox = "={{ 6 * 7 }} and {{ $json.x }}", "Be brief.", "strict"
		a.Model = map[string]string{"claude": "claude-sonnet-4-5", "codex": "gpt-5"}[a.CLI]
		r := must(p.RunAgent(ctx, a))(t)
		want(t, fmt.Sprintln(r.Output, *r.ExitCode, r.CLI, r.ErrorKind), "Edited. 0 "+a.CLI+" \n")
		want(t, r.Sandbox.Level, "strict")
		want(t, r.Sandbox.Network, "allowlist")
		const input, output = 2 * scripted.InputTokens, 2 * scripted.OutputTokens
		want(t, r.Usage, nightherd.Usage{Input: input, Output: output, Total: input + output})
		want(t, r.CostUSD != nil && *r.CostUSD > 0 && r.Duration > time.Millisecond, true)
		want(t, p.Read("file"), "new\n")
		wantText(t, lastRequest(model), a.Prompt, a.SystemPrompt, a.Model)
		wantText(t, events.String(), "activity", "echo new > file", "transcript Edited.")
		wantText(t, p.Read("env"), "nightherd-placeholder-")
		want(t, strings.Contains(p.Read("env")+events.String(), realKey), false)
		wantText(t, p.Nightherd("executions", "list").WantCode(0).Stdout, "agent", "success")

		first := a.Prompt
		a.Prompt, a.SessionID = "And now this.", r.SessionID
		must(p.RunAgent(ctx, a))(t)
		wantText(t, lastRequest(model), first, a.Prompt)
	})
}

func TestARealAgentsAnswerFitsItsSchema(t *testing.T) {
	eachAgent(t, `{"issues":3}`, nil, func(t *testing.T, p *program, a nightherd.Agent, _ *scripted.Model) {
		a.Schema = json.RawMessage(`{
			"type": "object",
			"properties": {"issues": {"type": "integer"}},
			"required": ["issues"],
			"additionalProperties": false
		}`)
		want(t, string(must(p.RunAgent(t.Context(), a))(t).Structured), `{"issues":3}`)
	})
}

func TestARealAgentsFailureIsAnErrorAndAResult(t *testing.T) {
	eachAgent(t, "", nil, func(t *testing.T, p *program, a nightherd.Agent, model *scripted.Model) {
		model.Accept = scripted.Only("another key")
		r, err := p.RunAgent(t.Context(), a)
		isAuthFailure := r != nil && r.ErrorKind == nightherd.ErrorKindAuth && err != nil && r.Error == err.Error()
		if !isAuthFailure || strings.Contains(fmt.Sprint(r, err), realKey) {
			t.Fatalf("got %+v, %v", r, err)
		}
		wantText(t, p.Nightherd("executions", "list").WantCode(0).Stdout, "error")

		a.Params = params{"raise_on_error": false}
		if r, err = p.RunAgent(t.Context(), a); r == nil || r.ErrorKind != "auth" || err == nil {
			t.Errorf("told not to raise, got %+v, %v", r, err)
		}
	})
}

func TestAMissingAgentIsAnErrorAndNoResult(t *testing.T) {
	p := newProgram(t)
	r, err := p.RunAgent(t.Context(), nightherd.Agent{CLI: "agy", Prompt: "Do it.", Dir: p.Project})
	want(t, r, nil)
	wantText(t, err, "Install and authenticate the agy CLI")
}

func TestCancellingKillsARealAgentsCommands(t *testing.T) {
	eachAgent(t, "", []string{"touch began; sleep 1000"}, func(t *testing.T, p *program, a nightherd.Agent, _ *scripted.Model) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		ended := make(chan error)
		go func() {
			_, err := p.RunAgent(ctx, a)
			ended <- err
		}()
		testenv.Await(t, "the agent's command", func() bool { return p.Exists("began") })
		want(t, worksIn(p.Project), true)
		cancel()
		want(t, errors.Is(<-ended, context.Canceled), true)
		want(t, worksIn(p.Project), false)
		wantText(t, p.Nightherd("executions", "list").WantCode(0).Stdout, "cancelled")
	})
}

// worksIn reports whether a process has a folder as its current one. A supervisor does not count,
// since it exits only after it has reported that all the others have.
func worksIn(dir string) bool {
	processes, _ := os.ReadDir("/proc")
	return slices.ContainsFunc(processes, func(p os.DirEntry) bool {
		current, _ := os.Readlink("/proc/" + p.Name() + "/cwd")
		line, _ := os.ReadFile("/proc/" + p.Name() + "/cmdline")
		return current == dir && len(line) > 0 && !strings.Contains(string(line), supervisor.Arg)
	})
}

func TestACommandIsStoppedByItsContextByCloseAndByTheCommandLine(t *testing.T) {
	t.Parallel()
	errMine := errors.New("my reason")
	for _, by := range []string{"context", "close", "command line"} {
		t.Run(by, func(t *testing.T) {
			p := newProgram(t)
			c := shell("trap '' TERM; touch began; sleep 1000")
			c.Mounts = []nightherd.Mount{{Source: p.Project, Writable: true}}
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			ids, ended := make(chan string, 10), make(chan error, 1)
			go func() {
				_, err := p.RunCommand(nightherd.WithEvents(ctx, func(e nightherd.Event) { ids <- e.Execution }), c)
				ended <- err
			}()
			id := <-ids
			testenv.Await(t, "the command", func() bool { return p.Exists("began") })
			want(t, worksIn(p.Project), true)
			switch by {
			case "context":
				cancel(errMine)
			case "close":
				p.Close()
				_, err := p.RunCommand(t.Context(), c)
				wantText(t, err, "the runner is closed")
			default:
				cmd := p.Command("cancel", id)
				cmd.Dir = p.Home
				p.Finish(cmd).WantCode(0)
			}
			err := <-ended
			if !errors.Is(err, context.Canceled) || errors.Is(err, errMine) != (by == "context") {
				t.Errorf("got %v", err)
			}
			want(t, strings.HasSuffix(err.Error(), "my reason"), by == "context")
			want(t, worksIn(p.Project), false)
			want(t, p.status(id), "cancelled")
		})
	}
}

func TestACommandSeesItsMountsAndNeverTheStateFolder(t *testing.T) {
	p := newProgram(t)
	p.Write("file", "content")
	p.Write(p.Home+"/.local/state/other", "other")
	c := shell("cat file /state/other; ls -A /state/nightherd; touch file 2>/dev/null || echo read-only >&2; exit 3")
	c.Mounts, c.Network = []nightherd.Mount{{Source: p.Project}, {Source: p.Home + "/.local/state", Destination: "/state"}}, "isolated"
	r := must(p.RunCommand(t.Context(), c))(t)
	want(t, fmt.Sprint(r.Stdout, " ", r.Stderr, r.ExitCode), "contentother read-only\n3")
	want(t, slices.Contains(r.Sandbox.Namespaces, "net"), true)
	want(t, r.Sandbox.Limits["memory"].Max, 512<<20)

	c = nightherd.Command{Program: "sleep", Args: []string{"1000"}, Timeout: 50 * time.Millisecond}
	r = must(p.RunCommand(t.Context(), c))(t)
	want(t, r.KillReason, "timeout")
	want(t, r.Duration >= c.Timeout/2, true)
	_, err := p.RunCommand(t.Context(), nightherd.Command{Program: "true", Mounts: []nightherd.Mount{{Source: p.Home + "/missing"}}})
	wantText(t, err, "missing")
	_, err = p.RunCommand(t.Context(), nightherd.Command{Program: "true", Params: params{"outputFormat": "json"}})
	wantText(t, err, "parse its Stdout")
}

func TestACommandReachesOnlyTheHostsThatItIsAllowed(t *testing.T) {
	p := newProgram(t)
	serve := func() string {
		return strings.TrimPrefix(p.Serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})), "http://")
	}
	allowed, other := serve(), serve()
	c := shell(`for host; do curl -s --noproxy '' -o /dev/null -w '%{http_code} ' "http://$host"; done`)
	c.Args, c.Network, c.AllowHosts = append(c.Args, "sh", allowed, other), "allowlist", []string{allowed}
	r := must(p.RunCommand(t.Context(), c))(t)
	want(t, fmt.Sprint(r.Stdout, r.RefusedHosts), "200 403 ["+other+"]")
}
