// Package nodes lists the node types that nightherd has.
package nodes

import (
	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/agents"
	"github.com/nightherd-dev/nightherd/internal/nodes/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/nodes/command"
	"github.com/nightherd-dev/nightherd/internal/nodes/core"
	"github.com/nightherd-dev/nightherd/internal/nodes/files"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/secret"
)

// Services is what nodes need in order to run. To only describe them, the zero
// value will do.
type Services struct {
	Sandbox  *sandbox.Runner
	Agents   *agent.Runner
	Redactor *secret.Redactor
	Code     js.Limits
}

// All returns every node type.
func All(s Services) node.Types {
	return node.Types{
		agents.Node("claudeCode", agent.Claude(), s.Agents),
		agents.Node("codex", agent.Codex(), s.Agents),
		agents.Node("antigravity", agent.Antigravity(), s.Agents),
		command.CLIExecute(s.Sandbox, s.Redactor),
		cloudcli.Node(),
		core.Code(s.Code),
		core.If(),
		core.ManualTrigger(),
		core.NoOp(),
		files.ReadWriteFile(s.Sandbox),
		core.Set(),
		core.SplitOut(),
		core.StickyNote(),
	}
}
