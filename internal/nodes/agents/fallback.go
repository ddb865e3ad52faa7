package agents

import (
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// choice is one of the agents that a step names, with the parameters that are its own.
type choice struct {
	adapter *agent.Adapter
	own     node.Args
}

// candidate is an agent that can take a step's turn, with the request that it would be given.
type candidate struct {
	adapter *agent.Adapter
	request agent.Request
}

func fallbackParam() node.Param {
	checkEntry := func(v any) error {
		_, err := parseChoice(v)
		return err
	}
	return node.Param{
		Name: "fallback", Kind: node.List, MayBeEmpty: true, Of: &node.Param{Kind: node.Any, Check: checkEntry},
		Doc: "The [agents to go on with](limits.md#fallback) at a rate or usage limit, or with no credit: CLIs such as `codex`, " +
			"or objects with `agent` and its own `model`, `effort`, `auth`, `allowed_tools` and `extra_args`.",
	}
}

// parseChoice reads an entry of fallback, which is an agent's name or an object.
func parseChoice(v any) (choice, error) {
	entry := value.NewObject("agent", v)
	if object, isObject := v.(*value.Object); isObject {
		entry = object.Clone()
	}
	name := value.Text(entry.Get("agent"))
	adapter := agent.Named(name)
	if adapter == nil {
		return choice{}, fmt.Errorf("there is no agent %s%s", value.Describe(name), suggest.Hint(name, agentNames()))
	}
	entry.Delete("agent")

	var firstProblem error
	own := node.Conform(ownParams(adapter), entry, func(field string, problem error) {
		if firstProblem == nil {
			firstProblem = fmt.Errorf("%s: %w", field, problem)
		}
	})
	return choice{adapter, own}, firstProblem
}

// choices returns the node's own agent, and then those in fallback. Before the step runs, it leaves
// out any that an expression gives.
func (e *executor) choices(args node.Args) []choice {
	all := []choice{{e.adapter, args}}
	for _, entry := range args.List("fallback") {
		c, _ := parseChoice(entry) // the parameter has been checked
		if c.adapter != nil {
			all = append(all, c)
		}
	}
	return all
}

// checkFallback refuses an agent that would lack what the step needs, or have more tools than the step allows.
func (e *executor) checkFallback(args node.Args, refuse func(field, message string)) {
	for _, c := range e.choices(args)[1:] {
		a := c.adapter
		needsOwnTools := args.Has("allowed_tools") && !c.own.Has("allowed_tools") && a.Node != e.adapter.Node
		switch {
		case args.Nested("mcp_servers").Len() > 0 && !a.MCP:
			refuse("fallback", a.Binary+" takes no MCP servers")
		case needsOwnTools && a.Tools == "":
			refuse("fallback", a.Binary+" cannot be held to allowed_tools")
		case needsOwnTools:
			refuse("fallback", a.Binary+" has other names for its tools, so it needs allowed_tools of its own")
		}
	}
}

// candidates returns those of the step's agents that can take its turn, in order.
func (e *executor) candidates(call *node.Call, args node.Args, shared agent.Request) ([]candidate, error) {
	choices := e.choices(args)
	if err := e.checkCredentialsUsed(call, choices); err != nil {
		return nil, err
	}
	owner := e.conversationOwner(choices, shared.SessionID)

	var list []candidate
	for _, c := range choices {
		isOwner := c.adapter.Node == owner.Node
		if shared.SessionID != "" && !isOwner {
			continue
		}
		if _, err := c.adapter.Find(); err != nil && !isOwner {
			call.Warn("fallback: %v", err)
			continue
		}
		req, err := c.request(call, args, shared)
		if err != nil {
			return nil, err
		}
		list = append(list, candidate{c.adapter, req})
	}
	return list, nil
}

// checkCredentialsUsed refuses a credential that none of the step's agents takes. Where a parameter
// chooses the agent, the credential may be meant for another item's.
func (e *executor) checkCredentialsUsed(call *node.Call, choices []choice) error {
	if e.chosen {
		return nil
	}
	for typ := range call.Node.Credentials {
		takesIt := func(c choice) bool { return slices.Contains(c.adapter.Credentials(""), typ) }
		if !slices.ContainsFunc(choices, takesIt) {
			const problem = "credentials.%s: neither %s nor an agent in its fallback takes a credential of this type"
			return fmt.Errorf(problem, typ, e.adapter.Node)
		}
	}
	return nil
}

// conversationOwner returns the first agent that has a conversation's history, or else the node's own.
func (e *executor) conversationOwner(choices []choice, sessionID string) *agent.Adapter {
	for _, c := range choices {
		if e.runner.Knows(c.adapter, sessionID) {
			return c.adapter
		}
	}
	return e.adapter
}

// request adds an agent's own parameters to the step's request.
func (c choice) request(call *node.Call, stepArgs node.Args, req agent.Request) (_ agent.Request, err error) {
	req.Model = c.own.String("model")
	req.Effort = c.own.String("effort")
	req.ExtraArgs = c.own.Strings("extra_args")
	for _, args := range []node.Args{stepArgs, c.own} {
		if args.Has("allowed_tools") {
			req.AllowedTools = append([]string{}, args.Strings("allowed_tools")...) // an empty list allows none, and nil all
		}
	}

	auth := c.own.String("auth")
	req.KeyFromEnv = auth == "env"
	req.Direct = auth == "direct"
	if auth != "login" && auth != "direct" {
		req.Key, err = isolation.Key(call, c.adapter, req.Model)
	}
	return req, err
}
