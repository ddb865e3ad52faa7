package change

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// This file joins the project's settings to the parameters of the nodes.

// projectParam leaves its keys out of the node's reference, since they have a page of their own.
func projectParam() node.Param {
	check := func(v any) error {
		_, err := project.Conform(v)
		return err
	}
	return node.Param{
		Name: "project", Kind: node.Map, Of: &node.Param{Kind: node.Any}, MayBeEmpty: true, Check: check,
		Doc: "Keys of [`.nightherd.yaml`](project.md#the-keys), which outrank the repository's file and need not be allowed.",
	}
}

// needProject notes what the keys in the parameter reach on the host.
func needProject(p *node.Permissions, args node.Args) {
	const parameter = "project"
	p.Guard(isolation.AsSetting, parameter)
	keys := args.Nested(parameter)
	for _, path := range keys.Strings("mounts") {
		isolation.NeedPath(p, parameter, path, false)
	}
	for _, name := range keys.Strings("pass_env") {
		p.Needs = append(p.Needs, policy.Env(name).In(parameter))
	}
	hosts := keys.Strings("allow_hosts")
	for _, port := range keys.Strings("ports") {
		hosts = append(hosts, "localhost:"+port)
	}
	for _, host := range hosts {
		if rule, err := egress.ParseRule(host); err == nil && rule.IsAddress() {
			p.Needs = append(p.Needs, policy.Host(host).In(parameter))
		}
	}
}

// projectField describes the settings for the workspace node's item. It has no value of a variable.
func projectField(s *workspace.Source) *value.Object {
	p := s.Project
	var services []string
	for _, service := range p.Services {
		services = append(services, service.Run)
	}
	return value.NewObject(
		"file", orNull(p.File),
		"setup", orNull(p.Setup),
		"services", value.Strings(services),
		"variables", value.Strings(p.VariableNames()),
		"shown", value.Strings(slices.Concat(s.Shown, s.GeneratedPaths(), s.ManagedEnvs(), p.Mounts)),
		"hosts", value.Strings(s.Tools.Hosts),
		"not_allowed", p.Withheld.Keys(),
	)
}

// addProject fills in what the node's parameters have left open. Lists and permissions add up.
func (p *verifyParams) addProject(call *node.Call, args node.Args, w *workspace.Workspace) {
	settings := w.Project
	if strings.TrimSpace(p.check.Line) == "" && settings.Verify != "" {
		p.check.Line = settings.Verify
		if settings.Given.Verify == "" {
			p.check.Folder = filepath.Clean(settings.Folder)
			p.foundIn = settings.File
		}
	}
	if call.Binding.Written("timeout_seconds") == nil {
		p.check.Timeout = cmp.Or(settings.Timeout(), p.check.Timeout)
	}
	isolation.UseProjectsMemory(&p.check.Limits, args, w)
	p.check.JUnit = slices.Concat(p.check.JUnit, settings.JUnit)
	p.protect = w.ThroughLinks(slices.Concat(p.protect, settings.Protect))
	p.tests = slices.Concat(p.tests, settings.Tests)
	p.rules.AllowFailing = slices.Concat(p.rules.AllowFailing, settings.AllowFailing)
	p.rules.AllowEdits = slices.Concat(p.rules.AllowEdits, settings.AllowEditsTo)
	p.rules.AllowAllEdits = p.rules.AllowAllEdits || settings.AllowTestEdits
	p.requireProof = p.requireProof || settings.RequireProof
}

// lineWithSetup returns all that a run of the check does, since a script that the setup runs can steer the check too.
func (v *verification) lineWithSetup() string {
	p, c := v.workspace.Project, v.params.check
	if p.Setup == "" || p.Folder != c.Folder {
		return c.Line
	}
	return "(" + p.Setup + "\n) && " + c.Line
}

// repeatFlags returns the flags that give the same workspace again. They have no value of a variable and no path on this machine.
func repeatFlags(given project.Settings) []string {
	var flags []string
	for _, name := range given.VariableNames() {
		flags = append(flags, "--env="+name)
	}
	for _, host := range given.AllowHosts {
		flags = append(flags, "--allow-host="+shell.Quote(host))
	}
	for _, program := range given.Programs {
		flags = append(flags, "--program="+shell.Quote(filepath.Base(program)))
	}
	if given.CheckTimeout != "" {
		flags = append(flags, "--check-timeout="+given.CheckTimeout)
	}
	return flags
}

// refuseCallersKeys keeps whoever may start a workflow on a server from reaching more of that server.
// A workflow's author can still write these keys out.
func refuseCallersKeys(call *node.Call, keys *value.Object) error {
	if _, isExpression := call.Binding.Written("project").(string); !isExpression || !call.Queued {
		return nil
	}
	for _, name := range []string{"pass_env", "mounts", "allow_hosts", "ports"} {
		if len(node.Args{Object: keys}.List(name)) > 0 {
			const refusal = "parameters.project: on a server, %s cannot come from an input; write it in the workflow, or in %s"
			return guard.Refusef(refusal, name, project.FileName)
		}
	}
	return nil
}
