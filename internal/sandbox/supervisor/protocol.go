// Package supervisor is the process that stands between the engine and a step's
// command. It is this same binary, run again with [Arg]; in a sandbox it is
// process 1.
//
// Being the command's parent lets it tell a signal from an exit code, a missing
// command from a failed one, and add up the CPU time of everything it reaped.
// It outlives every process of the step: it sends its [Report] only when none is
// left, and kills them all if the engine goes away.
//
// The conversation, on the stream socket at [ControlFD]:
//
//	engine      a Plan
//	supervisor  one byte, carrying the listening sockets that the Plan asked for
//	engine      optionally Terminate or Kill, one byte each
//	supervisor  a Report
//
// Every step pays for this package's start-up, so it takes over in init, which
// also makes it work in any binary that links it, tests included. Go initialises
// packages in the order of their paths, as their imports allow. Importing fmt,
// golang.org/x/sys/unix or even strings would let dozens of others go first, and
// add a tenth to the time of a step.
package supervisor

import (
	"os"
	"syscall"
	"time"
)

// Arg is the only argument of a process that is to be a supervisor.
const Arg = "__nightherd-supervisor"

// OverlaysArg is the first argument of a process that is to mount overlays and then become another
// program. The next arguments are a descriptor that holds [EncodeOverlays], the program's path, and
// its arguments.
const OverlaysArg = "__nightherd-overlays"

// Overlay is a mount that shows several folders as one.
type Overlay struct {
	Lower               []string // the folders that are only read, from the bottom up
	Upper, Work, Target string
}

// The descriptors that a supervisor inherits. The command's streams are apart
// from the supervisor's own, so that an error from bubblewrap is never taken
// for the command's output.
const (
	ControlFD = 3 + iota
	StdinFD
	StdoutFD
	StderrFD
)

// The orders that the engine can give.
const (
	Terminate = 'T' // SIGTERM to every process, and SIGKILL after Grace
	Kill      = 'K'
)

// Grace is how long a command has to end after SIGTERM.
const Grace = 2 * time.Second

// The limits that a [Report] can name.
const (
	LimitMemory    = "memory"
	LimitProcesses = "processes"
	LimitThreads   = "threads"
)

// Plan is what to run.
type Plan struct {
	Args, Env []string
	Dir       string

	// Listen names IPv4 addresses with TCP ports to listen on, in the
	// supervisor's network namespace, before the command starts.
	Listen []string

	// Sandboxed is set when the supervisor is process 1 of a namespace.
	Sandboxed bool
	// BlockSocketFiles also denies connecting to socket files made outside.
	BlockSocketFiles bool

	// Pinned lists the mounts to check before the command starts.
	Pinned []Pin

	// RlimitThreads is set as RLIMIT_NPROC.
	RlimitThreads int

	// The limits that the supervisor enforces by polling; zero means none.
	MaxProcesses, MaxThreads int
	MaxMemory                int64
	// MemoryDirs are the tmpfs mounts that count towards MaxMemory.
	MemoryDirs []string
	// InCgroup is set when the kernel bounds the harm that the step can do between two polls.
	InCgroup bool
}

// Pin is a file that the engine has checked and opened, and the place where it must be mounted.
type Pin struct {
	FD    int
	Place string
}

// Report is how the command ended.
type Report struct {
	// Failure says why the step could not be set up or watched.
	Failure string

	ExitCode int // as a shell gives it: 128 plus the signal, 127 if not found
	Signal   int
	Limit    string // the limit for which the supervisor killed it

	CPUTime time.Duration
	MaxRSS  int64 // of the largest single process, in bytes

	// Landlock lists the Landlock restrictions that the kernel accepted.
	Landlock []string
}

func init() {
	if len(os.Args) == 2 && os.Args[1] == Arg {
		syscall.Exit(supervise()) // With the race detector, os.Exit would pause for a second.
	}
	if len(os.Args) > 4 && os.Args[1] == OverlaysArg {
		complain(runWithOverlays(os.Args[2], os.Args[3], os.Args[4:]))
		os.Exit(1)
	}
}
