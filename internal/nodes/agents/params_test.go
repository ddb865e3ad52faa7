package agents

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestParametersThatDoNotGoTogetherAreRefusedByName(t *testing.T) {
	for parameters, want := range map[string]string{
		`{"allowed_tools": ["Read"], "fallback": ["claude"]}`:             "",
		`{"allowed_tools": ["Read"], "fallback": ["codex"]}`:              "fallback: codex cannot be held",
		`{"allowed_tools": ["Read"], "fallback": ["gemini"]}`:             "fallback: gemini has other names",
		`{"mcp_servers": {"a": {"command": "x"}}, "fallback": ["aider"]}`: "fallback: aider takes no MCP servers",
		`{"mcp_servers": {"a b": {"command": "x"}}}`:                      "mcp_servers.a b: a server's name",
		`{"mcp_servers": {"a": {"command": "x", "url": "http://x"}}}`:     "mcp_servers.a: expected either",
		`{"mcp_servers": {"a": {"url": "http://x", "args": []}}}`:         "mcp_servers.a: args and env go with a command",
		`{"workspace": "w", "working_directory": "."}`:                    "working_directory: a step works in a workspace or",
		`{"sandbox": "none", "allow_hosts": ["example.com"]}`:             "allow_hosts: it cannot be enforced",
	} {
		object, err := value.AsObject(parameters)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		e := &executor{adapter: agent.Claude()}
		e.check(node.Args{Object: object}, func(field, message string) { got += field + ": " + message })
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", parameters, got, want)
		}
	}
}
