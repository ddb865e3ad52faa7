// Package sandbox runs a step's command in isolation and within limits, and
// says what was really enforced.
//
// bubblewrap builds the namespaces and mounts. Inside them the supervisor is
// process 1 and the command's parent. The engine stays outside, and owns the
// cgroup, the deadline, the output and every way to the network. What cannot be
// enforced is refused: no step runs in less than it asked for.
package sandbox

import (
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/sandbox/supervisor"
)

// Level is a degree of isolation. Each has all that the ones before it have.
type Level string

// The levels, weakest first.
const (
	None     Level = "none"
	Minimal  Level = "minimal"
	Standard Level = "standard"
	Strict   Level = "strict"
	Paranoid Level = "paranoid"
)

// Levels lists the names of the levels, weakest first.
func Levels() []string {
	return []string{string(None), string(Minimal), string(Standard), string(Strict), string(Paranoid)}
}

// AtLeast reports whether l is as strong as other.
func (l Level) AtLeast(other Level) bool {
	return slices.Index(Levels(), string(l)) >= slices.Index(Levels(), string(other))
}

// Network says what a step can reach.
type Network string

// The network modes. All but Host give the step a loopback of its own.
const (
	Host      Network = "host"
	Isolated  Network = "isolated"
	Loopback  Network = "loopback"  // and the named ports of the host's loopback
	Allowlist Network = "allowlist" // and the named hosts, through a proxy
)

// Places inside every sandbox. The ports lie above Linux's ephemeral range.
const (
	Home = "/home/sandbox"
	// GatewayAddress is where [Spec.Gateway] answers.
	GatewayAddress = "127.0.0.2:61081"

	proxyAddress = "127.0.0.2:61080"
	scratchDir   = "/workspace"
)

// Mount shows a host file or folder inside the sandbox.
type Mount struct {
	Source, Destination string
	Writable            bool
	// Own marks a part of nightherd's state that is this step's to see.
	Own bool
	// Changes, if set, is a folder of nightherd's that takes all that the step writes
	// here, so that Source stays as it is. One step at a time may use it. See
	// [Runner.CanOverlay].
	Changes string
}

// Limits bound a step. Zero means no bound.
type Limits struct {
	Memory    int64 // bytes
	Processes int
	Threads   int // of all processes together
	CPUs      float64
}

// Spec describes one run of a command.
type Spec struct {
	Args []string
	// Env is set on top of a few harmless variables; nothing else is inherited.
	Env map[string]string
	// Dir is the working directory as the step sees it. The default is the first
	// mounted folder, or else a private empty one.
	Dir string
	// Programs names further host programs that the command will run.
	Programs []string

	// Permit, if set, is called while the sandbox is being built. The command starts only once
	// it has returned nil, and not if the context has ended by then.
	Permit func(context.Context) error

	Stdin          io.Reader // nil is an empty stream
	Stdout, Stderr io.Writer

	Level   Level
	Timeout time.Duration
	Limits  Limits

	Mounts []Mount
	// Hidden and ReadOnly are host paths to protect wherever a mount shows them.
	Hidden, ReadOnly []string
	// Spared, if set, is the name of a folder in any of Hidden whose content may be mounted.
	Spared string
	// Tmp is a host folder to be the step's /tmp, for steps that take turns with one.
	Tmp string
	// Files are created in the sandbox, by path, before the command starts.
	Files map[string][]byte

	Network    Network
	Ports      []int        // for Loopback
	AllowHosts egress.Rules // for Allowlist
	Gateway    http.Handler // for Allowlist
}

// The limits that can end a step.
const (
	LimitMemory    = supervisor.LimitMemory
	LimitProcesses = supervisor.LimitProcesses
	LimitThreads   = supervisor.LimitThreads
)

// Result is how a command ended. None of its processes is left.
type Result struct {
	ExitCode int // as a shell gives it: 128 plus the signal, 127 if not found
	Signal   int
	TimedOut bool
	Stopped  bool   // its context ended
	Limit    string // the limit that it ran into, if any

	Duration, CPUTime time.Duration
	MaxMemory         int64
	// MemoryFromCgroup is set when MaxMemory is the peak of the whole step, page
	// cache included. Otherwise it is that of the largest process.
	MemoryFromCgroup bool

	Refused  []string // hosts that the proxy turned down
	Enforced Enforced

	shown []string // the places at which the sandbox had something of the host's
}

// Saw reports whether the step had the host's file at a clean, absolute path.
func (r *Result) Saw(path string) bool {
	return r.Enforced.Level == None || slices.ContainsFunc(append([]string{"/proc", "/dev"}, r.shown...), func(dir string) bool { return within(dir, path) })
}

// Who a step's processes are to the host.
const (
	UserCaller       = "caller"       // the user who runs nightherd
	UserUnprivileged = "unprivileged" // an id of no account, for a root engine
	UserRoot         = "root"         // without capabilities; see Enforced.Weakness
)

// The mechanisms that enforce limits where there is no cgroup, and the count of
// processes everywhere.
const (
	mechanismPolling = "polling"
	mechanismRlimit  = "rlimit"
)

// Enforced is what really held for a step.
type Enforced struct {
	Level      Level
	Network    Network
	User       string
	Namespaces []string
	Seccomp    string // "none", "basic" or "full"
	Landlock   []string

	// Limits holds those that were applied, and Mechanisms what applied them.
	Limits     Limits
	Mechanisms struct{ Memory, Processes, Threads, CPUs string }

	// Weakness says why the step's user is root, if it is.
	Weakness string
}
