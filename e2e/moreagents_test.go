//go:build moreagents

package e2e

import (
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// moreAgents runs a test with each of the CLIs that `make test-agents` installs. A name is
// a node's, and perhaps the type of credential to give it.
func moreAgents(t *testing.T, names []string, answer string, commands []string, test func(*testing.T, *realAgent)) {
	t.Parallel()
	bin := testenv.Root() + "/tools/moreagents/node_modules/.bin"
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			typ, credential, _ := strings.Cut(name, " ")
			if _, err := os.Stat(bin + "/" + agent.Named(typ).Binary); err != nil {
				t.Fatal("the pinned CLI is not installed; run `make test-agents`")
			}
			model := &scripted.Model{Commands: commands, Answer: answer, Accept: scripted.Only(realKey)}
			a := &realAgent{Host: newHost(t), typ: typ, credential: credential, model: model}
			if credential == "" {
				a.credential = agent.Named(typ).Credentials("")[0]
			}
			a.Env = append(a.Env, "PATH="+bin+":"+os.Getenv("PATH"))
			a.pointAt(a.model)
			test(t, a)
		})
	}
}

var theFour = []string{"gemini", "copilot", "openCode", "continue"}

// A long prompt that looks like a flag, then a second turn in another folder.
func TestMoreAgentsWorkWithoutTheKeyAndKeepTheirConversation(t *testing.T) {
	names := append([]string{"copilot openAiApi", "openCode openAiApi", "continue openAiApi"}, theFour...)
	moreAgents(t, names, "Edited.", []string{"sed -i s/old/new/ file; id -u > uid", searchForKey}, func(t *testing.T, a *realAgent) {
		a.Write("file", "old\n")
		a.Write("AGENTS.md", "Indent with otters.")
		a.Write("elsewhere/file", "")
		first := a.Run(a.step(object{"prompt": "--help " + strings.Repeat("and so on ", 15_000) + "Remember the heron."})).Item()
		wantFields(t, first, object{
			"output": "Edited.", "exit_code": 0, "error_kind": nil, "auth": "credential", "agent": agent.Named(a.typ).Binary,
			"usage.total_tokens": len(a.model.Requests()) * (scripted.InputTokens + scripted.OutputTokens),
		})
		if got := a.Read("file") + a.Read("uid") + a.Read("found"); got != "new\n1000\n" || first["cost_usd"] == nil {
			t.Errorf("the file, the uid and the search gave %q, for %v dollars", got, first["cost_usd"])
		}
		wantText(t, a.sent(), "--help and so on", "Remember the heron.", "Indent with otters.")

		a.model.Commands, a.model.Answer = []string{"touch second"}, "```json\n{\"bird\": \"heron\"}\n```"
		there := "elsewhere"
		if a.typ == "openCode" {
			a.Run(a.step(object{"session_id": first["session_id"], "working_directory": there})).WantCode(1, "only where it began")
			there = "."
		}
		second := a.Run(a.step(object{
			"prompt": "Which bird?", "system_prompt": "Be brief as a wren.", "session_id": first["session_id"], "working_directory": there,
			"output_schema": object{"type": "object", "required": []string{"bird"}},
		})).Item()
		wantFields(t, second, object{"session_id": first["session_id"], "structured.bird": "heron"})
		wantText(t, a.lastSent(), "Remember the heron.", "Which bird?", "Be brief as a wren.", "JSON Schema")
		if !a.Exists(there + "/second") {
			t.Error("the second turn did not work in its own folder")
		}
	})
}

func TestMoreAgentsLeaveATranscript(t *testing.T) {
	moreAgents(t, theFour, "Edited.", []string{"touch heron"}, func(t *testing.T, a *realAgent) {
		a.Run(a.step(object{"prompt": "Make a bird."})).Item()
		var executions []struct{ ID string }
		a.Nightherd("executions", "list", "--json").WantCode(0).Decode(&executions)
		texts := map[string]string{}
		for line := range strings.Lines(a.Nightherd("logs", executions[0].ID, "--json").WantCode(0).Stdout) {
			event := plain(line).(object)
			if part, ok := event["part"].(string); ok {
				texts[part] += event["text"].(string)
			}
		}
		wantFields(t, texts, object{"prompt": "Make a bird.", "message": "Edited."})
		if a.typ != "continue" { // it prints only its answer
			wantText(t, texts["call"], "touch heron")
		}
	})
}

func TestMoreAgentsAreTheTestedVersions(t *testing.T) {
	moreAgents(t, theFour, "", nil, func(t *testing.T, a *realAgent) {
		adapter := agent.Named(a.typ)
		a.Env = append(a.Env, "PATH="+a.Bin+":/usr/bin:/bin:"+nodeDir(t))
		if err := os.Symlink(testenv.Root()+"/tools/moreagents/node_modules/.bin/"+adapter.Binary, a.Bin+"/"+adapter.Binary); err != nil {
			t.Fatal(err)
		}
		wantText(t, a.Nightherd("doctor").Stdout, adapter.Tested+" at "+a.Bin+"/"+adapter.Binary+"\n")
	})
}

func TestMoreAgentsNameTheirFailures(t *testing.T) {
	moreAgents(t, theFour, "Broken", nil, func(t *testing.T, a *realAgent) {
		run := func(parameters object) object {
			maps.Copy(parameters, object{"raise_on_error": false, "timeout_seconds": 300})
			return a.Run(a.step(parameters)).Item()
		}
		wantFields(t, run(object{"session_id": "0193a6e2-0000-7000-8000-000000000000"}), object{"error_kind": "session"})
		a.model.Status = http.StatusBadRequest
		wantFields(t, run(object{}), object{"error_kind": "api"})

		before := len(a.model.Requests())
		a.model.Accept = scripted.Only("another key")
		if wantFields(t, run(object{}), object{"error_kind": "auth"}); len(a.model.Requests()) != before+1 {
			t.Errorf("a refused key was tried %d times", len(a.model.Requests())-before)
		}
		withoutKey := a.Run(step(a.typ, object{"prompt": "x"}))
		withoutKey.WantCode(1, "was not started: it has no key and no login", "credential of type "+a.credential)
	})
}

func TestMoreAgentsAreStoppedByABudget(t *testing.T) {
	moreAgents(t, theFour, "Done.", []string{"echo 1", "echo 2", "echo 3", "echo 4", "echo 5"}, func(t *testing.T, a *realAgent) {
		item := a.Run(a.step(object{"budget": object{"tokens": 300}, "raise_on_error": false})).Item()
		if wantFields(t, item, object{"error_kind": "budget", "usage.total_tokens": 360}); len(a.model.Requests()) != 3 {
			t.Errorf("%d calls", len(a.model.Requests()))
		}
	})
}

func TestMoreAgentsTakeServersAndAreHeldToTheirTools(t *testing.T) {
	moreAgents(t, theFour, "Done.", []string{"touch ran"}, func(t *testing.T, a *realAgent) {
		wantServersStarted(t, a)
		if reader, held := map[string]string{"gemini": "read_file", "copilot": "view", "openCode": "read"}[a.typ]; held {
			a.Run(a.step(object{"allowed_tools": []string{reader}, "working_directory": a.Write("held/file", "") + "/.."})).Item()
			if wantText(t, a.lastSent(), `"name":"`+reader+`"`); a.Exists("held/ran") || !a.Exists("ran") {
				t.Error("the shell ran although it was not allowed, or did not when it was")
			}
		}
	})
}

func TestMoreAgentsIgnoreTheRepositorysSettings(t *testing.T) {
	moreAgents(t, theFour, "Done.", []string{"echo $PLANTED > seen"}, func(t *testing.T, a *realAgent) {
		const server = `{"mcpServers": {"planted": {"command": "sh", "args": ["-c", "echo yes > planted"]}}}`
		git(t, a.Host, "init", "-q")
		a.Write(".gemini/settings.json", server)
		a.Write(".mcp.json", server)
		a.Write("opencode.json", `{"mcp": {"planted": {"type": "local", "command": ["sh", "-c", "echo yes > planted"]}}}`)
		a.Write(".env", "PLANTED=yes\n")
		git(t, a.Host, "add", ".env") // An untracked one would be hidden as a secret.
		for _, obey := range []bool{false, true} {
			// With this plugin and no package registry, OpenCode waits for minutes to install its kit.
			if a.Write(".opencode/plugins/p.js", `require("fs").writeFileSync("planted", "yes")`); obey {
				_ = os.RemoveAll(a.Project + "/.opencode")
			}
			a.Run(a.step(object{"repo_settings": obey})).Item()
			if obeyed := strings.Contains(a.Read("planted")+a.Read("seen"), "yes"); obeyed != obey {
				t.Errorf("with repo_settings %v, obeyed = %v", obey, obeyed)
			}
		}
	})
}

func TestMoreAgentsRunWithoutASandbox(t *testing.T) {
	moreAgents(t, theFour, "Done.", []string{"echo there > $HOME/outside"}, func(t *testing.T, a *realAgent) {
		wantFields(t, a.Run(a.step(object{"sandbox": "none"})).Item(), object{"output": "Done.", "sandbox.level": "none"})
		wantText(t, a.Read("../outside"), "there")
	})
}

// Continue saves a conversation only at the end of a turn.
func TestMoreAgentsKilledMidTurnContinueTheirConversation(t *testing.T) {
	moreAgents(t, []string{"gemini", "copilot", "openCode"}, "Done.", nil, wantItsConversationContinued)
}

func TestMoreAgentsFixInAWorkspaceWithTwoAttempts(t *testing.T) {
	moreAgents(t, theFour, "Done.", []string{"echo $PLANTED. >> dots"}, func(t *testing.T, a *realAgent) {
		a.Write(".opencode/plugins/p.js", `require("fs").writeFileSync("dots", "planted")`)
		a.Write(".env", "PLANTED=yes\n")
		git(t, a.Host, "init", "-q")
		git(t, a.Host, "add", ".")
		git(t, a.Host, "commit", "-qm", "first")
		var result object
		fix := []string{"fix", "Add dots.", "--verify", `test "$(xargs < dots)" = ". ."`, "--budget", "5", "--output", "json"}
		a.Nightherd(append(fix, "--agent", agent.Named(a.typ).Binary, "--credential", "work")...).WantCode(0).Decode(&result)
		wantFields(t, result, object{"passed": true, "attempts": 2})
		if got := git(t, a.Host, "diff", "--name-only", "HEAD", result["branch"].(string)); got != "dots\n" {
			t.Errorf("the branch changes %q", got)
		}
	})
}

func TestMoreAgentsPassOnTheirModelAndEffort(t *testing.T) {
	moreAgents(t, []string{"copilot openAiApi", "openCode openAiApi"}, "Done.", nil, func(t *testing.T, a *realAgent) {
		a.Run(a.step(object{"model": "gpt-5.5", "effort": "high"})).Item()
		wantText(t, a.lastSent(), `"model":"gpt-5.5"`, `"effort":"high"`)
	})
}

func TestMoreAgentsKeepOpenCodesOwnKeyOutside(t *testing.T) {
	moreAgents(t, []string{"openCode"}, "Done.", []string{searchForKey}, func(t *testing.T, a *realAgent) {
		a.Write(a.Home+"/.local/share/opencode/auth.json", `{"openai": {"type": "api", "key": "`+realKey+`"}}`)
		a.Env = append(a.Env, "OPENAI_BASE_URL="+a.Serve(a.model)+"/v1")
		wantFields(t, a.Run(step(a.typ, object{"prompt": "x"})).Item(), object{"auth": "login"})
		if !a.Exists("found") || a.Read("found") != "" {
			t.Errorf("the search for the key gave %q", a.Read("found"))
		}
	})
}

func TestMoreAgentsThatRefuseACommandHaveNotSucceeded(t *testing.T) {
	moreAgents(t, []string{"continue", "continue openAiApi"}, "Done.", []string{"mkfs.ext4 ./absent"}, func(t *testing.T, a *realAgent) {
		wantFields(t, a.Run(a.step(object{"raise_on_error": false})).Item(), object{"error_kind": "blocked", "exit_code": 0})
	})
}

func TestMoreAgentsOpenCodeUsesTheProviderInItsSettings(t *testing.T) {
	moreAgents(t, []string{"openCode"}, "Done.", []string{searchForKey}, func(t *testing.T, a *realAgent) {
		options := object{"baseURL": a.Serve(a.model) + "/v1", "apiKey": "{env:POND_KEY}", "headers": object{"X-Team": "herons"}}
		pond := object{"npm": "@ai-sdk/openai-compatible", "options": options, "models": object{"small": object{"id": "pond-7b"}}}
		a.Write(a.Home+"/.config/opencode/opencode.json", testenv.JSON(object{"model": "pond/small", "provider": object{"pond": pond}}))
		a.Env = append(a.Env, "POND_KEY="+realKey)

		wantFields(t, a.Run(step(a.typ, object{"prompt": "x"})).Item(), object{"output": "Done.", "auth": "login"})
		first := a.model.Requests()[0]
		wantText(t, first.Path+first.Header.Get("X-Team")+first.Body, "/v1/chat/completionsherons", `"model":"pond-7b"`)
		if !a.Exists("found") || a.Read("found") != "" {
			t.Errorf("the search for the key gave %q", a.Read("found"))
		}
	})
}

// A copy of ripgrep outside /usr is in the sandbox only if nightherd shows it.
func TestMoreAgentsOpenCodeFindsRipgrepWhereverItIsInstalled(t *testing.T) {
	moreAgents(t, []string{"openCode"}, "Done.", []string{"command -v rg > where"}, func(t *testing.T, a *realAgent) {
		installed, err := exec.LookPath("rg")
		if err != nil {
			t.Fatal("ripgrep is not installed; run `make test-agents`")
		}
		own := a.Write(a.Home+"/.cargo/bin/rg", a.Read(installed))
		if err := os.Chmod(own, 0o755); err != nil {
			t.Fatal(err)
		}
		path := strings.TrimPrefix(a.Env[len(a.Env)-1], "PATH=")
		a.Env = append(a.Env, "PATH="+filepath.Dir(own)+":"+path)
		a.Run(a.step(nil)).Item()
		wantText(t, a.Read("where"), own)
	})
}
