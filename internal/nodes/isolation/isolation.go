// Package isolation holds what the nodes that run programs have in common: the
// parameters that shape a sandbox, and the report of what it enforced.
package isolation

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// TimeoutParam describes a time limit in seconds, of up to 30 days.
func TimeoutParam(name string, seconds int, doc string) node.Param {
	return node.Param{Name: name, Kind: node.Number, Default: value.Int(seconds), Min: 0.01, Max: 30 * 24 * 3600, Doc: doc}
}

// Timeout reads a [TimeoutParam].
func Timeout(args node.Args, name string) time.Duration {
	return time.Duration(args.Float(name) * float64(time.Second))
}

// Limits names a node's parameters for limits, and holds their defaults.
type Limits struct {
	MemoryName, ProcessesName, ThreadsName, CPUsName string
	MemoryMB, Processes, Threads                     int
}

// AgentLimits returns the limits that suit an agent.
func AgentLimits() Limits {
	return Limits{
		MemoryName: "max_memory_mb", ProcessesName: "max_processes", ThreadsName: "max_threads", CPUsName: "max_cpus",
		MemoryMB: 4096, Processes: 512, Threads: 4096,
	}
}

// Params describes the parameters. They have no Default, since a level below
// standard has only the limits that are set.
func (l Limits) Params() []node.Param {
	from := func(n int) string { return " From the `standard` level the default is " + string(value.Int(n)) + "." }
	return []node.Param{
		{Name: l.MemoryName, Kind: node.Integer, Min: 8, Max: 1 << 24, Doc: "Memory for all processes together, in MiB." + from(l.MemoryMB)},
		{Name: l.ProcessesName, Kind: node.Integer, Min: 1, Max: 100_000, Doc: "Processes at one time; threads do not count." + from(l.Processes)},
		{Name: l.ThreadsName, Kind: node.Integer, Min: 16, Max: 4_000_000, Doc: "Threads of all processes together." + from(l.Threads) + " More processes raise it."},
		{Name: l.CPUsName, Kind: node.Number, Min: 0.01, Max: 4096, Doc: "CPU time, in cores. It needs a cgroup."},
	}
}

// Read returns the limits for a step at the given level.
func (l Limits) Read(args node.Args, level sandbox.Level) sandbox.Limits {
	limits := sandbox.Limits{Memory: int64(args.Int(l.MemoryName)) << 20, Processes: args.Int(l.ProcessesName), Threads: args.Int(l.ThreadsName), CPUs: args.Float(l.CPUsName)}
	if level.AtLeast(sandbox.Standard) {
		limits.Memory = cmp.Or(limits.Memory, int64(l.MemoryMB)<<20)
		limits.Processes = cmp.Or(limits.Processes, l.Processes)
		limits.Threads = cmp.Or(limits.Threads, max(l.Threads, 4*limits.Processes))
	}
	return limits
}

// MountsParam describes a list of mounts.
func MountsParam(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.List, Doc: doc, Of: &node.Param{Kind: node.Object, Fields: []node.Param{
		{Name: "source", Kind: node.String, Required: true, Doc: "The file or folder on the host. It must exist."},
		{Name: "destination", Kind: node.String, Doc: "Its absolute path in the sandbox. The default is the source's own.", Check: func(v any) error {
			if !filepath.IsAbs(v.(string)) {
				return errors.New("expected an absolute path, such as /workspace")
			}
			return nil
		}},
		{Name: "readWrite", Kind: node.Boolean, Default: false, Doc: "Let the step change it."},
	}}}
}

// Mounts reads a [MountsParam].
func Mounts(args node.Args, name string) ([]sandbox.Mount, error) {
	var mounts []sandbox.Mount
	for _, m := range args.Objects(name) {
		source, err := HostPath(m.String("source"))
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, sandbox.Mount{Source: source, Destination: filepath.Clean(cmp.Or(m.String("destination"), source)), Writable: m.Bool("readWrite")})
	}
	return mounts, nil
}

// HostPath makes a path absolute. It may start with ~, or be relative to the
// folder that nightherd runs in.
func HostPath(path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[1:]), err
	}
	return filepath.Abs(path)
}

// HoldsHome reports whether a folder is the user's home folder or one above it, which no
// step is given unasked.
func HoldsHome(dir string) bool { return taint.Within(realPath(dir), realPath("~")) }

// Key returns the node's credential for an agent and a model, which may be "", or nil if it
// names none.
func Key(call *node.Call, a *agent.Adapter, model string) (*agent.Key, error) {
	for _, typ := range a.Credentials(model) {
		if _, named := call.Node.Credentials[typ]; named {
			fields, err := call.GatewayCredential(typ)
			return &agent.Key{Secret: value.Text(fields.Get("apiKey")), Type: typ, URL: value.Text(cmp.Or(fields.Get("url"), fields.Get("host")))}, err
		}
	}
	return nil, nil
}

// HostsParam describes a list of allowed hosts.
func HostsParam(name, doc string) node.Param {
	return node.Param{
		Name: name, Kind: node.List,
		Doc: doc + " Each is a name, `*.domain`, an address or a range, with `:port` if that is not 80 or 443.",
		Of: &node.Param{Kind: node.String, Check: func(v any) error {
			_, err := egress.ParseRule(v.(string))
			return err
		}},
	}
}

// Hosts reads a [HostsParam].
func Hosts(args node.Args, name string) egress.Rules {
	var rules egress.Rules
	for _, host := range args.Strings(name) {
		rule, _ := egress.ParseRule(host) // the parameter has been checked
		rules = append(rules, rule)
	}
	return rules
}

// EnvParam describes a set of environment variables.
func EnvParam(doc string) node.Param {
	return node.Param{Name: "env", Kind: node.Map, Of: &node.Param{Kind: node.String}, Doc: doc}
}

// Env reads an [EnvParam].
func Env(args node.Args) map[string]string {
	env := map[string]string{}
	for name, v := range args.Nested("env").All() {
		env[name] = value.Text(v)
	}
	return env
}

// Failure marks the error of a host that cannot build a sandbox as a refusal: the step is not run
// without one, and another try would only fail again.
func Failure(err error) error {
	if _, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		return guard.Refuse(err)
	}
	return err
}

// ReportField documents what [Report] returns.
func ReportField() node.Field {
	return node.Field{Name: "sandbox", Type: "object", Doc: "What was really enforced, and by which mechanism. See [the sandbox](sandbox.md#what-a-result-reports)."}
}

// Report describes what held for a step, and warns of what the person watching
// should know.
func Report(call *node.Call, result *sandbox.Result) *value.Object {
	e := result.Enforced
	if len(result.Refused) > 0 {
		call.Warn("refused hosts: %s", strings.Join(result.Refused, ", "))
	}
	if e.Weakness != "" {
		call.Warn("the step runs as root, without capabilities, because %s", e.Weakness)
	}
	limits := &value.Object{}
	add := func(name string, amount float64, mechanism string) {
		if amount > 0 {
			limits.Set(name, value.NewObject("max", value.Float(amount), "mechanism", mechanism))
		}
	}
	add("memory", float64(e.Limits.Memory), e.Mechanisms.Memory)
	add("processes", float64(e.Limits.Processes), e.Mechanisms.Processes)
	add("threads", float64(e.Limits.Threads), e.Mechanisms.Threads)
	add("cpus", e.Limits.CPUs, e.Mechanisms.CPUs)
	return value.NewObject(
		"level", string(e.Level), "network", string(e.Network), "user", e.User,
		"namespaces", value.Strings(e.Namespaces), "seccomp", e.Seccomp, "landlock", value.Strings(e.Landlock), "limits", limits,
	)
}
