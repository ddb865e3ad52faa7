package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// cursorSandboxConfig has the CLI speak HTTP/1.1, since its streams over HTTP/2 do not pass a proxy.
	// It discards a configuration that lacks any of the other fields.
	cursorSandboxConfig = `{
  "version": 1,
  "editor": {"vimMode": false},
  "permissions": {"allow": [], "deny": []},
  "network": {"useHttp1ForAgent": true}
}`
)

// Cursor returns the adapter for Cursor's CLI. It was written from documentation, and has
// only been run against a stand-in.
func Cursor() *Adapter {
	return &Adapter{
		Title:   "Cursor CLI",
		Binary:  "cursor-agent",
		Node:    "cursor",
		Install: "the installer of the Cursor CLI",
		SignIn:  "cursor-agent login",

		history:      ".cursor/chats",
		hostConfig:   cursorHostConfig,
		findLogin:    cursorLogin,
		command:      cursorCommand,
		read:         cursorEvent,
		reportsUsage: true,
	}
}

func cursorConfigDir() string { return filepath.Join(homePath("XDG_CONFIG_HOME", ".config"), "cursor") }

// cursorHostConfig does not name all of .cursor, which also holds worktrees.
func cursorHostConfig() []string {
	return []string{
		cursorConfigDir(),
		homePath("", ".config/cursor"),
		homePath("", ".cursor/auth.json"),
		homePath("", ".cursor/cli-config.json"),
		homePath("", ".cursor/hooks.json"),
		homePath("", ".cursor/mcp.json"),
	}
}

// cursorLogin gives the step the secret itself, since the CLI has a protocol of its own.
func cursorLogin(string) (*login, error) {
	hosts := []string{"*.cursor.sh", "cursor.com"}
	if l := variableLogin("CURSOR_API_KEY", os.Getenv("CURSOR_API_KEY"), hosts...); l != nil {
		return l, nil
	}
	return copiedLoginFrom(filepath.Join(cursorConfigDir(), "auth.json"), ".config/cursor/auth.json", hosts...)
}

func cursorCommand(in *invocation) error {
	in.add("--print", "--force", "--trust", "--output-format", "stream-json")
	if in.RepoSettings {
		in.add("--approve-mcps")
	}
	in.ignore(".cursor/hooks.json", ".cursor/mcp.json", ".cursor/cli.json")
	if in.Level != sandbox.None {
		in.files[filepath.Join(sandbox.Home, ".cursor/cli-config.json")] = []byte(cursorSandboxConfig)
		cursorShowInstall(in)
	}
	in.option("--model", in.Model)
	in.option("--resume", in.SessionID)
	in.add(in.ExtraArgs...)
	in.stdin = in.wholeTask()
	return nil
}

// cursorShowInstall mounts the CLI's folder. The command is a script that runs the files beside it.
func cursorShowInstall(in *invocation) {
	path, err := Cursor().Find()
	if err != nil { // the sandbox reports that
		return
	}
	if dir := filepath.Dir(realPath("/", path)); strings.Contains(dir, "/cursor-agent/versions/") {
		in.mounts = append(in.mounts, sandbox.Mount{Source: dir, Destination: dir})
	}
}

func cursorEvent(event *value.Object, t *turn) {
	t.sessionID = cmp.Or(textAt(event, "session_id"), t.sessionID)
	switch event.Get("type") {
	case "tool_call":
		cursorToolCall(event, t)
	case "result":
		cursorResult(event, t)
	}
}

// cursorToolCall reads an event that has its tool as the name of a field, as in "shellToolCall".
func cursorToolCall(event *value.Object, t *turn) {
	calls, _ := event.Get("tool_call").(*value.Object)
	for name, call := range calls.All() {
		tool, isCall := strings.CutSuffix(name, "ToolCall")
		if !isCall {
			continue
		}
		t.activity = describeTool(tool, at(call, "args"), "command", "path", "pattern")
		if at(call, "result.rejected") != nil {
			t.denied = append(t.denied, tool)
		}
	}
}

func cursorResult(event *value.Object, t *turn) {
	subtype := textAt(event, "subtype")
	t.final = true
	t.failed = event.Get("is_error") == true || subtype != "success"
	t.text = textAt(event, "result")
	t.message = t.text
	if t.message == "" && subtype != "success" {
		t.message = subtype
	}
	if usage := event.Get("usage"); usage != nil {
		t.usage = &budget.Usage{
			Input:      countAt(usage, "inputTokens"),
			CacheRead:  countAt(usage, "cacheReadTokens"),
			CacheWrite: countAt(usage, "cacheWriteTokens"),
			Output:     countAt(usage, "outputTokens"),
		}
	}
}
