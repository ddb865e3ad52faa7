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

// maxCheckedArgs is how many of a command's arguments are checked for one that it would run, as
// `sudo -u me env A=1 python -c` does. Each costs an analysis of the line.
const maxCheckedArgs = 64

func cliPermissions(args node.Args) node.Permissions {
	p := node.Permissions{
		Own: []string{
			"exitCode", "killed", "killReason", "duration", "cpuTime", "maxMemory", "maxMemorySource", "limitHit", "sandbox",
			"stdoutTruncated", "stdoutBytes", "stdoutFile", "stderrTruncated", "stderrBytes", "stderrFile",
		},
		TakesInput: args.Bool("inputFromPrevious"),
	}
	p.Guard(isolation.AsSetting, "sandboxEnabled", "isolationLevel", "networkAccess", "shell")
	p.Guard(isolation.AsPath, "workDir")
	p.Guard(isolation.AsHost, "loopbackPorts")
	isolation.NeedMounts(&p, args, "additionalMounts")
	isolation.NeedHosts(&p, args, "allowHosts")
	needNetwork(&p, args)

	line := commandLine(args)
	guardCode(&p, args, line)
	agentInput := []string{"command", "args", "env"}
	if p.TakesInput {
		agentInput = append(agentInput, node.Kept)
	}
	noteAgents(&p, shell.Analyze(line).Programs, level(args), agentInput...)
	return p
}

// needNetwork notes what the step's level and network let it reach.
func needNetwork(p *node.Permissions, args node.Args) {
	for _, port := range args.List("loopbackPorts") {
		p.Needs = append(p.Needs, policy.Host("127.0.0.1:"+value.Text(port)).In("loopbackPorts"))
	}
	networkIsKnown := args.Has("networkAccess") || level(args) != node.Unknown
	switch {
	case args.Get("sandboxEnabled") == false:
		isolation.Unsandboxed(p, "sandboxEnabled")
	case level(args) == sandbox.None:
		isolation.Unsandboxed(p, "isolationLevel")
	case network(args) == sandbox.Host && networkIsKnown:
		p.Needs = append(p.Needs, policy.HostNetwork().In("networkAccess"))
		p.Open = true
	}
}

// commandLine returns the step's command and arguments as a shell line, also if no shell will run it.
func commandLine(args node.Args) shell.Line {
	line := shell.Line{Args: literalPieces(args.Strings("args"))}
	command := args.Parts("command")
	if !args.Bool("shell") {
		line.Pieces = []shell.Piece{{Text: shell.Quote(expr.Readable(command.ReadableValue()))}}
		return line
	}
	for _, part := range command {
		line.Pieces = append(line.Pieces, shell.Piece{Text: expr.Readable(part.Value), Value: part.Evaluated, Trusted: !part.Untrusted})
	}
	return line
}

func literalPieces(texts []string) []shell.Piece {
	pieces := make([]shell.Piece, len(texts))
	for i, text := range texts {
		pieces[i].Text = text
	}
	return pieces
}

// guardCode guards each parameter that the command would run if it were untrusted.
func guardCode(p *node.Permissions, args node.Args, line shell.Line) {
	if args.Bool("shell") {
		isolation.GuardPieces(p, "command", line.Pieces)
	} else {
		p.Guard(isolation.AsCommand, "command")
	}
	guardIfRun := func(parameter string, probe shell.Line) {
		if shell.Analyze(probe).RunsUntrusted {
			p.Guard(isolation.AsCommand, parameter)
		}
	}
	guardIfRun("command", line)
	for i := range min(len(line.Args), maxCheckedArgs) {
		probe := line
		probe.Args = slices.Clone(line.Args)
		probe.Args[i].Value = true
		guardIfRun(fmt.Sprintf("args[%d]", i), probe)
	}
	for name := range args.Nested("env").All() {
		probe := line
		probe.UntrustedVariables = []string{name}
		guardIfRun("env."+name, probe)
	}
	isolation.GuardEnv(p, args)
	if p.TakesInput {
		probe := line
		probe.UntrustedStdin = true
		guardIfRun(node.Kept, probe)
	}
}

// noteAgents notes what follows if any of the programs is an agent's CLI. The parameters are those
// that the agent is given.
func noteAgents(p *node.Permissions, programs []string, level sandbox.Level, parameters ...string) {
	for _, a := range agent.Among(programs) {
		p.Source = isolation.ByAgent
		p.Requires = append(p.Requires, a.Binary)
		p.PartlyOutbound = parameters
		p.Needs = append(p.Needs, policy.Node(a.Node, "this command runs "+a.Title+", which spends the host's login"))
		if level == sandbox.None {
			p.Guard(isolation.AsPrompt, parameters...)
		}
	}
}
