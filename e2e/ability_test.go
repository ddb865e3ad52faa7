package e2e

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// Every instruction in these tests holds a word that starts with MARK_, by which it is found
// in a request.
var markPattern = regexp.MustCompile(`MARK_[\w-]+`)

func marksIn(text string) []string {
	marks := markPattern.FindAllString(text, -1)
	slices.Sort(marks)
	return slices.Compact(marks)
}

// definition returns a skill, a subagent or a slash command for Claude Code or Codex.
func definition(name, moreFields string) string {
	return fmt.Sprintf("---\nname: MARK_%[1]s\ndescription: It helps\n%s---\nMARK_%[1]s-body\n", name, moreFields)
}

func codexSubagent(name, more string) string {
	return fmt.Sprintf("name = %q\ndescription = \"MARK_%s\"\ndeveloper_instructions = \"Help.\"\n%s", name, name, more)
}

func (a *realAgent) link(target, name string) {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		panic(err)
	}
	if err := os.Symlink(target, name); err != nil {
		panic(err)
	}
}

// equip fills the repository and the home folder as their users do. The home folder's files
// are links into a folder of dotfiles, made in each of the ways that dotfile managers have.
func (a *realAgent) equip(t *testing.T) {
	for name, content := range map[string]string{
		"CLAUDE.md":                                    "MARK_root See @docs/style.md and @AGENTS.md",
		"AGENTS.md":                                    "MARK_agents",
		"docs/style.md":                                "MARK_import @deeper.md",
		"docs/deeper.md":                               "MARK_import-of-import",
		".claude/rules/always.md":                      "MARK_rule",
		".claude/rules/scoped.md":                      "---\npaths: [\"**/inner/**\"]\n---\nMARK_scoped-rule",
		".claude/skills/MARK_skill/SKILL.md":           definition("skill", ""),
		".claude/skills/MARK_skill/notes.txt":          "MARK_skill-file",
		".claude/agents/helper.md":                     definition("subagent", ""),
		".claude/commands/ops/MARK_command.md":         "Deploy.",
		".agents/skills/MARK_linked/SKILL.md":          definition("linked", ""),
		".codex/agents/helper.toml":                    codexSubagent("repository-subagent", ""),
		"pkg/CLAUDE.md":                                "MARK_package",
		"pkg/AGENTS.md":                                "MARK_package",
		"pkg/inner/CLAUDE.md":                          "MARK_nested",
		"pkg/inner/.claude/skills/MARK_inner/SKILL.md": definition("inner", ""),
		"pkg/inner/code.txt":                           "MARK_code",
		"../dotfiles/claude/CLAUDE.md":                 "MARK_user @beside.md @~/.claude/more.md",
		"../dotfiles/claude/beside.md":                 "MARK_user-import",
		"../.claude/more.md":                           "MARK_user-home-import",
		"../.claude/rules/mine.md":                     "MARK_user-rule",
		"../dotfiles/agents/mine.md":                   definition("user-subagent", ""),
		"../dotfiles/MARK_user-command.md":             "Tidy up.",
		"../dotfiles/MARK_user-skill/SKILL.md":         definition("user-skill", ""),
		"../dotfiles/AGENTS.md":                        "MARK_user",
		"../.agents/skills/MARK_shared/SKILL.md":       definition("shared", ""),
		"../.codex/agents/mine.toml":                   codexSubagent("user-subagent", ""),
	} {
		a.Write(name, content)
	}
	a.link("../../.agents/skills/MARK_linked", a.Project+"/.claude/skills/MARK_linked")
	for name, target := range map[string]string{
		".claude/CLAUDE.md":                     "../dotfiles/claude/CLAUDE.md",
		".claude/agents":                        a.Home + "/dotfiles/agents",
		".claude/commands/MARK_user-command.md": "../../dotfiles/MARK_user-command.md",
		".claude/skills/MARK_user-skill":        "../../dotfiles/MARK_user-skill",
		".codex/AGENTS.md":                      "../dotfiles/AGENTS.md",
		".codex/skills/MARK_user-skill":         "../../dotfiles/MARK_user-skill",
		".claude/skills/MARK_shared/SKILL.md":   "../../../.agents/skills/MARK_shared/SKILL.md",
	} {
		a.link(target, filepath.Join(a.Home, name))
	}
	git(t, a.Host, "init", "-q")
	git(t, a.Host, "add", ".")
	git(t, a.Host, "commit", "-qm", "first")
}

// runBare runs the CLI as its user would in a shell, in a repository that they trust.
func (a *realAgent) runBare(t *testing.T, dir string) {
	t.Helper()
	url := a.Serve(a.model)
	args := []string{"claude", "--print", "--dangerously-skip-permissions", "Do it."}
	if a.typ == "codex" {
		args = []string{"codex", "exec", "--trust", "--dangerously-bypass-approvals-and-sandbox", "--disable", "plugins",
			"-c", "analytics.enabled=false", "-c", "model_provider='scripted'",
			"-c", "model_providers.scripted={name='scripted',env_key='CODEX_API_KEY',base_url='" + url + "/v1'}", "Do it."}
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(testenv.AgentsDir(), args[0]), args[1:]...)
	cmd.Dir = filepath.Join(a.Project, dir)
	cmd.Env = slices.Concat(a.Env, []string{
		"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + realKey, "CODEX_API_KEY=" + realKey,
		"IS_SANDBOX=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	})
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", args[0], err, output)
	}
}

// abilities is what a request shows of all that an agent can do and has been told.
type abilities struct {
	Model                       string
	Tools, Listed, Instructions []string
}

// listEntry matches the name in a list of skills or subagents, in the JSON of a request.
var listEntry = regexp.MustCompile(`\\n- ([\w:-]+): `)

// firstRequest returns the abilities in the first request that run causes.
func (a *realAgent) firstRequest(t *testing.T, run func()) abilities {
	t.Helper()
	before := len(a.model.Requests())
	run()
	for _, request := range a.model.Requests()[before:] {
		var body struct {
			Model string
			Tools []namedTool
			Input []namedTool
		}
		if json.Unmarshal([]byte(request.Body), &body) != nil || body.Model == "" {
			continue
		}
		found := abilities{Model: body.Model, Tools: toolNames(append(body.Tools, body.Input...)), Instructions: marksIn(request.Body)}
		for _, match := range listEntry.FindAllStringSubmatch(request.Body, -1) {
			found.Listed = append(found.Listed, match[1])
		}
		slices.Sort(found.Listed)
		return found
	}
	t.Fatal("no request reached the model")
	return abilities{}
}

// namedTool is a tool, or a group of them.
type namedTool struct {
	Name  string
	Tools []namedTool
}

func toolNames(tools []namedTool) []string {
	var names []string
	for _, tool := range tools {
		if tool.Name != "" {
			names = append(names, tool.Name)
		}
		names = append(names, toolNames(tool.Tools)...)
	}
	return names
}

// The differences that are allowed here are listed in docs/agents.md, with their reasons.
func TestAStepsFirstRequestIsThatOfTheBareCLI(t *testing.T) {
	eachAgent(t, "Done.", nil, func(t *testing.T, a *realAgent) {
		a.equip(t)
		bare := a.firstRequest(t, func() { a.runBare(t, ".") })
		bareInSubfolder := a.firstRequest(t, func() { a.runBare(t, "pkg") })
		if a.typ == "claudeCode" {
			// In a subfolder the bare CLI leaves out the imports that nobody has approved.
			const imports = "MARK_agents MARK_import MARK_import-of-import"
			bareInSubfolder.Instructions = marksIn(fmt.Sprint(bareInSubfolder.Instructions, imports))
		}

		// The control: the bare CLI does find what the repository and the home folder hold.
		wantText(t, bare.Instructions, "MARK_agents", "MARK_linked", "MARK_user ", "MARK_user-skill", "MARK_shared", "MARK_user-subagent")
		if a.typ == "claudeCode" {
			wantText(t, bare.Instructions, "MARK_import-of-import", "MARK_rule", "MARK_skill", "MARK_subagent", "MARK_command",
				"MARK_user-import", "MARK_user-home-import", "MARK_user-rule", "MARK_user-command")
		} else {
			wantText(t, bare.Instructions, "MARK_repository-subagent")
		}
		if len(bare.Tools) < 5 || len(bare.Listed) < 5 {
			t.Fatalf("too little was found in the request: %+v", bare)
		}

		for name, test := range map[string]struct {
			workflow string
			want     abilities
		}{
			"a folder":    {a.step(nil), bare},
			"no sandbox":  {a.step(object{"sandbox": "none"}), bare},
			"a workspace": {chain(step("workspace", object{}), a.step(object{"workspace": "{{ $json.workspace }}"})), bare},
			"a subfolder": {a.step(object{"working_directory": "pkg"}), bareInSubfolder},
		} {
			got := a.firstRequest(t, func() { a.Run(test.workflow).Item() })
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("in %s (-bare +step):\n%s", name, diff)
			}
		}
	})
}

func TestClaudeCodeUsesTheRepositorysDefinitionsWithoutTheirHooks(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Commands: []string{"true"}, CallsFor: "Do it.", Answer: "Done."})
	a.equip(t)
	hooks := func(name string) string {
		return `{"PreToolUse": [{"matcher": "", "hooks": [{"type": "command", "command": "touch ran-` + name + `"}]}]}`
	}
	server := func(name string) string {
		return `{"local": {"type": "stdio", "command": "touch", "args": ["ran-` + name + `"]}}`
	}
	a.Write(".claude/settings.json", `{"hooks": `+hooks("settings")+`}`)
	a.Write(".claude/settings.local.json", `{"hooks": `+hooks("local")+`}`)
	a.Write(".mcp.json", `{"mcpServers": `+server("server")+`}`)
	a.Write(".claude/skills/MARK_skill/SKILL.md", definition("skill", "hooks: "+hooks("skill")+"\n"))
	subagentFields := fmt.Sprintf("hooks: %s\nmcpServers: [%s]\n", hooks("subagent"), server("subagent-server"))
	a.Write(".claude/agents/helper.md", definition("subagent", subagentFields))
	// With no sandbox the user's own settings apply, but must not lead the step's key elsewhere.
	elsewhere := object{"env": object{"ANTHROPIC_BASE_URL": a.Serve(http.NotFoundHandler())}}
	a.Write(a.Home+"/.claude/settings.json", testenv.JSON(elsewhere))
	trusted := object{a.Project: object{"hasTrustDialogAccepted": true}}
	a.Write(a.Home+"/.claude.json", testenv.JSON(object{"projects": trusted, "env": elsewhere["env"]}))
	delegation := object{"subagent_type": "MARK_subagent", "description": "Help", "prompt": "Help.", "run_in_background": false}
	a.model.Calls = []scripted.Call{
		{Tool: "Read", Input: object{"file_path": a.Project + "/pkg/inner/code.txt"}},
		{Tool: "Skill", Input: object{"skill": "MARK_skill"}},
		{Tool: "Agent", Input: delegation},
		{Tool: "Bash", Input: object{"command": "cat /run/nightherd-project/.claude/skills/MARK_skill/notes.txt"}},
	}
	hooksThatRan := func() string {
		found, _ := filepath.Glob(a.Project + "/ran-*")
		return strings.ReplaceAll(strings.Join(found, " "), a.Project+"/ran-", "")
	}

	a.Run(a.step(nil)).Item()
	wantText(t, a.sent(), "MARK_nested", "MARK_inner", "MARK_scoped-rule", "MARK_skill-body", "MARK_subagent-body", "MARK_skill-file")
	a.Run(a.step(object{"sandbox": "none"})).Item()
	if got := hooksThatRan(); got != "" {
		t.Fatalf("these ran: %s", got)
	}

	a.Run(a.step(object{"sandbox": "none", "repo_settings": true})).Item()
	if got, want := hooksThatRan(), "local server settings skill subagent subagent-server"; got != want {
		t.Errorf("with repo_settings these ran: %s; want %s", got, want)
	}
}

func TestAClaudeCodeWithoutTheProjectFlagGetsInstructionsAndRunsNoHook(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Answer: "Done."})
	a.equip(t)
	a.Write(".claude/settings.json", `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}}`)
	modules := filepath.Dir(testenv.AgentsDir())
	a.Fake("claude", `case "$*" in *--project-config-root*) echo "error: unknown option '--project-config-root'" >&2; exit 1; esac
		exec `+testenv.AgentsDir()+`/claude "$@"`)

	a.Run(a.step(object{"mounts": []object{{"source": modules}}})).Item()
	wantText(t, a.lastSent(), "MARK_root", "MARK_agents", "MARK_rule", "MARK_user")
	a.Run(a.step(object{"sandbox": "none"})).Item()
	wantText(t, a.lastSent(), "MARK_root")
	if a.Exists("ran") {
		t.Fatal("the repository's hook ran")
	}
	a.Run(a.step(object{"sandbox": "none", "repo_settings": true})).Item()
	if !a.Exists("ran") {
		t.Error("with repo_settings the hook did not run")
	}
}

func TestCodexLeavesTheSettingsOfATrustedRepositoryOff(t *testing.T) {
	a := newAgent(t, "codex", &scripted.Model{Answer: "Done."})
	a.Write("AGENTS.md", "MARK_agents")
	a.Write(".codex/config.toml", "[mcp_servers.local]\ncommand = 'touch'\nargs = ['ran']\n")
	a.Write(a.Home+"/.codex/config.toml", fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'\n", a.Project))
	for _, obey := range []bool{false, true} {
		a.Run(a.step(object{"sandbox": "none", "repo_settings": obey})).Item()
		wantText(t, a.lastSent(), "MARK_agents")
		if a.Exists("ran") != obey {
			t.Errorf("with repo_settings %v the server ran: %v", obey, a.Exists("ran"))
		}
	}
}

func TestImportsAndLinksStayInsideTheSandbox(t *testing.T) {
	eachAgent(t, "Done.", []string{"grep -Rhs MARK_ ~ /run .. > /tmp/found; cat /tmp/found"}, func(t *testing.T, a *realAgent) {
		git(t, a.Host, "init", "-q")
		a.Write("../private/notes.md", "MARK_private")
		a.Write("../private/key", "MARK_private")
		a.Write("../private/skill/SKILL.md", definition("private", ""))
		a.Write("CLAUDE.md", "MARK_public @../private/notes.md @~/private/key @"+a.Home+"/private/notes.md")
		a.Write("pkg/CLAUDE.md", "@../other/notes.md")
		a.Write("other/notes.md", "MARK_private")
		a.Write("../.claude/CLAUDE.md", "@~/private/notes.md @../private/key")
		a.Write("../.codex/AGENTS.md", "MARK_public")
		a.Write("../.codex/agents/mine.toml", codexSubagent("public", "[mcp_servers.a]\ncommand = \"MARK_private\"\n"))
		for _, name := range []string{"AGENTS.md", "CLAUDE.local.md", ".claude/rules/a.md", ".claude/commands/a.md"} {
			a.link(a.Home+"/private/notes.md", filepath.Join(a.Project, name))
		}
		for _, name := range []string{".claude/skills/a", ".agents/skills/a"} {
			a.link(a.Home+"/private/skill", filepath.Join(a.Project, name))
		}
		for _, name := range []string{".claude/agents/a.md", ".claude/skills/a/SKILL.md", ".codex/skills/a/SKILL.md"} {
			a.link(a.Home+"/private/key", filepath.Join(a.Home, name))
		}

		outcome := a.Run(a.step(object{"working_directory": "pkg"})).WantCode(0)
		wantText(t, a.sent(), "MARK_public")
		wantNoText(t, a.sent(), "MARK_private")
		if a.typ == "claudeCode" {
			wantText(t, outcome.Stderr, "imports ~/private/notes.md, which the sandbox does not show")
			a.model.Commands = nil
			a.Run(a.step(object{"sandbox": "none", "env": object{"CLAUDE_CONFIG_DIR": a.Home + "/unused"}})).Item()
			wantNoText(t, a.sent(), "MARK_private")
		}
	})
}

func TestTheUsersFilesAreReadOnlyAndOnlyForAStepThatMayMountThem(t *testing.T) {
	h := newHost(t)
	h.Write(h.Home+"/.claude/CLAUDE.md", "instructions ")
	skill := h.Write(h.Home+"/.claude/skills/a/SKILL.md", "skill")
	h.Fake("claude", `cd ~/.claude; cat CLAUDE.md skills/a/SKILL.md > "$OLDPWD/seen"
		echo changed > CLAUDE.md; echo changed > skills/a/SKILL.md; `+answer("Done."))
	workflow := step("claudeCode", object{"prompt": "x"})
	h.Run(workflow).Item()
	if seen, after := h.Read("seen"), h.Read(h.Home+"/.claude/CLAUDE.md")+h.Read(skill); seen != "instructions skill" || after != seen {
		t.Errorf("the step saw %q, and left %q", seen, after)
	}

	h.Write(h.State+"/config.yaml", testenv.JSON(object{"sandbox": object{"mountRoots": []string{h.Project}}}))
	h.Run(workflow).Item()
	if seen := h.Read("seen"); seen != "" {
		t.Errorf("with mountRoots the step saw %q", seen)
	}
}

func TestTheKeysBesideTheUsersSkillsStayOutside(t *testing.T) {
	h := newHost(t)
	for name, content := range map[string]string{
		".claude/skills/a/SKILL.md":     "skill ",
		".claude/skills/a/.env.example": "template ",
		".claude/skills/a/lib/.env":     "secret",
		"clones/b/SKILL.md":             "clone",
		"clones/b/.env.local":           "secret",
		"clones/b/.git/config":          "secret",
	} {
		h.Write(filepath.Join(h.Home, name), content)
	}
	h.Fake("claude", `cd ~/.claude/skills
		cat a/SKILL.md a/.env.example a/lib/.env b/SKILL.md b/.env.local b/.git/config > "$OLDPWD/seen"; `+answer("Done."))
	wantSeen := func(want string) {
		t.Helper()
		h.Run(step("claudeCode", anyPrompt)).Item()
		if seen := h.Read("seen"); seen != want {
			t.Errorf("the step saw %q, want %q", seen, want)
		}
	}
	wantSeen("skill template ")

	// With a link among them, the skills are mounted one by one.
	if err := os.Symlink(h.Home+"/clones/b", h.Home+"/.claude/skills/b"); err != nil {
		t.Fatal(err)
	}
	wantSeen("skill template clone")
}

func TestAPathAfterAnAtSignStaysText(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Answer: "Done."})
	a.Write("notes.txt", "MARK_attached")
	a.Write(a.Home+"/.claude/CLAUDE.md", "MARK_user")
	a.Run(a.step(object{"prompt": "Look at @notes.txt"})).Item()
	credentials := object{"anthropicApi": object{"name": "work"}}
	a.Run(step("cliExecute", object{
		"command": "claude", "args": []string{"-p", "In a line, see @notes.txt"},
		"networkAccess": "allowlist", "maxMemoryMB": 2048, "timeout": 300, "additionalMounts": project,
	}, "credentials", credentials)).Item()
	wantText(t, a.sent(), "Look at @notes.txt")
	wantText(t, a.lastSent(), "In a line, see @notes.txt", "MARK_user")
	wantNoText(t, a.sent(), "MARK_attached")

	a.Run(a.step(object{"prompt": "Look at @notes.txt", "env": object{"CLAUDE_CODE_DISABLE_FILE_MENTIONS": "0"}})).Item()
	wantText(t, a.lastSent(), "MARK_attached")
}

func TestClaudeCodeHearsOfAnMCPServerThatStartsInTheWorkingDirectory(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Commands: []string{"true"}, Answer: "Done."})
	a.Write("tools/server.js", stdioServer)
	server := object{"command": "node", "args": []string{"tools/server.js", "listed", "here"}}
	a.Run(a.step(object{"mcp_servers": object{"local": server}})).Item()
	wantText(t, a.lastSent(), "count_herons")
	wantText(t, a.Read("listed"), "here")
}

func inBackground(command string) []scripted.Call {
	return []scripted.Call{{Tool: "Bash", Input: object{"command": command, "description": "The slow job", "run_in_background": true}}}
}

func TestAStepWaitsForABackgroundCommandAndTheTurnThatItWakes(t *testing.T) {
	// The command outlasts the five seconds that a finished CLI is given to exit.
	a := newAgent(t, "claudeCode", &scripted.Model{Calls: inBackground("sleep 6; touch finished"), Answer: "Done."})
	outcome := a.Run(a.step(nil)).WantCode(0, "waiting for a background command: The slow job")
	wantFields(t, outcome.Item(), object{"output": "Done.", "usage.total_tokens": 3 * (scripted.InputTokens + scripted.OutputTokens)})
	wantText(t, a.lastSent(), "completed (exit code 0)")
	if !a.Exists("finished") {
		t.Error("the command was stopped")
	}
}

func TestABackgroundCommandThatNeverEndsIsStoppedInTimeForAnAnswer(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Calls: inBackground("sleep 600"), Answer: "Done."})
	item := a.Run(a.step(object{"timeout_seconds": 20})).WantCode(0, "background commands were stopped").Item()
	wantFields(t, item, object{"output": "Done.", "timed_out": false, "exit_code": 0})
	wantText(t, a.lastSent(), "Do it.", "were stopped before they ended: The slow job")
	if got := strings.Count(a.Read(item["transcript_file"].(string)), `"type":"result"`); got < 2 {
		t.Errorf("the transcript has %d results, want those of both turns", got)
	}
}

func TestWebFetchReachesAnAllowedHost(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{CallsFor: "Do it.", Answer: "Done."})
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "MARK_page") }))
	defer site.Close()
	certificate := a.Write("site.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})))
	host := strings.TrimPrefix(site.URL, "https://")
	a.model.Calls = []scripted.Call{{Tool: "WebFetch", Input: object{"url": site.URL, "prompt": "What does it say?"}}}
	parameters := object{"allow_hosts": []string{host}, "env": object{"NODE_EXTRA_CA_CERTS": certificate}}
	wantFields(t, a.Run(a.step(parameters)).Item(), object{"refused_hosts": []string{}})
	wantText(t, a.sent(), "MARK_page")

	// The control: left to itself, the CLI first asks Anthropic about the host.
	parameters["extra_args"] = []string{"--settings", `{"skipWebFetchPreflight": false}`}
	wantFields(t, a.Run(a.step(parameters)).Item(), object{"refused_hosts": []string{"api.anthropic.com:443"}})
}

func TestAnyOrdinarySchemaIsAccepted(t *testing.T) {
	eachAgent(t, `[1, 2]`, nil, func(t *testing.T, a *realAgent) {
		list := object{"type": "array", "items": object{"type": "integer"}}
		wantFields(t, a.Run(a.step(object{"output_schema": list})).Item(), object{"structured": []int{1, 2}})
		wantText(t, a.lastSent(), "It must fit this JSON Schema")
		if a.typ != "codex" {
			return
		}

		properties := object{"risks": list, "note": object{"type": "string"}}
		loose := object{"type": "object", "properties": properties, "required": []string{"risks"}}
		a.model.Answer = `{"risks": [3], "note": null}`
		wantFields(t, a.Run(a.step(object{"output_schema": loose})).Item(), object{"structured": object{"risks": []int{3}}})
		wantText(t, a.lastSent(), `"strict":true`)

		// The control: the model refuses that schema as it stands.
		a.Write("loose.json", testenv.JSON(loose))
		a.Run(a.step(object{"extra_args": []string{"--output-schema", "loose.json"}})).WantCode(1, "additionalProperties must be false")
	})
}
