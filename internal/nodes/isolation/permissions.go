package isolation

import (
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
)

// The guards on what shapes a sandbox.
var (
	AsPath    = node.Guard{As: "a path on the host", Instead: "Use a fixed path, or choose among fixed ones with a Switch"}
	AsHost    = node.Guard{As: "an allowed host", Instead: "List the hosts in the workflow"}
	AsSetting = node.Guard{As: "a setting of the sandbox", Instead: "Set it in the workflow"}
	AsCommand = node.Guard{As: "a command", Instead: "Write the command in the workflow, and make the data one of its arguments"}
	AsPrompt  = node.Guard{As: "the input of an agent that has no sandbox", Instead: "Run the agent in a sandbox"}
)

// ByAgent is the source of what an agent wrote.
const ByAgent = "the agent in"

// Touch notes that a step can read, or also write, a host path that a parameter gives.
func Touch(r *node.Permissions, parameter, path string, write bool) {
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
	r.Needs, r.Reads = append(r.Needs, need), append(r.Reads, path)
	if write {
		r.Writes = append(r.Writes, path)
	}
}

// realPath resolves as much of a path as exists.
func realPath(path string) string {
	path, _ = HostPath(path) // a path that is wrong fails the step
	for dir, rest := path, ""; dir != filepath.Dir(dir); dir, rest = filepath.Dir(dir), filepath.Join(filepath.Base(dir), rest) {
		if real, err := filepath.EvalSymlinks(dir); err == nil {
			return filepath.Join(real, rest)
		}
	}
	return filepath.Join("/", path)
}

// TouchMounts is [Touch] for a [MountsParam], which it guards.
func TouchMounts(r *node.Permissions, args node.Args, name string) {
	r.Guard(AsPath, name)
	for _, m := range args.Objects(name) {
		if m.Has("source") {
			Touch(r, name, m.String("source"), m.Bool("readWrite"))
		}
	}
}

// TouchHosts notes what a [HostsParam] needs, and guards it.
func TouchHosts(r *node.Permissions, args node.Args, name string) {
	r.Guard(AsHost, name)
	for _, host := range args.Strings(name) {
		if rule, err := egress.ParseRule(host); err == nil && rule.IsAddress() {
			r.Needs = append(r.Needs, policy.Host(strings.TrimSpace(host)).In(name))
		}
	}
}

// Unsandboxed notes that a step has all that its user has.
func Unsandboxed(r *node.Permissions, parameter string) {
	need := policy.Unsandboxed()
	if parameter != "" {
		need = need.In(parameter)
	}
	r.Needs, r.Reads, r.Writes = append(r.Needs, need), []string{"/"}, []string{"/"}
	r.Open, r.Secrets = true, true
}
