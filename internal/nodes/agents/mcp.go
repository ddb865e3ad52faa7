package agents

import (
	"errors"
	"net/url"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
)

func serversParam() node.Param {
	text := &node.Param{Kind: node.String}
	return node.Param{
		Name: "mcp_servers", Kind: node.Map, Doc: "[MCP servers](agents.md#tools) by name. Each has a `command` or a `url`.",
		Of: &node.Param{Kind: node.Object, Fields: []node.Param{
			{Name: "command", Kind: node.String, Doc: "The program, which runs in the agent's sandbox."},
			{Name: "args", Kind: node.List, Of: text, Doc: "Its arguments."},
			{Name: "env", Kind: node.Map, Of: text, Doc: "Its variables. The agent can read them."},
			{
				Name: "url", Kind: node.String, Check: checkServerURL,
				Doc: "The address of a server that speaks streamable HTTP. Its host must be in `allow_hosts`.",
			},
			{Name: "headers", Kind: node.Map, Of: text, Doc: "What to send with each request. The agent can read them."},
		}},
	}
}

func checkServerURL(v any) error {
	u, err := url.Parse(v.(string))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("expected an address that starts with https:// or http://")
	}
	return nil
}

func checkServers(args node.Args, refuse func(field, message string)) {
	servers := args.Nested("mcp_servers")
	for name := range servers.All() {
		if problem := serverProblem(name, servers.Nested(name)); problem != "" {
			refuse("mcp_servers."+name, problem)
		}
	}
}

func serverProblem(name string, server node.Args) string {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	isLocal, isRemote := server.Has("command"), server.Has("url")
	switch {
	case name == "" || strings.Trim(name, allowed) != "":
		return "a server's name has only letters, digits, - and _"
	case server.Object == nil: // an expression gives it, and it is checked when the step runs
		return ""
	case isLocal == isRemote:
		return "expected either a command or a url"
	case isRemote && (server.Has("args") || server.Has("env")), isLocal && server.Has("headers"):
		return "args and env go with a command, and headers with a url"
	default:
		return ""
	}
}

func servers(args node.Args) []agent.MCPServer {
	var list []agent.MCPServer
	all := args.Nested("mcp_servers")
	for name := range all.All() {
		server := all.Nested(name)
		list = append(list, agent.MCPServer{
			Name:    name,
			Command: server.String("command"),
			Args:    server.Strings("args"),
			Env:     server.Nested("env").Object,
			URL:     server.String("url"),
			Headers: server.Nested("headers").Object,
		})
	}
	return list
}
