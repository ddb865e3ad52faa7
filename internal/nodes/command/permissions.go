package command

import (
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxLeadingArgs is how far into its arguments a command is looked at for one that it
// runs, as `sudo -u me env A=1 sh -c` does.
const maxLeadingArgs = 12

func cliPermissions(args node.Args) (r node.Permissions) {
	r.Own = []string{"exitCode", "killed", "killReason", "duration", "cpuTime", "maxMemory", "maxMemorySource", "limitHit", "sandbox",
		"stdoutTruncated", "stdoutBytes", "stdoutFile", "stderrTruncated", "stderrBytes", "stderrFile"}
	r.TakesInput = args.Bool("inputFromPrevious")
	r.Guard(isolation.AsSetting, "sandboxEnabled", "isolationLevel", "networkAccess", "shell")
	r.Guard(isolation.AsPath, "workDir")
	r.Guard(isolation.AsHost, "loopbackPorts")
	isolation.TouchMounts(&r, args, "additionalMounts")
	isolation.TouchHosts(&r, args, "allowHosts")
	for _, port := range args.List("loopbackPorts") {
		r.Needs = append(r.Needs, policy.Host("127.0.0.1:"+value.Text(port)).In("loopbackPorts"))
	}
	switch {
	case level(args) == sandbox.None && args.Get("sandboxEnabled") == false:
		isolation.Unsandboxed(&r, "sandboxEnabled")
	case level(args) == sandbox.None:
		isolation.Unsandboxed(&r, "isolationLevel")
	case network(args) == sandbox.Host && (args.Has("networkAccess") || level(args) != node.Unknown):
		r.Needs, r.Open = append(r.Needs, policy.HostNetwork().In("networkAccess")), true
	}

	parameters := []string{"command", "args", "env"}
	if r.TakesInput {
		parameters = append(parameters, node.Kept)
	}
	noteAgents(&r, guardCommand(&r, args), level(args), parameters...)
	return r
}

// guardCommand guards each place that says what is run, and returns the programs.
func guardCommand(r *node.Permissions, args node.Args) (programs []string) {
	command, arguments := args.Parts("command"), args.Strings("args")
	var start []shell.Piece // the line, as far as its arguments
	if args.Bool("shell") {
		// Only untrusted values are guarded, so the others may be anything harmless.
		command = slices.Clone(command)
		for i, part := range command {
			if part.Evaluated && !part.Untrusted {
				command[i] = expr.Part{Value: "1"}
			}
			start = append(start, shell.Piece{Text: command[i].Text(), Value: part.Untrusted})
		}
		programs = isolation.GuardLine(r, "command", command)
	} else {
		r.Guard(isolation.AsCommand, "command")
		start = []shell.Piece{{Text: shell.Quote(expr.Readable(command.ReadableValue()))}}
	}
	for i, argument := range arguments[:min(len(arguments), maxLeadingArgs)] {
		if script, _ := shell.Build(append(slices.Clip(start), shell.Piece{Text: " "}, shell.Piece{Value: true}, shell.Piece{Text: " next"}), false); script.RunsValue {
			r.Guard(isolation.AsCommand, fmt.Sprintf("args[%d]", i))
		}
		start = append(start, shell.Piece{Text: " " + shell.Quote(argument)})
	}
	script, _ := shell.Build(start, false) // what is wrong with the line fails the step
	return append(programs, script.Programs...)
}

// noteAgents notes what it means that a command runs an agent CLI.
func noteAgents(r *node.Permissions, programs []string, level sandbox.Level, parameters ...string) {
	for _, a := range agent.Among(programs) {
		r.Source, r.Requires = isolation.ByAgent, append(r.Requires, a.Binary)
		r.AgentInput = parameters
		r.Needs = append(r.Needs, policy.Node(a.Node, "this command runs "+a.Title+", which spends the host's login"))
		if level == sandbox.None {
			r.Guard(isolation.AsPrompt, parameters...)
		}
	}
}
