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

// auto is the value of the parameter "agent" that leaves the choice to nightherd.
const auto = "auto"

// Any describes the node whose agent is a parameter. It starts from Claude Code's node, which has every parameter.
func Any(runner *agent.Runner) *node.Type {
	t := Node(agent.Claude(), runner)
	t.Name = "n8n-nodes-nightherd.agent"
	t.Summary = "Runs the coding agent that a parameter names, once for each item."
	t.Doc = "Each item may have another agent, and with `concurrency` they work side by side. In all else it is the agent's own node."
	t.Requires = nil
	t.Form.Title = "Coding Agent"
	t.Form.OwnKey = ""
	for _, a := range agent.Adapters() {
		t.Form.Labels["agent."+a.Binary] = a.Title
	}

	effort := slices.IndexFunc(t.Params, func(p node.Param) bool { return p.Name == "effort" })
	t.Params[effort].Choices = nil // each agent has its own
	t.Params = slices.Insert(t.Params, 0, node.Param{
		Name: "agent", Kind: node.String, Choices: append([]string{auto}, agentNames()...), Default: auto, MayBeEmpty: true,
		Doc: "The CLI. `auto` takes the first that is installed and can use the node's credential, or with none that has a login.",
	})

	t.Check = func(args node.Args, refuse func(field, message string)) { executorToCheck(args).check(args, refuse) }
	t.Permissions = anyPermissions
	t.Run = func(ctx context.Context, call *node.Call) (node.Outputs, error) {
		return runItems(ctx, call, func(args node.Args) (*executor, error) {
			a, err := Choose(args.String("agent"), call.Node.Credentials)
			return &executor{adapter: a, runner: runner, chosen: true}, err
		})
	}
	return t
}

// executorToCheck is for the checks before a step runs. While its agent is not known, Claude Code stands for any.
func executorToCheck(args node.Args) *executor {
	return &executor{adapter: cmp.Or(agent.Named(args.String("agent")), agent.Claude())}
}

func anyPermissions(args node.Args) node.Permissions {
	p := executorToCheck(args).permissions(args)
	if known := agent.Named(args.String("agent")); known != nil {
		p.Requires = []string{known.Binary}
	}
	p.Needs[0] = policy.Node("agent", whyAgentNeedsGrant) // in place of the grant for that agent's own node
	return p
}

func agentNames() []string {
	var names []string
	for _, a := range agent.Adapters() {
		names = append(names, a.Binary)
	}
	return names
}

// Choose returns the agent whose CLI has the given name. For "" or "auto" it picks an installed one.
// The credentials are the node's names by type. If there are any, it picks an agent that can use one.
func Choose(name string, credentials map[string]string) (*agent.Adapter, error) {
	if name == "" || name == auto {
		if len(credentials) > 0 {
			return chooseForCredentials(credentials)
		}
		return chooseSignedIn()
	}
	for _, a := range agent.Adapters() {
		if a.Binary == name {
			return a, nil
		}
	}
	return nil, fmt.Errorf("there is no agent %q%s", name, suggest.Hint(name, agentNames()))
}

func installedAgents() []*agent.Adapter {
	return slices.DeleteFunc(agent.Adapters(), func(a *agent.Adapter) bool {
		_, err := a.Find()
		return err != nil
	})
}

func chooseForCredentials(credentials map[string]string) (*agent.Adapter, error) {
	isGiven := func(typ string) bool { return credentials[typ] != "" }
	for _, a := range installedAgents() {
		if slices.ContainsFunc(a.Credentials(""), isGiven) {
			return a, nil
		}
	}
	return nil, errors.New("no agent that can use the credential is installed; see `nightherd doctor`")
}

// chooseSignedIn returns the first installed agent that has a login. If none has, it returns the first
// that is installed, whose turn then says what is wrong.
func chooseSignedIn() (*agent.Adapter, error) {
	installed := installedAgents()
	if len(installed) == 0 {
		return nil, errors.New("no coding agent is installed; see `nightherd doctor`")
	}
	for _, a := range installed {
		if login, _ := a.Login(); login != "" {
			return a, nil
		}
	}
	return installed[0], nil
}
