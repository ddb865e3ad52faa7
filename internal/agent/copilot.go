package agent

import (
	"cmp"
	"os"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Copilot returns the adapter for GitHub's Copilot CLI.
func Copilot() *Adapter {
	return &Adapter{
		Title: "GitHub Copilot CLI", Binary: "copilot", Node: "copilot", Tested: "1.0.102",
		Install: "npm install -g @github/copilot", SignIn: "export COPILOT_GITHUB_TOKEN=…",
		Efforts: []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"},
		MCP:     true, Tools: "bash",
		apis:       []api{anthropicAPI(), openAIAPI()},
		history:    ".copilot/session-state",
		hostConfig: func() []string { return []string{homePath("COPILOT_HOME", ".copilot")} },
		findLogin:  copilotLogin,
		command:    copilotCommand,
		read:       copilotEvent,
	}
}

// copilotLogin takes only a token that is meant for Copilot, since it goes into the
// sandbox. The CLI would also take GH_TOKEN, which can push.
func copilotLogin(string) (*login, error) {
	return variableLogin("COPILOT_GITHUB_TOKEN", os.Getenv("COPILOT_GITHUB_TOKEN"), "api.github.com", "*.githubcopilot.com"), nil
}

func copilotCommand(in *invocation) error {
	in.add("--allow-all", "--no-ask-user", "--no-auto-update", "--disable-builtin-mcps", "--output-format", "json")
	in.add("-C", in.place) // or a conversation goes on in the folder where it began
	if in.RepoSettings {
		in.env["COPILOT_ALLOW_ALL"] = "true" // --trust-folder is only for a conversation without an id
	}
	model := in.Model
	if api := in.access.api; in.gateway != "" {
		model = cmp.Or(model, api.model)
		in.env["COPILOT_OFFLINE"], in.env["COPILOT_PROVIDER_TYPE"] = "true", api.vendor
		in.env["COPILOT_PROVIDER_BASE_URL"], in.env["COPILOT_PROVIDER_API_KEY"] = in.gateway, in.placeholder
		if strings.HasPrefix(model, "gpt-") {
			in.env["COPILOT_PROVIDER_WIRE_API"] = "responses"
		}
	}
	in.option("--model", model)
	in.option("--reasoning-effort", in.Effort)
	if in.SessionID != "" {
		if in.add("--resume=" + in.SessionID); in.resumable {
			in.name(in.SessionID)
		}
	} else { // it would give its own only at the end
		in.add("--session-id", in.nameSession())
	}
	if path := in.serversFile(func(s MCPServer) *value.Object {
		server := s.usual()
		server.Set("tools", []any{"*"})
		return server
	}); path != "" {
		in.add("--additional-mcp-config", "@"+path)
	}
	if in.AllowedTools != nil {
		in.add("--available-tools=" + strings.Join(in.AllowedTools, ","))
	}
	in.add(in.ExtraArgs...)
	in.stdin = in.wholeTask()
	return nil
}

func copilotEvent(event *value.Object, t *turn) {
	data := event.Get("data")
	switch event.Get("type") {
	case "assistant.message":
		if at(data, "parentToolCallId") == nil { // not a subagent's
			t.text, t.failed = textAt(data, "content"), false
		}
	case "tool.execution_start":
		t.activity = describeTool(textAt(data, "toolName"), at(data, "arguments"), "command", "path", "pattern", "url")
	case "session.error":
		t.failed, t.message, t.status = true, textAt(data, "message"), int(countAt(data, "statusCode"))
	case "result":
		t.final, t.sessionID = true, cmp.Or(textAt(event, "sessionId"), t.sessionID)
	}
}
