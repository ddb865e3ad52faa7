package nightherd

import (
	"context"
	"errors"
	"time"
)

// A Command is a program to run in a sandbox. It sees the system's programs, its own
// installation and its mounts, and nothing else of the host.
type Command struct {
	// Program is a name on PATH, or a path. No shell is involved.
	Program string
	Args    []string
	// Env is added to PATH, LANG, LC_ALL and TZ. Nothing else of the environment is passed on.
	Env map[string]string
	// Mounts are the files and folders to show. The first folder is the working directory; with
	// none, that is private and empty.
	Mounts []Mount
	// Timeout is one minute by default.
	Timeout time.Duration

	// Sandbox is "standard" by default, or "none", "minimal", "strict" or "paranoid".
	Sandbox string
	// Network is "host", "isolated", "loopback" or "allowlist". The default is "host", and from
	// the strict level on "isolated".
	Network string
	// AllowHosts are those that it may reach, for "allowlist".
	AllowHosts []string

	// Params has any other parameter of the node cliExecute, such as "maxMemoryMB" or "workDir".
	// It takes precedence over the fields above.
	Params Params
}

// CommandResult is the item that a command's node gives. Decode into a struct of your own for the
// fields that it lacks, or if "outputFormat" is set.
type CommandResult struct {
	// ExitCode is as a shell gives it: 127 for a missing program, and 128 plus the signal for one
	// that was killed.
	ExitCode int `json:"exitCode"`
	// Stdout and Stderr are text, in which what is not UTF-8 has been replaced.
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	// StdoutFile and StderrFile are set for a stream of more than 10 MiB. The file has all of
	// it, and the field above the first MiB.
	StdoutFile string `json:"stdoutFile,omitempty"`
	StderrFile string `json:"stderrFile,omitempty"`

	// KillReason is "timeout", "signal N" or empty.
	KillReason string `json:"killReason"`
	// LimitHit is "memory", "processes", "threads" or empty.
	LimitHit       string `json:"limitHit"`
	DurationMillis int64  `json:"duration"`
	CPUMillis      int64  `json:"cpuTime"`
	MaxMemoryBytes int64  `json:"maxMemory"`

	// RefusedHosts has each host:port that it tried to reach, and may not.
	RefusedHosts []string `json:"refusedHosts"`
	Sandbox      Enforced `json:"sandbox"`
}

// Node returns the node of a [Graph] that runs the command once for each item.
func (c Command) Node(name string) Node {
	return Node{Name: name, Type: "n8n-nodes-base.cliExecute", Params: overlay(Params{
		"command": c.Program, "args": c.Args, "env": c.Env, "additionalMounts": mounts(c.Mounts), "timeout": c.Timeout.Seconds(),
		"isolationLevel": c.Sandbox, "networkAccess": c.Network, "allowHosts": c.AllowHosts,
	}, c.Params)}
}

// RunCommand runs one command, as an execution of its own.
//
// Unlike in os/exec, a command that fails, is missing or times out is no error: test its ExitCode.
// An error means that it was cancelled, or that the sandbox could not be built as asked.
func (r *Runner) RunCommand(ctx context.Context, c Command) (*CommandResult, error) {
	if format, set := c.Params["outputFormat"]; set && format != "text" {
		return nil, errors.New(`a CommandResult has text, so "outputFormat" is for graphs; parse its Stdout instead`)
	}
	return runAlone[CommandResult](ctx, r, c.Node("command"))
}
