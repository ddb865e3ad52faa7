package agent

import (
	"github.com/nightherd-dev/nightherd/internal/value"
)

// MCPServer is a server of tools for an agent: a command that runs beside it, or a URL.
type MCPServer struct {
	Name    string
	Command string
	Args    []string
	Env     *value.Object
	URL     string
	Headers *value.Object
}

// commonForm returns the server in the form that most CLIs have taken from Claude's.
func (s MCPServer) commonForm() *value.Object {
	if s.URL != "" {
		return value.NewObject("type", "http", "url", s.URL, "headers", s.Headers.Clone())
	}
	return value.NewObject("type", "stdio", "command", s.Command, "args", value.Strings(s.Args), "env", s.Env.Clone())
}

// servers returns the request's MCP servers by name, each in the given form.
func (in *invocation) servers(form func(MCPServer) *value.Object) *value.Object {
	all := &value.Object{}
	for _, s := range in.MCPServers {
		all.Set(s.Name, form(s))
	}
	return all
}

// serversFile returns the path of a file that lists them under "mcpServers", or "" if there
// are none.
func (in *invocation) serversFile(form func(MCPServer) *value.Object) string {
	if len(in.MCPServers) == 0 {
		return ""
	}
	return in.file("mcp.json", value.JSON(value.NewObject("mcpServers", in.servers(form))))
}
