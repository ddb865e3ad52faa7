package nightherd

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent"
)

// An Agent is a task for a coding agent. The agent's CLI must be installed. It runs in a sandbox,
// where it can change Dir and reach its model, and its key or login stays outside.
type Agent struct {
	// CLI is the agent's program: "claude", "codex", "agy" for Antigravity, or another that
	// `nightherd nodes agent` lists. The default is the first that is installed and has a login.
	CLI string
	// Prompt is the task. To build it from an earlier node's items, give an [Expr] as "prompt" in Params.
	Prompt       string
	SystemPrompt string
	// Dir is the folder to work in. The default is the current one.
	Dir string
	// Model is named as the CLI names it.
	Model string
	// Credential is a name that was given to `nightherd credentials set`. The default is the
	// host's login. For the API key in the program's environment, set "auth" to "env" in Params.
	Credential string
	// SessionID continues the conversation of an earlier [AgentResult].
	SessionID string
	// Schema is a JSON Schema that the answer must fit. See [AgentResult.Structured].
	Schema json.RawMessage
	// Timeout is ten minutes by default.
	Timeout time.Duration

	// Sandbox is "standard" by default.
	Sandbox SandboxLevel
	// Mounts are further files and folders to show, and AllowHosts further hosts to reach.
	Mounts     []Mount
	AllowHosts []string

	// Params has any other parameter of the agent nodes, such as "budget" or "allowed_tools".
	// It takes precedence over the fields above.
	Params Params
}

// Node returns the node of a [Graph] that runs the agent once for each item.
func (a Agent) Node(name string) Node {
	fields := []field{
		{name: "Prompt", param: "prompt", value: a.Prompt},
		{name: "SystemPrompt", param: "system_prompt", value: a.SystemPrompt},
		{name: "Dir", param: "working_directory", value: a.Dir},
		{name: "Model", param: "model", value: a.Model},
		{name: "SessionID", param: "session_id", value: a.SessionID},
		{name: "Schema", param: "output_schema", value: a.Schema},
		{name: "Timeout", param: "timeout_seconds", value: a.Timeout.Seconds()},
		{name: "Sandbox", param: "sandbox", value: a.Sandbox},
		{name: "Mounts", param: "mounts", value: mountParams(a.Mounts)},
		{name: "AllowHosts", param: "allow_hosts", value: a.AllowHosts},
	}
	nodeType := "agent"
	if adapter := agent.Named(a.CLI); adapter != nil {
		nodeType = adapter.Node
	} else {
		// The general node chooses a CLI if none is named, and refuses an unknown one.
		fields = append(fields, field{name: "CLI", param: "agent", value: a.CLI})
	}
	n := Node{
		Name:         name,
		Type:         "n8n-nodes-nightherd." + nodeType,
		Params:       fieldParams(fields, a.Params),
		replacements: fieldReplacements("Agent", fields, a.Params),
	}
	if a.Credential != "" {
		n.Credentials = []string{a.Credential}
	}
	return n
}

// RunAgent has an agent do one task, as an execution of its own.
//
// The error is nil only if the agent has finished its turn well. If it has run and failed, there is
// a result as well, with its ErrorKind and what it has cost. A usage limit is such a failure, and
// is waited for only if Params has "limit_wait_seconds".
func (r *Runner) RunAgent(ctx context.Context, a Agent) (*AgentResult, error) {
	params := Params{"limit_wait_seconds": 0}
	maps.Copy(params, a.Params)
	params["raise_on_error"] = true // The result of a failed turn comes with the error.
	a.Params = params
	return runSingleNode[AgentResult](ctx, r, a.Node("agent"))
}
