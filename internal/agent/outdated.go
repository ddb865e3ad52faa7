package agent

import (
	"path"
	"slices"
	"strings"
)

// Outdated returns what is wrong today with a command line for an agent CLI that
// older guides recommend. Each sentence names what to use instead.
func Outdated(command string, args []string) []string {
	has := func(flags ...string) bool {
		return slices.ContainsFunc(args, func(arg string) bool {
			name, _, _ := strings.Cut(arg, "=")
			return slices.Contains(flags, name)
		})
	}
	var advice []string
	when := func(outdated bool, text string) {
		if outdated {
			advice = append(advice, text)
		}
	}
	switch path.Base(command) {
	case "claude":
		when(has("--prompt"), "claude has no --prompt flag; write `claude -p PROMPT`, or send the prompt on stdin")
	case "codex":
		when(has("--quiet", "-q"), "codex has no --quiet flag any more; write `codex exec PROMPT`")
		when(has("--approval-mode", "--full-auto"), "codex has no --approval-mode or --full-auto flag any more; "+
			"inside this sandbox write `codex exec --dangerously-bypass-approvals-and-sandbox`")
		when(has("exec") && has("-a", "--ask-for-approval"), "`codex exec` has no -a flag, and never asks; leave it out")
		when(advice == nil && !has("exec", "e", "review", "login", "logout", "mcp", "debug", "doctor", "features", "sandbox", "help", "--help", "-h", "--version", "-V"),
			"without a subcommand codex wants a terminal; write `codex exec PROMPT`")
	case "aider":
		when(has("--yes"), "aider's --yes flag is now --yes-always")
	case "gh":
		when(len(args) > 0 && args[0] == "copilot", "`gh copilot` only launches GitHub's Copilot CLI; run `copilot` itself")
	case "continue":
		when(true, "`continue` is a shell keyword; Continue's CLI is `cn`")
	case "cursor":
		when(true, "`cursor` opens the editor; Cursor's CLI is `cursor-agent`")
	}
	return advice
}
