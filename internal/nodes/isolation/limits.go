package isolation

import (
	"cmp"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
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

// Params describes the parameters. They have no Default, since a level below standard has only
// the limits that are set.
func (l Limits) Params() []node.Param {
	byDefault := func(n int) string { return fmt.Sprintf(" From the `standard` level the default is %d.", n) }
	return []node.Param{
		{
			Name: l.MemoryName, Kind: node.Integer, Min: 8, Max: 1 << 24,
			Doc: "Memory for all processes together, in MiB." + byDefault(l.MemoryMB),
		},
		{
			Name: l.ProcessesName, Kind: node.Integer, Min: 1, Max: 100_000,
			Doc: "Processes at one time; threads do not count." + byDefault(l.Processes),
		},
		{
			Name: l.ThreadsName, Kind: node.Integer, Min: 16, Max: 4_000_000,
			Doc: "Threads of all processes together." + byDefault(l.Threads) + " More processes raise it.",
		},
		{Name: l.CPUsName, Kind: node.Number, Min: 0.01, Max: 4096, Doc: "CPU time, in cores. It needs a cgroup."},
	}
}

// Read returns the limits for a step at the given level.
func (l Limits) Read(args node.Args, level sandbox.Level) sandbox.Limits {
	limits := sandbox.Limits{
		Memory:    int64(args.Int(l.MemoryName)) << 20,
		Processes: args.Int(l.ProcessesName),
		Threads:   args.Int(l.ThreadsName),
		CPUs:      args.Float(l.CPUsName),
	}
	if level.AtLeast(sandbox.Standard) {
		limits.Memory = cmp.Or(limits.Memory, int64(l.MemoryMB)<<20)
		limits.Processes = cmp.Or(limits.Processes, l.Processes)
		limits.Threads = cmp.Or(limits.Threads, max(l.Threads, 4*limits.Processes))
	}
	return limits
}
