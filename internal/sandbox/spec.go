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
	// Own marks a part of nightherd's state that this step may see, although the rest is hidden.
	Own bool
	// Changes, if set, is a folder of nightherd's that takes all that the step writes here, so that
	// Source stays as it is. It holds an overlay's files or, where [Runner.CanOverlay] says no, a
	// copy of Source. One step at a time may use it, and [RemoveAll] removes it.
	Changes string
	// Earlier names the Changes of mounts of the same Source whose steps have ended, oldest first.
	// The step finds the files as those left them. They stay as they are, so steps can share them.
	Earlier []string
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
	// Spared, if set, names a folder that may lie directly in any hidden path. What is in that
	// folder may be mounted all the same.
	Spared string
	// Tmp is a host folder to show as /tmp. Steps that run one after the other may share one.
	Tmp string
	// TempDirs are further empty folders in memory, which the step can write.
	TempDirs []string
	// Links are symbolic links to make, by their place. One is left out if something else is there.
	Links map[string]string
	// Files are created in the sandbox, by path, before the command starts.
	Files map[string][]byte
	// ScratchDir is a host folder, out of every step's reach, for the private copies of git
	// directories. The default is the system's temporary folder.
	ScratchDir string

	// RunsAgent means that what the command reads may go to a model. The .env files in its mounts
	// that git does not track are then hidden, as are live sockets, and repositories are looked for
	// at any depth.
	RunsAgent bool
	// NamedFiles are the paths, as the step sees them, that are not hidden for being such a file.
	NamedFiles []string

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
	LimitDisk      = "disk space"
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
	// GitWarning names the hooks and git settings that the step made, and that were not kept.
	GitWarning string
	// CeilingWarning, if set, says which of the limits that the step asked for were lowered. See [Ceiling].
	CeilingWarning string

	shown []string // the places at which the sandbox had something of the host's
}

// Saw reports whether the step could see the host's file at a clean, absolute path.
func (r *Result) Saw(path string) bool {
	if r.Enforced.Level == None || within("/proc", path) || within("/dev", path) {
		return true
	}
	return slices.ContainsFunc(r.shown, func(dir string) bool { return within(dir, path) })
}

// The values of [Enforced.User], which say as whom a step's processes run on the host.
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

// Enforced is what was really enforced for a step.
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
	// ScratchSize is how many bytes each of the step's folders in memory holds. It is zero if only
	// the memory limit bounds them.
	ScratchSize int64

	// Weakness says why the step's user is root, if it is.
	Weakness string
}
