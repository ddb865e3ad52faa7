package agent

import (
	"cmp"
	"errors"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Continue returns the adapter for Continue's CLI.
func Continue() *Adapter {
	return &Adapter{
		Title:   "Continue",
		Binary:  "cn",
		Node:    "continue",
		Tested:  "1.5.47",
		Install: "npm install -g @continuedev/cli",
		MCP:     true,

		apis:       []api{anthropicAPI(), openAIAPI()},
		history:    ".continue/sessions",
		hostConfig: func() []string { return []string{homePath("CONTINUE_GLOBAL_DIR", ".continue")} },
		command:    continueCommand,
		readText:   continueText,
	}
}

func continueCommand(in *invocation) error {
	in.add("--auto", "--silent")
	if in.gateway == "" && (in.Model != "" || in.MCPServers != nil) {
		return errors.New("without a key Continue takes its model and MCP servers from its own config.yaml; " +
			"name a credential, or leave out model and mcp_servers")
	}
	if in.gateway != "" {
		in.add("--config", in.file("config.yaml", value.JSON(continueConfig(in))))
	}
	if err := continueSession(in); err != nil {
		return err
	}
	in.ignore(".env") // it would load that into its environment
	in.add(in.ExtraArgs...)
	// It loses a long prompt on a pipe, so the task goes in a file. It also needs some prompt among its arguments.
	in.add("--prompt", in.file("task.md", in.wholeTask()), "--print", "That is the whole task.")
	return nil
}

// continueSession names the conversation. The CLI can only resume its latest one, which in a sandbox is the only one.
func continueSession(in *invocation) error {
	sandboxed := in.Level != sandbox.None
	if in.SessionID == "" {
		if sandboxed {
			in.nameSession()
		}
		return nil
	}
	if !sandboxed || !in.resumable {
		return errNoSession
	}
	in.setSessionID(in.SessionID)
	in.add("--resume")
	return nil
}

func continueConfig(in *invocation) *value.Object {
	api := in.access.api
	model := value.NewObject(
		"name", "model",
		"provider", api.vendor,
		"model", cmp.Or(in.Model, api.model),
		"apiBase", in.gateway+api.versionPath()+"/",
		"apiKey", in.placeholder,
		"capabilities", []any{"tool_use"},
	)
	servers := []any{}
	for _, s := range in.MCPServers {
		servers = append(servers, continueServer(s))
	}
	return value.NewObject("name", "nightherd", "version", "1.0.0", "schema", "v1", "models", []any{model}, "mcpServers", servers)
}

func continueServer(s MCPServer) *value.Object {
	if s.URL != "" {
		options := value.NewObject("headers", s.Headers.Clone())
		return value.NewObject("name", s.Name, "type", "streamable-http", "url", s.URL, "requestOptions", options)
	}
	server := s.commonForm()
	server.Set("name", s.Name)
	return server
}

// continueText takes all that the CLI printed as its answer. Its JSON format adds nothing, and leaves
// an answer that is itself JSON unwrapped.
func continueText(text string, t *turn) {
	t.text = strings.TrimSpace(text)
	t.final = t.text != ""
}
