package agents

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// choice is one of the agents that a step can use, with the parameters that are its own.
type choice struct {
	adapter *agent.Adapter
	own     node.Args
}

// ownParams describes the parameters that do not carry over from one agent to another.
func ownParams(a *agent.Adapter) []node.Param {
	auth := []string{"auto"}
	if a.Credentials("") != nil {
		auth = append(auth, "login", "env")
	}
	authDoc := "`auto` uses the node's credential, or else the host's [login](logins.md); `login` only the login; " +
		"and `env` the API key in nightherd's environment."
	if a.HasDirectAuth() {
		auth = append(auth, "direct")
		authDoc += " `direct` lets the CLI [talk to its vendor itself](logins.md#without-the-gateway), with the login's access token."
	}
	own := []node.Param{
		{Name: "model", Kind: node.String, MayBeEmpty: true, Doc: "The model, as the CLI names it."},
		{Name: "effort", Kind: node.String, Choices: a.Efforts, MayBeEmpty: true, Doc: "How hard the model thinks."},
		{Name: "auth", Kind: node.String, Choices: auth, Default: "auto", Doc: authDoc},
		{Name: "allowed_tools", Kind: node.List, Of: &node.Param{Kind: node.String, Check: checkTool}, Doc: fmt.Sprintf("The only [tools](agents.md#tools) that it may use, as the CLI names them, such as `%s`.", a.Tools)},
		{Name: "extra_args", Kind: node.List, Of: &node.Param{Kind: node.String}, Doc: "Further arguments for the CLI."},
	}
	return slices.DeleteFunc(own, func(p node.Param) bool {
		return p.Name == "effort" && a.Efforts == nil || p.Name == "allowed_tools" && a.Tools == ""
	})
}

func fallbackParam() node.Param {
	return node.Param{
		Name: "fallback", Kind: node.List, MayBeEmpty: true,
		Doc: "The [agents to go on with](limits.md#fallback) at a rate or usage limit, or with no credit: CLIs such as `codex`, or objects with `agent` and its own `model`, `effort`, `auth`, `allowed_tools` and `extra_args`.",
		Of: &node.Param{Kind: node.Any, Check: func(v any) error {
			_, err := parseChoice(v)
			return err
		}},
	}
}

func parseChoice(v any) (c choice, err error) {
	entry := value.NewObject("agent", v)
	if o, ok := v.(*value.Object); ok {
		entry = o.Clone()
	}
	name := value.Text(entry.Get("agent"))
	if c.adapter = agent.Named(name); c.adapter == nil {
		return c, fmt.Errorf("there is no agent %s%s", value.Describe(name), suggest.Hint(name, names()))
	}
	entry.Delete("agent")
	c.own = node.Conform(ownParams(c.adapter), entry, func(field string, problem error) { err = cmp.Or(err, fmt.Errorf("%s: %w", field, problem)) })
	return c, err
}

// choices returns the node's own agent, and then those in fallback that are known by now.
func (e *executor) choices(args node.Args) []choice {
	all := []choice{{e.adapter, args}}
	for _, entry := range args.List("fallback") {
		if c, _ := parseChoice(entry); c.adapter != nil { // the parameter has been checked
			all = append(all, c)
		}
	}
	return all
}

// checkFallback refuses an agent that would lack what the step needs, or have more than it may.
func (e *executor) checkFallback(args node.Args, refuse func(field, message string)) {
	for _, c := range e.choices(args)[1:] {
		switch a := c.adapter; {
		case args.Nested("mcp_servers").Len() > 0 && !a.MCP:
			refuse("fallback", a.Binary+" takes no MCP servers")
		case !args.Has("allowed_tools") || c.own.Has("allowed_tools") || a.Node == e.adapter.Node:
		case a.Tools == "":
			refuse("fallback", a.Binary+" cannot be held to allowed_tools")
		default:
			refuse("fallback", a.Binary+" has other names for its tools, so it needs allowed_tools of its own")
		}
	}
}

// candidate is an agent with the turn that it would be given.
type candidate struct {
	adapter *agent.Adapter
	request agent.Request
}

// candidates returns those of the step's agents that can take its turn, in order.
func (e *executor) candidates(call *node.Call, args node.Args, shared agent.Request) (list []candidate, err error) {
	choices, unused := e.choices(args), maps.Clone(call.Node.Credentials)
	owner := e.adapter // a conversation stays with the CLI that has its history
	for _, c := range choices {
		if !e.runner.Knows(owner, shared.SessionID) && e.runner.Knows(c.adapter, shared.SessionID) {
			owner = c.adapter
		}
		for _, typ := range c.adapter.Credentials("") {
			delete(unused, typ)
		}
	}
	for typ := range unused {
		if e.chosen {
			break // it may be for another item's agent
		}
		return nil, fmt.Errorf("credentials.%s: neither %s nor an agent in its fallback takes a credential of this type", typ, e.adapter.Node)
	}

	for _, c := range choices {
		a, req, own := c.adapter, shared, c.own
		if shared.SessionID != "" && a.Node != owner.Node {
			continue
		}
		if _, err := a.Find(); err != nil && a.Node != owner.Node {
			call.Warn("fallback: %v", err)
			continue
		}
		req.Model, req.Effort, req.ExtraArgs, req.KeyFromEnv = own.String("model"), own.String("effort"), own.Strings("extra_args"), own.String("auth") == "env"
		for _, from := range []node.Args{args, own} {
			if from.Has("allowed_tools") {
				req.AllowedTools = append([]string{}, from.Strings("allowed_tools")...)
			}
		}
		req.Direct = own.String("auth") == "direct"
		if own.String("auth") != "login" && !req.Direct {
			if req.Key, err = isolation.Key(call, a, req.Model); err != nil {
				return nil, err
			}
		}
		list = append(list, candidate{a, req})
	}
	return list, nil
}

func checkTool(v any) error {
	if name := v.(string); name == "" || name[0] == '-' {
		return errors.New("expected the name of a tool")
	}
	return nil
}
