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
		Title:   "GitHub Copilot CLI",
		Binary:  "copilot",
		Node:    "copilot",
		Tested:  "1.0.102",
		Install: "npm install -g @github/copilot",
		SignIn:  "export COPILOT_GITHUB_TOKEN=…",
		Efforts: []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"},
		MCP:     true,
		Tools:   "bash",

		apis:       []api{anthropicAPI(), openAIAPI()},
		history:    ".copilot/session-state",
		hostConfig: func() []string { return []string{homePath("COPILOT_HOME", ".copilot")} },
		findLogin:  copilotLogin,
		command:    copilotCommand,
		read:       copilotEvent,
	}
}

// copilotLogin takes only a token that is meant for Copilot, since it goes into the sandbox.
// The CLI would also take GH_TOKEN, which can push.
func copilotLogin(string) (*login, error) {
	l := variableLogin("COPILOT_GITHUB_TOKEN", os.Getenv("COPILOT_GITHUB_TOKEN"), "api.github.com", "*.githubcopilot.com")

	// A company with data residency has its own GitHub, and its token works only there.
	host := strings.TrimPrefix(cmp.Or(os.Getenv("COPILOT_GH_HOST"), os.Getenv("GH_HOST")), "https://")
	if l != nil && strings.HasSuffix(host, ".ghe.com") {
		l.env["COPILOT_GH_HOST"] = host
		l.hosts = []string{host, "*." + host}
	}
	return l, nil
}

func copilotCommand(in *invocation) error {
	in.add("--allow-all", "--no-ask-user", "--no-auto-update", "--disable-builtin-mcps", "--output-format", "json")
	in.add("-C", in.place) // or a conversation goes on in the folder where it began
	if in.RepoSettings {
		in.env["COPILOT_ALLOW_ALL"] = "true" // --trust-folder works only for a conversation without an id
	}
	copilotModel(in)
	copilotSession(in)
	if path := in.serversFile(copilotServer); path != "" {
		in.add("--additional-mcp-config", "@"+path)
	}
	if in.AllowedTools != nil {
		in.add("--available-tools=" + strings.Join(in.AllowedTools, ","))
	}
	in.add(in.ExtraArgs...)
	in.stdin = in.wholeTask()
	return nil
}

func copilotModel(in *invocation) {
	model := in.Model
	if in.gateway != "" {
		model = cmp.Or(model, in.access.api.model)
		in.env["COPILOT_OFFLINE"] = "true"
		in.env["COPILOT_PROVIDER_TYPE"] = in.access.api.vendor
		in.env["COPILOT_PROVIDER_BASE_URL"] = in.gateway
		in.env["COPILOT_PROVIDER_API_KEY"] = in.placeholder
		if strings.HasPrefix(model, "gpt-") {
			in.env["COPILOT_PROVIDER_WIRE_API"] = "responses"
		}
	}
	in.option("--model", model)
	in.option("--reasoning-effort", in.Effort)
}

// copilotSession names the conversation at the start. The CLI would give its own id only at the end.
func copilotSession(in *invocation) {
	if in.SessionID == "" {
		in.add("--session-id", in.nameSession())
		return
	}
	in.add("--resume=" + in.SessionID)
	if in.resumable {
		in.setSessionID(in.SessionID)
	}
}

func copilotServer(s MCPServer) *value.Object {
	server := s.commonForm()
	server.Set("tools", []any{"*"})
	return server
}

func copilotEvent(event *value.Object, t *turn) {
	data := event.Get("data")
	switch event.Get("type") {
	case "assistant.message":
		fromSubagent := at(data, "parentToolCallId") != nil
		if !fromSubagent {
			t.text = textAt(data, "content")
			t.failed = false // it has got past any earlier error
		}
	case "tool.execution_start":
		t.activity = describeTool(textAt(data, "toolName"), at(data, "arguments"), "command", "path", "pattern", "url")
	case "session.error":
		t.failed = true
		t.message = textAt(data, "message")
		t.status = int(countAt(data, "statusCode"))
	case "result":
		t.final = true
		t.sessionID = cmp.Or(textAt(event, "sessionId"), t.sessionID)
	}
}
