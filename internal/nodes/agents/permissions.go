package agents

import (
	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
)

const whyAgentNeedsGrant = "it runs an agent, which spends the host's login or keys"

// agentPermissions returns what every agent node needs. The directory is the name of its parameter for the working directory.
func agentPermissions(a *agent.Adapter, args node.Args, directory string) node.Permissions {
	p := node.Permissions{Source: isolation.ByAgent, Needs: []policy.Need{policy.Node(a.Node, whyAgentNeedsGrant)}}
	p.Outbound = []string{"prompt", "follow_up", "system_prompt", "output_schema", "additionalOptions"}
	p.PartlyOutbound = []string{"extra_args"}
	p.Guard(isolation.AsPath, directory)
	if args.Has("workspace") {
		isolation.NeedWorkspaces(&p)
	} else {
		isolation.NeedPath(&p, directory, args.String(directory), true)
	}
	return p
}

// permissions says what a step may touch, and which of its parameters must not hold untrusted data.
func (e *executor) permissions(args node.Args) node.Permissions {
	p := agentPermissions(e.adapter, args, "working_directory")
	p.Own = []string{
		"exit_code", "timed_out", "duration_seconds", "usage", "cost_usd", "error_kind", "auth", "transcript_file", "sandbox",
		"agent", "output_truncated", "stderr_truncated", "stderr_file", "workspace", "patch_file",
	}
	p.Guard(isolation.AsSetting, "sandbox", "git_writable", "read_only", "repo_settings", "auth", "allowed_tools", "fallback", "budget")
	p.Guard(isolation.AsCommand, "mcp_servers")
	isolation.GuardEnv(&p, args)
	isolation.NeedMounts(&p, args, "mounts")
	isolation.NeedHosts(&p, args, "allow_hosts")
	for i, c := range e.choices(args) {
		parameter := "auth"
		if i > 0 {
			parameter = "fallback"
			p.Needs = append(p.Needs, policy.Node(c.adapter.Node, whyAgentNeedsGrant).In(parameter))
		}
		if c.own.String("auth") == "env" {
			p.Needs = append(p.Needs, policy.Env(c.adapter.KeyVariable(c.own.String("model"))).In(parameter))
		}
	}
	if isUnsandboxed(args) {
		isolation.Unsandboxed(&p, "sandbox")
		p.Guard(isolation.AsPrompt, "prompt", "follow_up", "system_prompt", "extra_args", "env", "output_schema")
	}
	return p
}
