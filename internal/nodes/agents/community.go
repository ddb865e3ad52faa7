package agents

import (
	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Community describes the Claude Code node of n8n's community packages. It is the sandboxed claudeCode
// node, with the parameters and the output of that one.
func Community(runner *agent.Runner) *node.Type {
	e := &executor{adapter: agent.Claude(), runner: runner}
	return &node.Type{
		Name:     "n8n-nodes-claudecode.claudeCode",
		AnyScope: true,
		Forks:    []string{"n8n-nodes-claudecode.claudeCodeCreds", "n8n-nodes-claudecode-enhanced.claudeCodeEnhanced"},
		Summary:  "Runs Claude Code with the parameters and output of n8n's community node, under any npm scope.",
		Doc: "It is [claudeCode](#claudecode) at the `standard` level: the agent has its project, and no network but its model. " +
			"A turn that fails, fails the node. For anything more, use that node. " +
			"The forks that call it `claudeCodeCreds` and `claudeCodeEnhanced` run as this one.",
		Versions:       []float64{1},
		Effects:        true,
		N8nExpressions: true,
		Credentials:    append(e.adapter.Credentials(""), credential.ClaudeCode),
		Requires:       []string{e.adapter.Binary},
		Params:         communityParams(),
		Fields:         communityFields(),
		Flow:           node.Makes,
		Permissions:    e.communityPermissions,
		Run:            e.runCommunity,
	}
}

func communityParams() []node.Param {
	text := func(name, doc string) node.Param { return node.Param{Name: name, Kind: node.String, Doc: doc} }
	tools := func(name, doc string) node.Param {
		return node.Param{Name: name, Kind: node.List, Of: &node.Param{Kind: node.String}, Doc: doc}
	}
	// The community node's first release had these among its options, so both places take them.
	shared := func(note string) []node.Param {
		return []node.Param{
			text("model", "The model; `sonnet` by default."+note),
			{
				Name: "maxTurns", Kind: node.Integer, Min: 1, Max: 1e6,
				Doc: "The most model calls. Without it there is no limit but time." + note,
			},
			{Name: "timeout", Kind: node.Number, Min: 0.01, Max: 30 * 24 * 3600, Doc: "Seconds; 300 by default." + note},
			tools("allowedTools", "With `requirePermissions`: the tools that need no approval."+note),
		}
	}
	return append([]node.Param{
		{
			Name: "operation", Kind: node.String, Choices: []string{"query", "continue"}, Default: "query",
			Doc: "`continue` resumes the last conversation that such a node had in the same project.",
		},
		{Name: "prompt", Kind: node.String, Required: true, Doc: "The task."},
		{
			Name: "projectPath", Kind: node.String, Pieces: true,
			Doc: "The folder to work in. The default is the one that nightherd runs in.",
		},
		{
			Name: "outputFormat", Kind: node.String, Choices: []string{"structured", "messages", "text"}, Default: "structured",
			Doc: "Which of the fields below the item has.",
		},
		tools("disallowedTools", "The tools that it may not use."),
		{Name: "additionalOptions", Kind: node.Object, Fields: append([]node.Param{
			text("systemPrompt", "Further instructions."),
			{
				Name: "requirePermissions", Kind: node.Boolean, Default: false,
				Doc: "Deny the tools that would need an approval. The turn then fails as blocked.",
			},
			text("permissionMode", "Claude Code's permission mode, in place of that."),
			text("fallbackModel", "The model to use if the first is overloaded."),
			{
				Name: "maxThinkingTokens", Kind: node.Integer, Min: 0, Max: 1e7,
				Doc: "The most tokens of thinking in one reply; 0 leaves it to the CLI.",
			},
			node.Ignored("debug"),
		}, shared(" The same as above.")...)},
	}, shared("")...)
}

func communityFields() []node.Field {
	return []node.Field{
		{Name: "result", Type: "string", Doc: "The final text. Not for `messages`."},
		{Name: "success", Type: "boolean", Doc: "Always true. Not for `messages`."},
		{Name: "duration_ms", Type: "number", Doc: "For `text`: how long the turn took."},
		{Name: "total_cost_usd", Type: "number", Doc: "For `text`: what the turn cost."},
		{Name: "messages", Type: "list", Doc: "The CLI's events. Not for `text`."},
		{Name: "messageCount", Type: "number", Doc: "For `messages`."},
		{
			Name: "summary", Type: "object",
			Doc: "For `structured`: `userMessageCount`, `assistantMessageCount`, `toolUseCount`, `hasResult` and `toolsAvailable`.",
		},
		{Name: "metrics", Type: "object", Doc: "For `structured`: `duration_ms`, `num_turns`, `total_cost_usd` and `usage`."},
		{Name: "errorType", Type: "string", Doc: "Beside `error`, if the node continues after one: `timeout` or `execution_error`."},
		{Name: "itemIndex", Type: "number", Doc: "Beside `error`: the index of the input item that failed."},
	}
}

func (e *executor) communityPermissions(args node.Args) node.Permissions {
	parts := args.Parts("projectPath")
	path := parts.Value()
	if parts.Sketched() { // its expression could give any folder
		path = node.Unknown
	}
	p := agentPermissions(e.adapter, node.Args{Object: value.NewObject("projectPath", path)}, "projectPath")
	p.Own = []string{"success", "duration_ms", "total_cost_usd", "messageCount", "errorType", "itemIndex"}
	return p
}
