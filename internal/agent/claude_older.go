package agent

// This file keeps a step safe with a Claude Code that lacks two switches of the tested version.
// Distributions and companies often hold the CLI back for months.

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// claudeProjectFlag is known to version 2.1.286, and not to 2.1.250.
const claudeProjectFlag = "--project-config-root"

// claudeMention matches an at sign that could begin the name of a file to attach.
var claudeMention = lazyRegexp(`(?:\A|\W)@\S`)

// rejectedProjectFlag reports whether a turn failed only because its CLI is too old for claudeProjectFlag.
func rejectedProjectFlag(result *Result) bool {
	return result.Kind == KindVersionMismatch && strings.Contains(result.Problem, claudeProjectFlag)
}

// claudeWithoutProject leaves out all of the repository's configuration, which is the only other way to
// keep its hooks off. That loses its instructions too, so they are passed with the system prompt.
func claudeWithoutProject(in *invocation) error {
	sources := "user"
	if in.Level == sandbox.None && in.gateway != "" {
		sources = "" // They could choose another provider than the step's.
	}
	in.add("--setting-sources="+sources, "--strict-mcp-config")

	folders := foldersDownTo(in.top, in.Dir)
	paths := claudeInstructionPaths(folders)
	for _, folder := range folders {
		rules, err := in.repositoryFiles().findDefinitions(filepath.Join(folder, ".claude/rules"), ".md")
		if err != nil {
			return err
		}
		for _, rule := range rules {
			paths = append(paths, rule.real)
		}
	}
	return in.prependToSystemPrompt(paths)
}

// claudeKeepMentionsAsText is for a CLI that would ignore CLAUDE_CODE_DISABLE_FILE_MENTIONS without a word. Its
// only switch also hides skills and MCP tools. Asking for the version starts a process, so that is done only
// for a prompt that needs it.
func claudeKeepMentionsAsText(in *invocation) {
	if !claudeMention().MatchString(in.Prompt) {
		return
	}
	version := make([]int, 3)
	_, _ = fmt.Sscanf(in.askVersion(), "%d.%d.%d", &version[0], &version[1], &version[2]) // An unknown one counts as old.
	if slices.Compare(version, []int{2, 1, 319}) < 0 {
		in.env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"
		in.warn("to keep @path in the prompt as text, this Claude Code is not told of its skills and MCP tools; update it")
	}
}
