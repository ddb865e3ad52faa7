package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// check refuses the combinations of CLI Execute's parameters that cannot be enforced.
func check(args node.Args, refuse func(field, message string)) {
	mode := network(args)
	if mode == node.Unknown {
		return
	}
	if mode != sandbox.Allowlist && len(args.List("allowHosts")) > 0 {
		// Ignoring the list could leave the network open to a step that was meant to have little of it.
		refuse("allowHosts", `it needs networkAccess: "allowlist"`)
		return
	}
	if mode != sandbox.Host && level(args) == sandbox.None {
		refuse("networkAccess", fmt.Sprintf("%q needs a sandbox", mode))
	}
}

// lint warns of what in CLI Execute's parameters is probably a mistake.
func lint(args node.Args, warn func(field, message string)) {
	lintCommand(args, warn)
	lintMounts(args, warn)
	lintNetwork(args, warn)
}

func lintCommand(args node.Args, warn func(field, message string)) {
	command, arguments := args.String("command"), args.Strings("args")
	words := strings.Fields(command)
	switch {
	case args.Bool("shell"):
		command = words[0]
		arguments = append(words[1:], arguments...)
	case len(words) > 1 && command != node.Unknown && !strings.HasPrefix(command, "/"):
		warn("command", "without shell: true this is one program's name; move the rest to args")
	}
	for _, advice := range agent.Outdated(command, arguments) {
		warn("args", advice)
	}
	script := slices.Index(arguments, "-c") + 1
	if strings.HasSuffix(command, "sh") && script > 0 && script < len(arguments) && arguments[script] == node.Unknown {
		const advice = "the shell will run what this expression gives; with shell: true, values in command stay data"
		warn(fmt.Sprintf("args[%d]", script), advice)
	}
	env := args.Nested("env")
	if command == "codex" && env.Has("OPENAI_API_KEY") && !env.Has("CODEX_API_KEY") {
		warn("env", "codex no longer reads OPENAI_API_KEY; set CODEX_API_KEY")
	}
}

func lintMounts(args node.Args, warn func(field, message string)) {
	const movedState = "claude keeps its state in ~/.claude, not ~/.config/claude; the claudeCode node uses your login with no mount"
	for _, m := range args.Objects("additionalMounts") {
		if strings.HasSuffix(m.String("destination"), "/.config/claude") {
			warn("additionalMounts", movedState)
		}
	}
	if level(args) == sandbox.None && args.Has("additionalMounts") {
		warn("additionalMounts", "without a sandbox nothing is mounted, and nothing is read-only")
	}
}

func lintNetwork(args node.Args, warn func(field, message string)) {
	mode := sandbox.Network(args.String("networkAccess"))
	switch {
	case mode == node.Unknown:
	case mode == sandbox.Loopback && !args.Has("loopbackPorts"):
		warn("networkAccess", "with no loopbackPorts, loopback is the same as isolated")
	case mode != sandbox.Loopback && args.Has("loopbackPorts"):
		warn("loopbackPorts", `it has no effect unless networkAccess is "loopback"`)
	}
}

// lintLine warns of an agent's outdated flags in a line of Execute Command.
func lintLine(args node.Args, warn func(field, message string)) {
	words := strings.Fields(args.String("command"))
	if len(words) == 0 {
		return
	}
	for _, advice := range agent.Outdated(words[0], words[1:]) {
		warn("command", advice)
	}
}
