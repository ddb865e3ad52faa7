package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/suggest"
)

// auto is the value of the parameter agent that leaves the choice to nightherd.
const auto = "auto"

// Any describes the node for which the agent is a parameter.
func Any(runner *agent.Runner) *node.Type {
	t := Node(agent.Claude(), runner)
	t.Name, t.Requires = "n8n-nodes-nightherd.agent", nil
	t.Form.Title, t.Form.OwnKey = "Coding Agent", ""
	t.Summary = "Runs the coding agent that a parameter names, once for each item."
	t.Doc = "Each item may have another agent, and with `concurrency` they work side by side. In all else it is the agent's own node."
	choices := append([]string{auto}, names()...)
	t.Params[slices.IndexFunc(t.Params, func(p node.Param) bool { return p.Name == "effort" })].Choices = nil
	t.Params = slices.Insert(t.Params, 0, node.Param{Name: "agent", Kind: node.String, Choices: choices, Default: auto, MayBeEmpty: true,
		Doc: "The CLI. `auto` takes the first that is installed and can use the node's credential, or with none that has a login."})
	t.Check = func(args node.Args, refuse func(field, message string)) {
		(&executor{adapter: cmp.Or(agent.Named(args.String("agent")), agent.Claude())}).check(args, refuse)
	}
	t.Permissions = func(args node.Args) node.Permissions {
		known := agent.Named(args.String("agent"))
		r := (&executor{adapter: cmp.Or(known, agent.Claude())}).reach(args) // which stands for any
		if known != nil {
			r.Requires = []string{known.Binary}
		}
		r.Needs[0] = policy.Node("agent", "it runs an agent, which spends the host's login or keys")
		return r
	}
	t.Run = func(ctx context.Context, call *node.Call) (node.Outputs, error) {
		return run(ctx, call, func(args node.Args) (*executor, error) {
			a, err := Choose(args.String("agent"), call.Node.Credentials)
			return &executor{adapter: a, runner: runner, chosen: true}, err
		})
	}
	return t
}

// checkAbilities refuses what the agent's own node has no parameter for.
func (e *executor) checkAbilities(args node.Args, refuse func(field, message string)) {
	switch a, effort := e.adapter, args.String("effort"); {
	case effort != "" && effort != node.Unknown && !slices.Contains(a.Efforts, effort) && (e.chosen || args.String("agent") == a.Binary):
		refuse("effort", fmt.Sprintf("%s has %q", a.Title, a.Efforts))
	case args.Nested("mcp_servers").Len() > 0 && !a.MCP:
		refuse("mcp_servers", a.Title+" takes none")
	case args.Has("allowed_tools") && a.Tools == "":
		refuse("allowed_tools", a.Title+" cannot be held to them")
	case args.String("auth") == "env" && a.Credentials("") == nil:
		refuse("auth", a.Title+" takes no API key")
	case args.String("auth") == "direct" && !a.HasDirectAuth():
		refuse("auth", "direct is only for Claude Code and Codex")
	}
}

func names() (list []string) {
	for _, a := range agent.Adapters() {
		list = append(list, a.Binary)
	}
	return list
}

// Choose returns the agent whose CLI has the given name. For "" or "auto" it picks one, which
// suits the credentials if there are any. Those are names by type.
func Choose(name string, credentials map[string]string) (*agent.Adapter, error) {
	adapters := agent.Adapters()
	if i := slices.IndexFunc(adapters, func(a *agent.Adapter) bool { return a.Binary == name }); i >= 0 {
		return adapters[i], nil
	} else if name != "" && name != auto {
		return nil, fmt.Errorf("there is no agent %q%s", name, suggest.Hint(name, names()))
	}
	installed := slices.DeleteFunc(adapters, func(a *agent.Adapter) bool {
		_, err := a.Find()
		suits := slices.ContainsFunc(a.Credentials(""), func(typ string) bool { return credentials[typ] != "" })
		return err != nil || len(credentials) > 0 && !suits
	})
	switch {
	case len(installed) == 0 && len(credentials) > 0:
		return nil, errors.New("no agent that can use the credential is installed; see `nightherd doctor`")
	case len(installed) == 0:
		return nil, errors.New("no coding agent is installed; see `nightherd doctor`")
	}
	return installed[max(0, slices.IndexFunc(installed, func(a *agent.Adapter) bool {
		login, _ := a.Login() // the agent says what is wrong with it, if it is chosen
		return login != "" || len(credentials) > 0
	}))], nil
}
