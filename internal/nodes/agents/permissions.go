package agents

import (
	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
)

const spends = "it runs an agent, which spends the host's login or keys"

// agentPermissions is what every agent node has, whatever it calls its working directory.
func agentPermissions(a *agent.Adapter, args node.Args, directory string) node.Permissions {
	r := node.Permissions{Source: isolation.ByAgent, Needs: []policy.Need{policy.Node(a.Node, spends)}}
	r.Outbound = []string{"prompt", "system_prompt", "output_schema", "additionalOptions"}
	r.PartlyOutbound = []string{"extra_args"}
	r.Guard(isolation.AsPath, directory)
	if args.Has("workspace") {
		isolation.TouchWorkspaces(&r)
	} else {
		isolation.Touch(&r, directory, args.String(directory), true)
	}
	return r
}

func (e *executor) reach(args node.Args) node.Permissions {
	r := agentPermissions(e.adapter, args, "working_directory")
	r.Own = []string{"exit_code", "timed_out", "duration_seconds", "usage", "cost_usd", "error_kind", "auth", "transcript_file", "sandbox",
		"agent", "output_truncated", "stderr_truncated", "stderr_file", "workspace", "patch_file"}
	r.Guard(isolation.AsSetting, "sandbox", "git_writable", "repo_settings", "auth", "allowed_tools", "fallback", "budget")
	r.Guard(isolation.AsCommand, "mcp_servers")
	isolation.GuardEnv(&r, args)
	isolation.TouchMounts(&r, args, "mounts")
	isolation.TouchHosts(&r, args, "allow_hosts")
	for i, c := range e.choices(args) {
		where := "auth"
		if i > 0 {
			where = "fallback"
			r.Needs = append(r.Needs, policy.Node(c.adapter.Node, spends).In(where))
		}
		if c.own.String("auth") == "env" {
			r.Needs = append(r.Needs, policy.Env(c.adapter.KeyVariable(c.own.String("model"))).In(where))
		}
	}
	if args.String("sandbox") == string(sandbox.None) {
		isolation.Unsandboxed(&r, "sandbox")
		r.Guard(isolation.AsPrompt, "prompt", "system_prompt", "extra_args", "env", "output_schema")
	}
	return r
}
