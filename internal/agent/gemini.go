package agent

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Gemini returns the adapter for Google's Gemini CLI.
func Gemini() *Adapter {
	return &Adapter{
		Title: "Gemini CLI", Binary: "gemini", Node: "gemini", Tested: "0.72.0",
		Install: "npm install -g @google/gemini-cli", SignIn: "gemini",
		MCP: true, Tools: "run_shell_command",
		apis:       []api{googleAPI()},
		history:    ".gemini/tmp/work/chats",
		hostConfig: func() []string { return []string{homePath("", ".gemini")} },
		findLogin: func(string) (*login, error) {
			return copiedLogin(".gemini/oauth_creds.json", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com")
		},
		command:      geminiCommand,
		read:         geminiEvent,
		reportsUsage: true,
	}
}

func geminiCommand(in *invocation) error {
	in.add("--yolo", "--output-format", "stream-json")
	if in.RepoSettings {
		in.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
	} else {
		in.add("--skip-trust") // it runs, but leaves the repository's settings alone
	}
	switch {
	case in.Level != sandbox.None:
		geminiSettings(in, sandbox.Home)
	case in.gateway != "": // the host's settings would choose the host's login
		if in.SessionID == "" {
			in.add("--session-id", in.nameSession())
		}
		in.env["GEMINI_CLI_HOME"] = in.history
		geminiSettings(in, in.history)
	case in.MCPServers != nil || in.AllowedTools != nil:
		return errors.New("with no sandbox and no key Gemini CLI has only its own settings; name a credential, or leave out mcp_servers and allowed_tools")
	}
	in.option("--model", in.Model)
	in.option("--resume", in.SessionID)
	in.add(in.ExtraArgs...)
	checkedDir := in.Dir
	if in.RepoSettings || in.Level == sandbox.None {
		checkedDir = "" // Other settings may turn the search for similar names on again.
	}
	in.stdin = escapeGeminiMentions(in.wholeTask(), checkedDir)
	return nil
}

func geminiSettings(in *invocation, home string) {
	method := "oauth-personal"
	if in.gateway != "" {
		method, in.env["GOOGLE_GEMINI_BASE_URL"], in.env["GEMINI_API_KEY"] = "gemini-api-key", in.gateway, in.placeholder
	}
	settings := value.NewObject(
		"security", value.NewObject("auth", value.NewObject("selectedType", method)),
		"general", value.NewObject("maxAttempts", value.Int(3), "enableAutoUpdate", false),
		"privacy", value.NewObject("usageStatisticsEnabled", false),
		"advanced", value.NewObject("ignoreLocalEnv", !in.RepoSettings, "autoConfigureMemory", false),
		"context", value.NewObject(
			"fileName", value.Strings([]string{"GEMINI.md", "AGENTS.md"}),
			"fileFiltering", value.NewObject("enableRecursiveFileSearch", false),
		),
		"mcpServers", in.servers(MCPServer.usual),
	)
	if in.AllowedTools != nil {
		settings.Set("tools", value.NewObject("core", value.Strings(in.AllowedTools)))
	}
	in.files[filepath.Join(home, ".gemini/settings.json")] = []byte(value.JSON(settings))
	if home == sandbox.Home { // or it files conversations under the folder's name
		in.files[filepath.Join(home, ".gemini/projects.json")] = []byte(value.JSON(value.NewObject("projects", value.NewObject(in.place, "work"))))
	}
}

func geminiEvent(event *value.Object, t *turn) {
	switch event.Get("type") {
	case "init":
		t.sessionID, t.model = textAt(event, "session_id"), textAt(event, "model")
	case "message":
		if event.Get("role") == "assistant" {
			t.write(textAt(event, "content"))
		}
	case "tool_use":
		t.pieces.Reset() // the answer is what it says after its last tool
		t.activity = describeTool(textAt(event, "tool_name"), event.Get("parameters"), "command", "file_path", "pattern", "query")
	case "error": // not final
		t.message = textAt(event, "message")
	case "result":
		t.final, t.failed, t.text = true, event.Get("status") != "success", strings.TrimSpace(t.pieces.String())
		t.message = cmp.Or(textAt(event, "error.message"), t.message)
		if stats := event.Get("stats"); countAt(stats, "total_tokens") > 0 { // which alone includes its thinking
			read := countAt(stats, "input_tokens")
			t.usage = &budget.Usage{Input: read - countAt(stats, "cached"), CacheRead: countAt(stats, "cached"), Output: countAt(stats, "total_tokens") - read}
		}
	}
}
