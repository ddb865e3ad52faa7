// Package agents has the nodes that run a coding agent, one for each adapter.
package agents

import (
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Node describes the node that runs a's CLI.
func Node(a *agent.Adapter, runner *agent.Runner) *node.Type {
	e := &executor{adapter: a, runner: runner}
	t := &node.Type{
		Name:     "n8n-nodes-nightherd." + a.Node,
		Summary:  fmt.Sprintf("Runs %s (`%s`) on a folder, once for each item.", a.Title, a.Binary),
		Doc:      fmt.Sprintf("Tested with version %s. [Agents](agents.md) explains logins, conversations and failures.", a.Tested),
		Versions: []float64{1},
		Effects:  true,
		Requires: []string{a.Binary},
		// Any of them may be for an agent in fallback.
		Credentials: credential.ModelTypes(),
		Params:      params(a),
		Fields:      fields(),
		Form: &node.Form{
			Title: a.Title, Upfront: []string{"agent", "system_prompt", "model", "timeout_seconds"}, Required: []string{"working_directory"}, Omit: []string{"workspace"},
			Long: []string{"prompt", "system_prompt"}, JSON: []string{"allowed_tools"},
			Keys: credential.ModelTypes(), Labels: map[string]string{"auth.env": "Key in the Environment"},
		},
		Flow:        node.Makes,
		Permissions: e.reach,
		Check:       e.check,
		Run:         e.run,
	}
	if own := a.Credentials(""); len(own) == 1 {
		t.Form.OwnKey = own[0]
	}
	if a.Tested == "" {
		t.Summary += " Untested."
		t.Doc = "**Untested with the real CLI:** it was written from documentation, and the tests run a stand-in. See [Agents](agents.md#the-agents)."
	}
	return t
}

func params(a *agent.Adapter) []node.Param {
	own := ownParams(a)
	if a.MCP {
		own = append(own, serversParam())
	}
	return slices.Concat([]node.Param{
		{Name: "prompt", Kind: node.String, Required: true, Doc: "The task."},
		{Name: "system_prompt", Kind: node.String, MayBeEmpty: true, Doc: "Further instructions. For a CLI with no flag for them, they go before the task."},
		{Name: "working_directory", Kind: node.String, Doc: "The folder to work in, which must exist. The default is the one that nightherd runs in."},
		{Name: "workspace", Kind: node.String, Doc: "The id of a [workspace](workspaces.md) to work in, in place of a folder."},
		isolation.TimeoutParam("timeout_seconds", 600, "Seconds until every process gets SIGTERM, and two seconds later SIGKILL."),
		{Name: "raise_on_error", Kind: node.Boolean, Default: true, Doc: "Fail the step if the agent fails. With `false`, test `error_kind`."},
	}, own, []node.Param{
		{Name: "session_id", Kind: node.String, MayBeEmpty: true, Doc: "Continue the conversation of an earlier step. Empty starts one.",
			Check: func(v any) error { return agent.CheckSessionID(v.(string)) }},
		{Name: "output_schema", Kind: node.Any, Doc: "A JSON Schema for the answer, which then appears in `structured`. An answer that does not fit is a failure. For Codex, each object must require all its properties and have `additionalProperties: false`.",
			Check: func(v any) error {
				_, err := schema(v)
				return err
			}},
		{Name: "concurrency", Kind: node.Integer, Default: value.Int(1), Min: 1, Max: 64, Doc: "How many items to work on at once. Results keep the order of the input."},
		fallbackParam(),
		{Name: "limit_wait_seconds", Kind: node.Number, Default: value.Float(defaultLimitWait.Seconds()), Max: 35 * 24 * 3600, Doc: "How long an item may [wait for usage limits](limits.md#usage-limits) to reset. With 0 it fails at once."},
		{Name: "idle_timeout_seconds", Kind: node.Number, Default: value.Int(900), Max: 30 * 24 * 3600, Doc: "Seconds without output or a word from its model after which it has [stalled](limits.md#a-stalled-agent). 0 means never."},
		node.LimitParam("budget", "all the step's items and tries"),
		{Name: "sandbox", Kind: node.String, Choices: sandbox.Levels(), Default: string(sandbox.Standard), Doc: "The [isolation level](sandbox.md#levels). With `none` the agent has your privileges, network and settings."},
		isolation.HostsParam("allow_hosts", "Hosts that the agent may reach besides its model."),
		isolation.MountsParam("mounts", "Further host files and folders to show in the sandbox."),
		{Name: "git_writable", Kind: node.Boolean, Default: false, Doc: "Let the agent change `.git`, and so commit. [Hooks and dangerous settings are not kept](sandbox.md#git-repositories)."},
		{Name: "repo_settings", Kind: node.Boolean, Default: false, Doc: "Obey the repository's own agent settings, hooks and MCP servers."},
		isolation.EnvParam("Environment variables for the agent and its commands."),
	}, isolation.AgentLimits().Params())
}

func (e *executor) check(args node.Args, refuse func(field, message string)) {
	checkServers(args, refuse)
	e.checkFallback(args, refuse)
	checkWorkspace(args, refuse)
	e.checkAbilities(args, refuse)
	for _, name := range []string{"allow_hosts", "mounts"} {
		if args.String("sandbox") == string(sandbox.None) && len(args.List(name)) > 0 {
			refuse(name, `it cannot be enforced with sandbox: "none"`)
		}
	}
}

// schema returns nil for none, which a form saves as "".
func schema(v any) (*agent.Schema, error) {
	if v == nil || v == "" {
		return nil, nil
	}
	return agent.ParseSchema(v)
}

func fields() []node.Field {
	return []node.Field{
		{Name: "output", Type: "string", Doc: "The agent's final text."},
		{Name: "stderr", Type: "string", Doc: "The CLI's error output."},
		{Name: "exit_code", Type: "number or null", Doc: "Null if it timed out or was not started. 0 if it had to be stopped after a clean final event."},
		{Name: "timed_out", Type: "boolean", Doc: "Whether it reached `timeout_seconds`."},
		{Name: "duration_seconds", Type: "number", Doc: "Wall-clock time."},
		{Name: "agent", Type: "string", Doc: "The CLI that had the last word: this one, or one in `fallback`."},
		{Name: "session_id", Type: "string or null", Doc: "For a later step to continue the conversation."},
		{Name: "usage", Type: "object or null", Doc: "This item's `input_tokens`, `cache_read_tokens`, `cache_write_tokens` and `output_tokens` in all its tries, which do not overlap, and their `total_tokens`."},
		{Name: "cost_usd", Type: "number or null", Doc: "What those cost at [list prices](limits.md#prices). Null if a price is unknown."},
		{Name: "structured", Type: "any", Doc: "The answer that fits `output_schema`, or null."},
		{Name: "error_kind", Type: "string or null", Doc: "Null on success; otherwise [why it failed](agents.md#failures)."},
		{Name: "error", Type: "string", Doc: "Only on failure: what happened."},
		{Name: "refused_hosts", Type: "list", Doc: "Each `host:port` that the allow-list turned down."},
		{Name: "auth", Type: "string", Doc: "What paid: `credential`, `env`, `token`, `login`, `provider`, `direct`, or `none` if nightherd found nothing."},
		{Name: "transcript_file", Type: "string or null", Doc: "The file that holds all the CLI's events."},
		{Name: "workspace", Type: "string", Doc: "Only in a workspace: its id."},
		{Name: "patch_file", Type: "string or null", Doc: "Only in a workspace: the file that holds the change so far."},
		isolation.ReportField(),
		{Name: "output_truncated", Type: "boolean", Doc: "Only if the final text was cut at 4 MiB. The transcript has all of it."},
		{Name: "stderr_truncated", Type: "boolean", Doc: "Only for error output above 10 MiB: `stderr` holds the first MiB."},
		{Name: "stderr_file", Type: "string", Doc: "With `stderr_truncated`: the file that holds all of it."},
	}
}
