package command

// This file says which commands may be run again after a crash: those whose effects end with their
// sandbox. It goes by the parameters as they are written, so whatever an expression decides counts
// against a command.

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
)

// cliStaysInside is the [node.Type.Repeatable] of CLI Execute.
func cliStaysInside(args node.Args) bool {
	isSandboxed := args.Bool("sandboxEnabled") && level(args) != sandbox.None && level(args) != node.Unknown
	if !isSandboxed || network(args) != sandbox.Isolated || !onlyReads(args, "additionalMounts") {
		return false
	}
	return !mayStartAgent(args)
}

// mayStartAgent reports whether CLI Execute may run an agent, which reaches its model even without a network.
func mayStartAgent(args node.Args) bool {
	line := commandLine(args)
	for _, part := range args.Parts("command") {
		if part.Evaluated && !args.Bool("shell") {
			return true
		}
	}
	if args.Get("args") == node.Unknown {
		return true
	}
	for i := range line.Pieces {
		line.Pieces[i].Trusted = false
	}
	for i := range line.Args {
		line.Args[i].Value = line.Args[i].Text == node.Unknown
	}
	analysis := shell.Analyze(line)
	return analysis.RunsUntrusted || len(agent.Among(analysis.Programs)) > 0
}

// lineStaysInside is the [node.Type.Repeatable] of the run node. A workspace would keep what a line had half done.
func lineStaysInside(args node.Args) bool {
	reachesHosts := args.Get("allow_hosts") == node.Unknown || len(args.List("allow_hosts")) > 0
	return !args.Has("workspace") && !reachesHosts && onlyReads(args, "mounts")
}

// onlyReads reports whether a list of mounts is sure to have none that can be written.
func onlyReads(args node.Args, name string) bool {
	mayWrite := func(mount node.Args) bool { return mount.Get("readWrite") != false }
	return args.Get(name) != node.Unknown && !slices.ContainsFunc(args.Objects(name), mayWrite)
}
