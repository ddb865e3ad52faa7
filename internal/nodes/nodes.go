// Package nodes lists the node types that nightherd has.
package nodes

import (
	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/agents"
	"github.com/nightherd-dev/nightherd/internal/nodes/change"
	"github.com/nightherd-dev/nightherd/internal/nodes/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/nodes/command"
	"github.com/nightherd-dev/nightherd/internal/nodes/core"
	"github.com/nightherd-dev/nightherd/internal/nodes/files"
	"github.com/nightherd-dev/nightherd/internal/nodes/flow"
	"github.com/nightherd-dev/nightherd/internal/nodes/github"
	"github.com/nightherd-dev/nightherd/internal/nodes/httprequest"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/nodes/slack"
	"github.com/nightherd-dev/nightherd/internal/nodes/ssh"
	"github.com/nightherd-dev/nightherd/internal/nodes/transform"
	"github.com/nightherd-dev/nightherd/internal/nodes/trigger"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// Services is what nodes need in order to run. To only describe them, the zero
// value will do.
type Services struct {
	Sandbox  *sandbox.Runner
	Agents   *agent.Runner
	Code     js.Limits
	Commands command.Settings
	// Dial makes every connection of the nodes that use the network themselves.
	// With nil they reach any address.
	Dial outbound.Dialer
}

// All returns every node type.
func All(s Services) node.Types { return NewLibrary(s, nil).All() }

// builtIn lists the node types, in the order of the docs.
func builtIn(s Services) Library {
	runners := command.Runners{Sandbox: s.Sandbox, Agents: s.Agents}
	return Library{
		{"claudeCode", func() *node.Type { return agents.Node(agent.Claude(), s.Agents) }},
		{"codex", func() *node.Type { return agents.Node(agent.Codex(), s.Agents) }},
		{"gemini", func() *node.Type { return agents.Node(agent.Gemini(), s.Agents) }},
		{"copilot", func() *node.Type { return agents.Node(agent.Copilot(), s.Agents) }},
		{"openCode", func() *node.Type { return agents.Node(agent.OpenCode(), s.Agents) }},
		{"continue", func() *node.Type { return agents.Node(agent.Continue(), s.Agents) }},
		{"antigravity", func() *node.Type { return agents.Node(agent.Antigravity(), s.Agents) }},
		{"aider", func() *node.Type { return agents.Node(agent.Aider(), s.Agents) }},
		{"cursor", func() *node.Type { return agents.Node(agent.Cursor(), s.Agents) }},
		{"claudeCode", func() *node.Type { return agents.Community(s.Agents) }},
		{"cliExecute", func() *node.Type { return command.CLIExecute(runners) }},
		{"agent", func() *node.Type { return agents.Any(s.Agents) }},
		{"workspace", func() *node.Type { return change.Workspace(s.Sandbox) }},
		{"verify", func() *node.Type { return change.Verify(s.Sandbox) }},
		{"bestOf", change.BestOf},
		{"publish", func() *node.Type { return change.Publish(s.Sandbox, s.Dial) }},
		{"aggregate", transform.Aggregate},
		{"approval", flow.Approval},
		{"cloudCli", cloudcli.Node},
		{"code", func() *node.Type { return core.Code(s.Code) }},
		{"errorTrigger", trigger.ErrorTrigger},
		{"executeCommand", func() *node.Type { return command.ExecuteCommand(runners, s.Commands) }},
		{"executeWorkflow", flow.ExecuteWorkflow},
		{"executeWorkflowTrigger", trigger.ExecuteWorkflowTrigger},
		{"filter", core.Filter},
		{"function", func() *node.Type { return core.Function(s.Code) }},
		{"functionItem", func() *node.Type { return core.FunctionItem(s.Code) }},
		{"github", func() *node.Type { return github.Node(s.Dial) }},
		{"githubTrigger", trigger.GitHub},
		{"httpRequest", func() *node.Type { return httprequest.Node(s.Dial) }},
		{"if", core.If},
		{"limit", transform.Limit},
		{"manualTrigger", core.ManualTrigger},
		{"merge", flow.Merge},
		{"noOp", core.NoOp},
		{"readWriteFile", func() *node.Type { return files.ReadWriteFile(s.Sandbox) }},
		{"removeDuplicates", core.RemoveDuplicates},
		{"respondToWebhook", trigger.RespondToWebhook},
		{"scheduleTrigger", trigger.Schedule},
		{"set", core.Set},
		{"slack", func() *node.Type { return slack.Node(s.Dial) }},
		{"slackTrigger", trigger.Slack},
		{"sort", func() *node.Type { return transform.Sort(s.Code) }},
		{"splitInBatches", flow.SplitInBatches},
		{"splitOut", core.SplitOut},
		{"ssh", func() *node.Type { return ssh.Node(s.Dial) }},
		{"start", core.Start},
		{"stickyNote", core.StickyNote},
		{"stopAndError", flow.StopAndError},
		{"summarize", transform.Summarize},
		{"switch", core.Switch},
		{"wait", flow.Wait},
		{"webhook", trigger.Webhook},
	}
}
