// Package nodes lists the node types that nightherd has.
package nodes

import (
	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/nodes/agents"
	"github.com/nightherd-dev/nightherd/internal/nodes/change"
	"github.com/nightherd-dev/nightherd/internal/nodes/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/nodes/command"
	"github.com/nightherd-dev/nightherd/internal/nodes/control"
	"github.com/nightherd-dev/nightherd/internal/nodes/core"
	"github.com/nightherd-dev/nightherd/internal/nodes/files"
	"github.com/nightherd-dev/nightherd/internal/nodes/flow"
	"github.com/nightherd-dev/nightherd/internal/nodes/github"
	"github.com/nightherd-dev/nightherd/internal/nodes/httprequest"
	"github.com/nightherd-dev/nightherd/internal/nodes/issue"
	"github.com/nightherd-dev/nightherd/internal/nodes/markdown"
	"github.com/nightherd-dev/nightherd/internal/nodes/slack"
	"github.com/nightherd-dev/nightherd/internal/nodes/ssh"
	"github.com/nightherd-dev/nightherd/internal/nodes/tasks"
	"github.com/nightherd-dev/nightherd/internal/nodes/transform"
	"github.com/nightherd-dev/nightherd/internal/nodes/trigger"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// Services is what nodes need in order to run. To only describe them, the zero value will do.
type Services struct {
	Sandbox  *sandbox.Runner
	Agents   *agent.Runner
	Code     js.Limits
	Commands command.Settings
	Night    tasks.Runner
	// Allowed says which projects' settings the user has allowed.
	Allowed project.Allowances
	// Dial makes every connection of the nodes that use the network themselves.
	// If it is nil, they can reach any address.
	Dial outbound.Dialer
}

// All returns every node type, in the order of the docs. To add a type, add a line here. Each agent
// that [agent.Adapters] lists gets a type of its own.
func All(s Services) node.Types {
	var types node.Types
	for _, adapter := range agent.Adapters() {
		types = append(types, agents.Node(adapter, s.Agents))
	}
	runners := command.Runners{Sandbox: s.Sandbox, Agents: s.Agents}
	types = append(types,
		agents.Community(s.Agents),
		agents.CommunityStreaming(s.Agents),
		command.CLIExecute(runners),
		agents.Any(s.Agents),
		change.Workspace(s.Sandbox, s.Allowed, s.Dial),
		change.Verify(s.Sandbox),
		command.Run(s.Sandbox),
		change.BestOf(),
		change.Publish(s.Sandbox, s.Dial),
		change.Findings(),
		tasks.Node(s.Night),
		transform.Aggregate(),
		flow.Approval(),
		cloudcli.Node(),
		core.Code(s.Code),
		trigger.ErrorTrigger(),
		command.ExecuteCommand(runners, s.Commands),
		flow.ExecuteWorkflow(),
		trigger.ExecuteWorkflowTrigger(),
		core.Filter(),
		trigger.Forge(s.Dial),
		core.Function(s.Code),
		core.FunctionItem(s.Code),
		github.Node(s.Dial),
		trigger.GitHub(),
		httprequest.Node(s.Dial),
		core.If(),
		issue.Node(s.Dial),
		transform.Limit(),
		core.ManualTrigger(),
		markdown.Node(s.Code),
		flow.Merge(),
		core.NoOp(),
		files.ReadWriteFile(s.Sandbox),
		core.RemoveDuplicates(),
		trigger.RespondToWebhook(),
		trigger.Schedule(),
		core.Set(),
		slack.Node(s.Dial),
		trigger.Slack(s.Dial),
		transform.Sort(s.Code),
		flow.SplitInBatches(),
		core.SplitOut(),
		ssh.Node(s.Dial),
		core.Start(),
		core.StickyNote(),
		flow.StopAndError(),
		transform.Summarize(),
		core.Switch(),
		flow.Wait(),
		trigger.Webhook(),
		// The short form is compiled to these.
		control.Batch(),
		control.Branch(),
		control.Collect(),
		control.Conversation(),
		control.Each(),
		control.Inputs(),
		control.InputsTrigger(),
		control.Loop(),
		core.Script(s.Code),
		control.Values(),
	)
	for _, t := range types {
		t.N8n = original(t.ShortName())
	}
	return types
}
