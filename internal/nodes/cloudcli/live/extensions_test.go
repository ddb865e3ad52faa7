//go:build cloudcli

package live

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func TestProvidersAndModels(t *testing.T) {
	u := admin(t)
	u.equal(slices.Sorted(slices.Values(column(u.list("provider list"), "provider"))), []string{"claude", "codex", "cursor", "opencode"})
	u.want(u.do("provider getCapabilities", "provider", "codex"), "provider", "codex")
	u.want(u.do("provider getAuthStatus"), "installed", true)

	record := u.do("provider addModel", "model", "my-model", "label", "Mine")["recordId"]
	u.do("provider updateModel", "recordId", record, "model", "my-model-2", "label", "Newer")
	models := u.list("provider listModels")
	u.want(find(models, "recordId", record), "value", "my-model-2", "label", "Newer", "isDefault", false)
	u.equal(find(models, "isDefault", true) != nil, true)
	u.confirmed("provider deleteModel", "recordId", record)
	u.equal(find(u.list("provider listModels"), "recordId", record) == nil, true)
}

func TestSkills(t *testing.T) {
	u := admin(t)
	skill := func(directory, name string, files ...object) []object {
		return []object{{"directoryName": directory, "content": fmt.Sprintf("---\r\nname: %s\r\ndescription: Helps\r\n---\r\nDo it.", name), "files": files}}
	}
	root := u.server.home + "/.claude/skills/"
	u.want(u.confirmed("skill install", "entries", skill("café", "Straße",
		object{"relativePath": "docs/a.md", "content": " "}, object{"relativePath": "b.bin", "content": "AP8=", "encoding": "base64"},
	)), "name", "Straße", "directoryName", "café")
	u.equal([]string{u.Read(root + "café/docs/a.md"), u.Read(root + "café/b.bin")}, []string{" ", "\x00\xff"})

	for _, entries := range [][]object{skill("café", "x"), skill("CAFE\u0301", "x"), skill("STRASSE", "x"), skill("other", "strasse")} {
		u.fails(`it conflicts with the Skill "Straße"`, "skill install", "entries", entries, "confirm", "execute")
	}
	u.fails(`use replace with the directoryName "café"`, "skill replace", "entries", skill("Café", "x"), "confirm", "execute")
	u.equal(u.Exists(root+"café/b.bin"), true)
	u.confirmed("skill replace", "entries", skill("café", "Renamed"))
	u.equal(u.Exists(root+"café/b.bin"), false)

	// A Skill that belongs to a project does not conflict with one of the user's.
	dir := u.folder()
	u.Write(dir+"/.claude/skills/local/SKILL.md", "---\nname: local\ndescription: Here\n---\n")
	u.equal(column(u.list("skill list"), "name"), []string{"Renamed"})
	u.equal(slices.Sorted(slices.Values(column(u.list("skill list", "workspacePath", dir), "name"))), []string{"Renamed", "local"})

	u.confirmed("skill delete", "directoryName", "café")
	u.equal(u.Exists(root+"café"), false)
	u.fails("nothing was removed", "skill delete", "directoryName", "café", "confirm", "execute")
}

func TestMCPServersAreRedactedUnlessAskedFor(t *testing.T) {
	u := admin(t)
	dir := u.folder()
	saved := u.confirmed("mcpServer save", "name", "local", "scope", "project", "workspacePath", dir, "transport", "stdio",
		"command", "true", "args", []string{"--api-key", "planted-1", "--port", "80"}, "env", object{"ANYTHING": "planted-2"})
	u.want(saved, "args", `["--api-key","[redacted]","--port","80"]`, "env", "[redacted]")
	u.do("mcpServer save", "name", "remote", "scope", "project", "workspacePath", dir, "transport", "http",
		"url", "https://me:planted-3@mcp.example/x?key=planted-4&page=2", "headers", object{"X-Anything": "planted-5"})

	listed := u.list("mcpServer list", "workspacePath", dir)
	u.lacks(testenv.JSON(listed), "planted")
	u.want(find(listed, "name", "remote"), "url", "https://[redacted]@mcp.example/x?key=[redacted]&page=2")
	u.contains(testenv.JSON(u.list("mcpServer list", "scope", "project", "workspacePath", dir, "includeSensitive", true)), "planted-1", "planted-2", "planted-3", "planted-4", "planted-5")
	u.equal(find(u.list("mcpServer list"), "name", "remote") == nil, true)

	u.confirmed("mcpServer delete", "name", "local", "scope", "project", "workspacePath", dir)
	u.fails("nothing was removed", "mcpServer delete", "name", "local", "scope", "project", "workspacePath", dir, "confirm", "execute")

	u.equal(len(u.list("mcpServer saveForAll", "name", "all", "scope", "project", "workspacePath", dir, "transport", "http", "url", "https://mcp.example")), 4)
	u.want(find(u.list("mcpServer list", "provider", "codex", "workspacePath", dir), "name", "all"), "scope", "project")
	blocked := filepath.Dir(u.Write(u.folder()+"/.codex", "a file, where a folder belongs"))
	u.fails("it was not saved for codex", "mcpServer saveForAll", "name", "some", "scope", "project", "workspacePath", blocked, "transport", "http", "url", "https://mcp.example")
}

func TestPlugins(t *testing.T) {
	u := admin(t)
	manifest := func(version string) string {
		return testenv.JSON(object{"name": "echo", "displayName": "Echo", "version": version, "entry": "ui/index.js", "server": "server.cjs"})
	}
	program, err := os.ReadFile("testdata/plugin.cjs")
	must(t, err)
	url, origin := u.repository("echo", map[string]string{"manifest.json": manifest("1.0.0"), "ui/index.js": "// the page", "server.cjs": string(program)})
	u.confirmed("plugin install", "url", url)
	u.want(u.do("plugin list"), "name", "echo", "enabled", true)
	u.flow(step("plugin downloadAsset", "name", "echo", "path", "ui/index.js"), write("asset", "data"))
	u.equal(u.Read("asset"), "// the page")

	u.want(u.confirmed("plugin call", "name", "echo", "path", "/a/b", "query", object{"q": "x&y"}, "body", object{"n": 1}),
		"statusCode", 200, "body.method", "POST", "body.received", `{"n":1}`, "body.calls", 1)
	u.fails("HTTP 401", "plugin call", "name", "echo", "path", "refuse", "confirm", "execute")
	// The plugin's refusal must not be mistaken for an expired login, which would send the request again.
	u.want(u.confirmed("plugin call", "name", "echo", "path", "x", "method", "GET", "query", object{"q": "x&y"}), "body.url", "/x?q=x%26y", "body.calls", 3)

	u.do("plugin disable", "name", "echo", "body", object{"enabled": true})
	u.fails("PLUGIN_DISABLED", "plugin call", "name", "echo", "path", "x", "confirm", "execute")
	u.confirmed("plugin enable", "name", "echo")
	u.Write(origin+"/manifest.json", manifest("2.0.0"))
	u.git(origin, "commit", "-am", "Release")
	u.confirmed("plugin update", "name", "echo")
	u.want(u.do("plugin get", "name", "echo"), "version", "2.0.0")
	u.confirmed("plugin uninstall", "name", "echo")
	u.equal(len(u.list("plugin list")), 0)
}

func TestCommandsAreResolvedAndNotRun(t *testing.T) {
	u := admin(t)
	dir := u.folder()
	u.Write(dir+"/.claude/commands/review.md", "---\ndescription: Reviews\n---\nReview $1 for $2. All: $ARGUMENTS !touch ran")
	u.Write(u.server.home+"/.claude/commands/review.md", "The user's own")
	commands := u.list("command list", "projectPath", dir)
	u.want(find(commands, "name", "/help"), "type", "builtin")
	u.want(find(commands, "description", "Reviews"), "type", "custom")

	u.want(u.do("command resolve", "projectPath", dir, "command", `/review "a $& b" $1's`), "type", "custom", "prompt", "Review a $& b for $1's. All: a $& b $1's !touch ran")
	u.want(u.do("command resolve", "command", "review"), "prompt", "The user's own")
	u.want(u.do("command resolve", "command", "/status", "provider", "codex"), "type", "builtin", "action", "status", "data.provider", "codex")
	u.fails(`did you mean "/review"?`, "command resolve", "command", "/revie")
	u.equal(u.Exists(dir+"/ran"), false)
}

// installChromium puts the system's Chromium where the server's Playwright looks for
// its own.
func (u *user) installChromium() {
	u.t.Helper()
	chromium, err := exec.LookPath("chromium-headless-shell")
	if err != nil {
		chromium, err = exec.LookPath("chromium")
	}
	must(u.t, err)
	// Playwright reveals the path of its headless build only in the error that says it is missing.
	ask := exec.Command("node", "-e", `const {chromium} = require("playwright"); console.log(chromium.executablePath());
		chromium.launch().catch((e) => console.log(e.message.match(/exist at (\S+)/)[1]))`)
	ask.Dir, ask.Env = filepath.Dir(testenv.CloudCLIModule("")), []string{"PLAYWRIGHT_BROWSERS_PATH=" + u.server.home + "/browsers"}
	paths, err := ask.Output()
	must(u.t, err)
	for path := range strings.FieldsSeq(string(paths)) {
		u.Write(path, "#!/bin/sh\nexec "+chromium+" \"$@\"\n")
	}
}

func TestTheBrowser(t *testing.T) {
	u := admin(t)
	u.fails("run the operation browserUse enable first", "browser listSessions")
	u.do("browserUse enable")
	u.want(u.do("browserUse getSettings"), "enabled", true)
	u.fails("the server has no browser to start", "browser createSession")
	u.installChromium()
	u.confirmed("browserUse installRuntime") // with a stand-in for npm
	u.contains(u.Read(u.server.home+"/npm.log"), "playwright install chromium")
	u.want(u.do("browserUse getStatus"), "available", true)

	site := u.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		// The form does not leave the page, because the server's screenshot fails during a navigation.
		fmt.Fprint(w, `<html><title>Form</title><p id=got></p>
			<form onsubmit="got.textContent = 'Got [' + new URLSearchParams(new FormData(this)) + ']'; return false">
			<input name=a id=a><input name=b id=b><select name=c id=c><option>x<option>y</select><button>Send</button></form>`)
	}))
	id := u.do("browser createSession")["id"]
	act := func(operation string, parameters ...any) object {
		t.Helper()
		return u.confirmed("browser "+operation, append(parameters, "sessionId", id)...)
	}
	u.want(act("navigate", "url", site), "title", "Form")
	act("fillForm", "fields", []object{{"selector": "#a", "value": "one"}, {"selector": "#b", "value": ""}})
	act("type", "selector", "#b", "text", "two")
	act("selectOption", "selector", "#c", "values", []string{"y"})
	act("click", "text", "Send")
	u.do("browser waitFor", "sessionId", id, "text", "a=one")
	u.contains(at(u.do("browser snapshot", "sessionId", id), "text"), "Got [a=one&b=two&c=y]")
	act("type", "selector", "#a", "text", "three")
	act("pressKey", "key", "Enter")
	u.do("browser waitFor", "sessionId", id, "text", "a=three")
	u.fails("HTTP 400", "browser waitFor", "sessionId", id, "text", "never shown", "timeoutMs", 250)
	act("tabs", "action", "new", "url", site+"/second")
	u.want(u.do("browser tabs", "sessionId", id), "tabs[1].url", site+"/second", "tabs[1].active", true)

	token := at(json.RawMessage(u.Read(u.server.home+"/.claude.json")), "mcpServers.cloudcli-browser.env.CLOUDCLI_BROWSER_USE_MCP_TOKEN")
	for _, n := range []object{step("browser takeScreenshot", "sessionId", id), step("browser listSessions"), step("browserUse listSessions")} {
		pictured := object{"type": "code", "parameters": object{"jsCode": "return items.filter((item) => item.binary)"}}
		u.want(u.flow(n, pictured, write("shot.jpg", "screenshot"))[0], "id", id)
		u.equal(strings.HasPrefix(u.Read("shot.jpg"), "\xff\xd8\xff"), true)
		out := u.Run(workflow(n), "--output", "full")
		u.lacks(out.Stdout+out.Stderr, "base64", "screenshotDataUrl", token)
	}
	sensitive := find(u.list("mcpServer list", "includeSensitive", true), "name", "cloudcli-browser")
	u.want(sensitive, "env.CLOUDCLI_BROWSER_USE_MCP_TOKEN", "[redacted]")

	u.want(u.do("browser closeSession", "sessionId", id), "status", "stopped")
	other := u.do("browser createSession")["id"]
	u.want(u.do("browserUse stopSession", "sessionId", other), "status", "stopped")
	u.confirmed("browserUse deleteSession", "sessionId", other)
	u.fails("nothing was deleted", "browserUse deleteSession", "sessionId", other, "confirm", "execute")
	u.do("browserUse disable")
	u.fails("run the operation browserUse enable first", "browser listSessions")
}
