package agent

import (
	"path"
	"slices"
	"strings"
)

// Outdated returns what is wrong today with a command line that older guides recommend for an
// agent CLI. Each sentence names what to use instead.
func Outdated(command string, args []string) []string {
	name := path.Base(command)
	switch {
	case name == "claude" && hasAny(args, "--prompt"):
		return []string{"claude has no --prompt flag; write `claude -p PROMPT`, or send the prompt on stdin"}
	case name == "codex":
		return outdatedForCodex(args)
	case name == "aider" && hasAny(args, "--yes"):
		return []string{"aider's --yes flag is now --yes-always"}
	case name == "gh" && len(args) > 0 && args[0] == "copilot":
		return []string{"`gh copilot` only launches GitHub's Copilot CLI; run `copilot` itself"}
	case name == "continue":
		return []string{"`continue` is a shell keyword; Continue's CLI is `cn`"}
	case name == "cursor":
		return []string{"`cursor` opens the editor; Cursor's CLI is `cursor-agent`"}
	}
	return nil
}

func outdatedForCodex(args []string) []string {
	var advice []string
	if hasAny(args, "--quiet", "-q") {
		advice = append(advice, "codex has no --quiet flag any more; write `codex exec PROMPT`")
	}
	if hasAny(args, "--approval-mode", "--full-auto") {
		advice = append(advice, "codex has no --approval-mode or --full-auto flag any more; "+
			"inside this sandbox write `codex exec --dangerously-bypass-approvals-and-sandbox`")
	}
	if hasAny(args, "exec") && hasAny(args, "-a", "--ask-for-approval") {
		advice = append(advice, "`codex exec` has no -a flag, and never asks; leave it out")
	}
	hasSubcommand := hasAny(args, "exec", "e", "review", "login", "logout", "mcp", "debug", "doctor", "features", "sandbox", "help")
	onlyPrints := hasAny(args, "--help", "-h", "--version", "-V")
	if advice == nil && !hasSubcommand && !onlyPrints {
		advice = append(advice, "without a subcommand codex wants a terminal; write `codex exec PROMPT`")
	}
	return advice
}

// hasAny reports whether one of the words is among the arguments, with or without "=value".
func hasAny(args []string, words ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(words, name)
	})
}
