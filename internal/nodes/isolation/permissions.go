package isolation

import (
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
)

// The guards that keep untrusted data out of the parameters which shape a sandbox.
var (
	AsPath    = node.Guard{As: "a path on the host", Instead: "Use a fixed path, or choose among fixed ones with a Switch"}
	AsHost    = node.Guard{As: "an allowed host", Instead: "List the hosts in the workflow"}
	AsSetting = node.Guard{As: "a setting of the sandbox", Instead: "Set it in the workflow"}
	AsCommand = node.Guard{As: "a command", Instead: "Write the command in the workflow, and make the data one of its arguments"}
	AsPrompt  = node.Guard{As: "the input of an agent that has no sandbox", Instead: "Run the agent in a sandbox"}
)

// ByAgent is the [node.Permissions.Source] of what an agent wrote.
const ByAgent = "the agent in"

// NeedPath notes that a step can read, or also write, a host path that a parameter gives.
func NeedPath(p *node.Permissions, parameter, path string, write bool) {
	need := policy.File("", write)
	if path == node.Unknown {
		path = "/"
	} else {
		path = realPath(path)
		need = policy.File(path, write)
	}
	if parameter != "" {
		need = need.In(parameter)
	}
	p.Needs = append(p.Needs, need)
	p.Reads = append(p.Reads, path)
	if write {
		p.Writes = append(p.Writes, path)
	}
}

// NeedMounts is [NeedPath] for a [MountsParam], which it guards.
func NeedMounts(p *node.Permissions, args node.Args, name string) {
	p.Guard(AsPath, name)
	for _, m := range args.Objects(name) {
		if m.Has("source") {
			NeedPath(p, name, m.String("source"), m.Bool("readWrite"))
		}
	}
}

// NeedHosts notes what a [HostsParam] needs, and guards it.
func NeedHosts(p *node.Permissions, args node.Args, name string) {
	p.Guard(AsHost, name)
	for _, host := range args.Strings(name) {
		if rule, err := egress.ParseRule(host); err == nil && rule.IsAddress() {
			p.Needs = append(p.Needs, policy.Host(strings.TrimSpace(host)).In(name))
		}
	}
}

// Unsandboxed notes that a step has no sandbox, and so can do all that its user can.
func Unsandboxed(p *node.Permissions, parameter string) {
	need := policy.Unsandboxed()
	if parameter != "" {
		need = need.In(parameter)
	}
	p.Needs = append(p.Needs, need)
	p.Reads = []string{"/"}
	p.Writes = []string{"/"}
	p.Open = true
	p.Secrets = true
}
