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
		Title: "Continue", Binary: "cn", Node: "continue", Tested: "1.5.47",
		Install: "npm install -g @continuedev/cli",
		MCP:     true,
		apis:    []api{anthropicAPI(), openAIAPI()},
		history: ".continue/sessions",
		hostConfig: func() []string {
			return []string{homePath("CONTINUE_GLOBAL_DIR", ".continue")}
		},
		command: continueCommand,
		// Its JSON format adds nothing, and passes an answer in JSON through bare.
		readText: func(text string, t *turn) { t.text = strings.TrimSpace(text); t.final = t.text != "" },
	}
}

func continueCommand(in *invocation) error {
	in.add("--auto", "--silent")
	switch api := in.access.api; {
	case in.gateway != "":
		base := map[string]string{"anthropic": "/v1/", "openai": "/"}[api.vendor]
		model := value.NewObject("name", "model", "provider", api.vendor, "model", cmp.Or(in.Model, api.model), "apiBase", in.gateway+base, "apiKey", in.placeholder,
			"capabilities", []any{"tool_use"})
		in.add("--config", in.file("config.yaml", value.JSON(value.NewObject(
			"name", "nightherd", "version", "1.0.0", "schema", "v1", "models", []any{model}, "mcpServers", continueServers(in)))))
	case in.Model != "" || in.MCPServers != nil:
		return errors.New("without a key Continue takes its model and MCP servers from its own config.yaml; name a credential, or leave out model and mcp_servers")
	}

	// It can only resume the latest conversation, which in a sandbox is the only one.
	switch {
	case in.SessionID == "" && in.Level != sandbox.None:
		in.nameSession()
	case in.SessionID == "":
	case in.Level == sandbox.None || !in.resumable:
		return errNoSession
	default:
		in.name(in.SessionID)
		in.add("--resume")
	}
	in.ignore(".env") // which it would load into its environment
	in.add(in.ExtraArgs...)
	// It loses a long prompt on a pipe, and wants some in its arguments.
	in.add("--prompt", in.file("task.md", in.wholeTask()), "--print", "That is the whole task.")
	return nil
}

func continueServers(in *invocation) []any {
	list := []any{}
	for _, s := range in.MCPServers {
		server := s.usual()
		if server.Set("name", s.Name); s.URL != "" {
			server = value.NewObject("name", s.Name, "type", "streamable-http", "url", s.URL, "requestOptions", value.NewObject("headers", s.Headers.Clone()))
		}
		list = append(list, server)
	}
	return list
}
