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
	//
	// Like the other fields, it is stored with the execution in plain text. Keep a secret in a
	// credential, and give all the variables as "env" in Params:
	//
	//	Params{"env": Params{"TOKEN": Expr("{{ $credentials.httpHeaderAuth.value }}")}}
	Env map[string]string
	// Mounts are the files and folders to show. The first folder is the working directory; with
	// none, that is private and empty.
	Mounts []Mount
	// Timeout is one minute by default.
	Timeout time.Duration

	// Sandbox is "standard" by default.
	Sandbox SandboxLevel
	// Network is "host" by default, and from the strict level on "isolated".
	Network NetworkMode
	// AllowHosts are the hosts that it may reach if Network is "allowlist".
	AllowHosts []string

	// Params has any other parameter of the node cliExecute, such as "maxMemoryMB" or "workDir".
	// It takes precedence over the fields above.
	Params Params
}

// Node returns the node of a [Graph] that runs the command once for each item.
func (c Command) Node(name string) Node {
	fields := []field{
		{name: "Program", param: "command", value: c.Program},
		{name: "Args", param: "args", value: c.Args},
		{name: "Env", param: "env", value: c.Env},
		{name: "Mounts", param: "additionalMounts", value: mountParams(c.Mounts)},
		{name: "Timeout", param: "timeout", value: c.Timeout.Seconds()},
		{name: "Sandbox", param: "isolationLevel", value: c.Sandbox},
		{name: "Network", param: "networkAccess", value: c.Network},
		{name: "AllowHosts", param: "allowHosts", value: c.AllowHosts},
	}
	replacements := fieldReplacements("Command", fields, c.Params)
	return Node{
		Name:         name,
		Type:         "n8n-nodes-base.cliExecute",
		Params:       fieldParams(fields, c.Params),
		replacements: append(replacements, "it needs networkAccess:", "it needs Network:"),
	}
}

// RunCommand runs one command, as an execution of its own.
//
// Unlike in os/exec, a command that fails, is missing or times out is no error: test its ExitCode.
// An error means that it was cancelled, or that the sandbox could not be built as asked.
func (r *Runner) RunCommand(ctx context.Context, c Command) (*CommandResult, error) {
	if format, set := c.Params["outputFormat"]; set && format != "text" {
		return nil, errors.New(`a CommandResult has text, so "outputFormat" is for graphs; parse its Stdout instead`)
	}
	return runSingleNode[CommandResult](ctx, r, c.Node("command"))
}
