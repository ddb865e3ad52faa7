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

// Cursor returns the adapter for Cursor's CLI. It was written from documentation, and has
// only been run against a stand-in.
func Cursor() *Adapter {
	a := &Adapter{
		Title: "Cursor CLI", Binary: "cursor-agent", Node: "cursor",
		Install: "the installer of the Cursor CLI", SignIn: "cursor-agent login",
		history: ".cursor/chats",
		hostConfig: func() []string { // not all of .cursor, which also holds worktrees
			return []string{homePath("", ".config/cursor"), homePath("", ".cursor/cli-config.json"), homePath("", ".cursor/hooks.json"), homePath("", ".cursor/mcp.json")}
		},
		findLogin:    cursorLogin,
		read:         cursorEvent,
		reportsUsage: true,
	}
	a.command = func(in *invocation) error { return cursorCommand(a, in) }
	return a
}

// cursorLogin gives the step the secret itself, since the CLI has a protocol of its own.
func cursorLogin(string) (*login, error) {
	hosts := []string{"*.cursor.sh", "cursor.com"}
	if l := variableLogin("CURSOR_API_KEY", os.Getenv("CURSOR_API_KEY"), hosts...); l != nil {
		return l, nil
	}
	return copiedLogin(".config/cursor/auth.json", hosts...)
}

func cursorCommand(a *Adapter, in *invocation) error {
	in.add("--print", "--force", "--trust", "--output-format", "stream-json")
	if in.RepoSettings {
		in.add("--approve-mcps")
	}
	in.ignore(".cursor/hooks.json", ".cursor/mcp.json", ".cursor/cli.json")
	// It is a script that runs the files beside it.
	if path, err := a.Find(); err == nil && in.Level != sandbox.None {
		if dir := filepath.Dir(realPath("/", path)); strings.Contains(dir, "/cursor-agent/versions/") {
			in.Mounts = append([]sandbox.Mount{{Source: dir, Destination: dir}}, in.Mounts...)
		}
	}
	in.option("--model", in.Model)
	in.option("--resume", in.SessionID)
	in.add(in.ExtraArgs...)
	in.stdin = in.wholeTask()
	return nil
}

func cursorEvent(event *value.Object, t *turn) {
	t.sessionID = cmp.Or(textAt(event, "session_id"), t.sessionID)
	switch event.Get("type") {
	case "tool_call":
		calls, _ := event.Get("tool_call").(*value.Object)
		for name, call := range calls.All() {
			if tool, ok := strings.CutSuffix(name, "ToolCall"); ok {
				t.activity = describeTool(tool, at(call, "args"), "command", "path", "pattern")
				if at(call, "result.rejected") != nil {
					t.denied = append(t.denied, tool)
				}
			}
		}
	case "result":
		t.final, t.failed, t.text = true, event.Get("is_error") == true || event.Get("subtype") != "success", textAt(event, "result")
		t.message = cmp.Or(t.text, textAt(event, "subtype"))
		if usage := event.Get("usage"); usage != nil {
			t.usage = &budget.Usage{
				Input: countAt(usage, "inputTokens"), Output: countAt(usage, "outputTokens"),
				CacheRead: countAt(usage, "cacheReadTokens"), CacheWrite: countAt(usage, "cacheWriteTokens"),
			}
		}
	}
}
