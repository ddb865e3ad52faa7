package agents

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// params describes the parameters of an agent's node.
func params(a *agent.Adapter) []node.Param {
	own := ownParams(a)
	if a.MCP {
		own = append(own, serversParam())
	}
	return slices.Concat([]node.Param{
		{Name: "prompt", Kind: node.String, Required: true, Doc: "The task."},
		{
			Name: "system_prompt", Kind: node.String, MayBeEmpty: true,
			Doc: "Further instructions. For a CLI with no flag for them, they go before the task.",
		},
		{
			Name: "working_directory", Kind: node.String,
			Doc: "The folder to work in, which must exist. The default is the one that nightherd runs in.",
		},
		{Name: "workspace", Kind: node.String, Doc: "The id of a [workspace](workspaces.md) to work in, in place of a folder."},
		{Name: "read_only", Kind: node.Boolean, Default: false, Doc: "Keep the agent from changing its `workspace`, as for a review."},
		isolation.TimeoutParam("timeout_seconds", 600, "Seconds until every process gets SIGTERM, and two seconds later SIGKILL."),
		{
			Name: "raise_on_error", Kind: node.Boolean, Default: true,
			Doc: "Fail the step if the agent fails. With `false`, test `error_kind`.",
		},
	}, own, []node.Param{
		{
			Name: "session_id", Kind: node.String, MayBeEmpty: true, Check: checkSessionID,
			Doc: "Continue the conversation of an earlier step. Empty starts one.",
		},
		{Name: "follow_up", Kind: node.String, MayBeEmpty: true, Doc: "Unless it is empty, it is sent in place of `prompt`."},
		{
			Name: "output_schema", Kind: node.Any, Check: checkSchema,
			Doc: "A JSON Schema for the answer, which then appears in `structured`. An answer that does not fit is a failure.",
		},
		{
			Name: "concurrency", Kind: node.Integer, Default: value.Int(1), Min: 1, Max: 64,
			Doc: "How many items to work on at once. Results keep the order of the input.",
		},
		fallbackParam(),
		{
			Name: "limit_wait_seconds", Kind: node.Number, Default: value.Float(defaultLimitWait.Seconds()), Max: 35 * 24 * 3600,
			Doc: "How long an item may wait for a [usage limit](limits.md#usage-limits) to reset, " +
				"or on a server for a [refused login or key](limits.md#an-expired-login-or-no-credit). With 0 it fails at once.",
		},
		{
			Name: "idle_timeout_seconds", Kind: node.Number, Default: value.Int(900), Max: 30 * 24 * 3600,
			Doc: "Seconds without output or a word from its model after which it has [stalled](limits.md#a-stalled-agent). " +
				"0 means never.",
		},
		node.LimitParam("budget", "all the step's items and tries"),
		{
			Name: "sandbox", Kind: node.String, Choices: sandbox.Levels(), Default: string(sandbox.Standard),
			Doc: "The [isolation level](sandbox.md#levels). With `none` the agent has your privileges, network and settings.",
		},
		isolation.HostsParam("allow_hosts", "Hosts that the agent may reach besides its model."),
		isolation.MountsParam("mounts", "Further host files and folders to show in the sandbox."),
		{
			Name: "git_writable", Kind: node.Boolean, Default: false,
			Doc: "Let the agent change `.git`, and so commit. " +
				"[Hooks and dangerous settings are not kept](sandbox.md#git-repositories).",
		},
		{
			Name: "repo_settings", Kind: node.Boolean, Default: false,
			Doc: "Obey the repository's own agent settings, hooks and MCP servers.",
		},
		isolation.EnvParam("Environment variables for the agent and its commands."),
	}, isolation.AgentLimits().Params())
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
		{
			Name: "allowed_tools", Kind: node.List, Of: &node.Param{Kind: node.String, Check: checkTool},
			Doc: fmt.Sprintf("The only [tools](agents.md#tools) that it may use, as the CLI names them, such as `%s`.", a.Tools),
		},
		{Name: "extra_args", Kind: node.List, Of: &node.Param{Kind: node.String}, Doc: "Further arguments for the CLI."},
	}
	return slices.DeleteFunc(own, func(p node.Param) bool {
		return p.Name == "effort" && a.Efforts == nil || p.Name == "allowed_tools" && a.Tools == ""
	})
}

// check refuses parameters that do not go together, or that the agent cannot honour.
func (e *executor) check(args node.Args, refuse func(field, message string)) {
	checkServers(args, refuse)
	e.checkFallback(args, refuse)
	checkWorkspace(args, refuse)
	e.checkAbilities(args, refuse)
	for _, name := range []string{"allow_hosts", "mounts"} {
		if isUnsandboxed(args) && len(args.List(name)) > 0 {
			refuse(name, `it cannot be enforced with sandbox: "none"`)
		}
	}
}

func isUnsandboxed(args node.Args) bool { return args.String("sandbox") == string(sandbox.None) }

func checkWorkspace(args node.Args, refuse func(field, message string)) {
	switch {
	case !args.Has("workspace"):
		if args.Bool("read_only") {
			refuse("read_only", "it needs a workspace")
		}
	case args.Has("working_directory"):
		refuse("working_directory", "a step works in a workspace or in a folder; leave one out")
	case isUnsandboxed(args):
		refuse("workspace", `it cannot be used with sandbox: "none"`)
	}
}

// checkAbilities matters where a parameter chooses the agent. That node has the parameters of all agents,
// and this refuses those that the chosen agent's own node lacks.
func (e *executor) checkAbilities(args node.Args, refuse func(field, message string)) {
	a, effort := e.adapter, args.String("effort")
	agentIsKnown := e.chosen || args.String("agent") == a.Binary
	effortIsKnown := effort != "" && effort != node.Unknown
	switch {
	case agentIsKnown && effortIsKnown && !slices.Contains(a.Efforts, effort):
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

func checkTool(v any) error {
	if name := v.(string); name == "" || name[0] == '-' {
		return errors.New("expected the name of a tool")
	}
	return nil
}

func checkSessionID(v any) error { return agent.CheckSessionID(v.(string)) }

func checkSchema(v any) error {
	_, err := parseSchema(v)
	return err
}

// parseSchema returns nil if there is no schema. A form saves that as "".
func parseSchema(v any) (*agent.Schema, error) {
	if v == nil || v == "" {
		return nil, nil
	}
	return agent.ParseSchema(v)
}
