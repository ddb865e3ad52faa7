package agents

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func serversParam() node.Param {
	text := &node.Param{Kind: node.String}
	return node.Param{
		Name: "mcp_servers", Kind: node.Map, Doc: "[MCP servers](agents.md#tools) by name. Each has a `command` or a `url`.",
		Of: &node.Param{Kind: node.Object, Fields: []node.Param{
			{Name: "command", Kind: node.String, Doc: "The program, which runs in the agent's sandbox."},
			{Name: "args", Kind: node.List, Of: text, Doc: "Its arguments."},
			{Name: "env", Kind: node.Map, Of: text, Doc: "Its variables. The agent can read them."},
			{Name: "url", Kind: node.String, Doc: "The address of a server that speaks streamable HTTP. Its host must be in `allow_hosts`.", Check: func(v any) error {
				if u, err := url.Parse(v.(string)); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
					return errors.New("expected an address that starts with https:// or http://")
				}
				return nil
			}},
			{Name: "headers", Kind: node.Map, Of: text, Doc: "What to send with each request. The agent can read them."},
		}},
	}
}

func checkServers(args node.Args, refuse func(field, message string)) {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	servers := args.Nested("mcp_servers")
	for name := range servers.All() {
		switch s, field := servers.Nested(name), fmt.Sprint("mcp_servers.", name); {
		case name == "" || strings.Trim(name, allowed) != "":
			refuse(field, "a server's name has only letters, digits, - and _")
		case s.Object == nil: // an expression gives it
		case s.Has("command") == s.Has("url"):
			refuse(field, "expected either a command or a url")
		case s.Has("url") && (s.Has("args") || s.Has("env")) || s.Has("command") && s.Has("headers"):
			refuse(field, "args and env go with a command, and headers with a url")
		}
	}
}

func servers(args node.Args) (list []agent.MCPServer) {
	for name, v := range args.Nested("mcp_servers").All() {
		o, _ := v.(*value.Object)
		s := node.Args{Object: o}
		list = append(list, agent.MCPServer{
			Name: name, Command: s.String("command"), Args: s.Strings("args"), Env: s.Nested("env").Object, URL: s.String("url"), Headers: s.Nested("headers").Object,
		})
	}
	return list
}
