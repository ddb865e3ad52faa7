package agent

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Claude returns the adapter for Claude Code.
func Claude() *Adapter {
	return &Adapter{
		Title:        "Claude Code",
		Binary:       "claude",
		Node:         "claudeCode",
		Tested:       "2.1.358",
		Install:      "npm install -g @anthropic-ai/claude-code",
		SignIn:       "claude auth login",
		Efforts:      []string{"low", "medium", "high", "xhigh", "max"},
		MCP:          true,
		Tools:        "Bash",
		SavesPrompts: true,

		apis: []api{anthropicAPI()},
		loginVariables: []string{
			"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_", "CLAUDE_CONFIG_DIR",
		},
		hostConfig:   claudeHostConfig,
		findProvider: claudeProvider,

		command:        claudeCommand,
		connectInShell: claudeInShell,
		history:        ".claude/projects",

		read:           claudeEvent,
		parts:          claudeParts,
		reportsUsage:   true,
		cumulativeCost: true,
	}
}

func claudeEnvironment(in *invocation) {
	in.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
	// Otherwise "@/etc/passwd" in a prompt would send that file to the model.
	in.env["CLAUDE_CODE_DISABLE_FILE_MENTIONS"] = "1"
	if in.Level == sandbox.None && os.Geteuid() == 0 {
		in.env["IS_SANDBOX"] = "1" // Otherwise it refuses to run as root.
	}
	claudeGateway(in)
}

// claudeInShell prepares a sandbox in which a shell line runs the CLI.
func claudeInShell(in *invocation) error {
	claudeEnvironment(in)
	return claudeHome(in, &value.Object{})
}

// claudeHome fills the sandbox's ~/.claude with the given settings and the user's own files.
func claudeHome(in *invocation, settings *value.Object) error {
	// WebFetch would first ask Anthropic about each host, which the sandbox cannot reach.
	settings.Set("skipWebFetchPreflight", true)
	in.files[filepath.Join(sandbox.Home, ".claude/settings.json")] = []byte(value.JSON(settings))
	return shareClaudePersonalFiles(in)
}

func claudeCommand(in *invocation) error {
	claudeEnvironment(in)
	claudeKeepMentionsAsText(in)
	in.add("--print", "--output-format", "stream-json", "--verbose")
	switch {
	case in.AllowedTools != nil:
		claudeTools(in)
	case !in.AskPermission:
		in.add("--dangerously-skip-permissions")
	}
	if path := in.serversFile(in.claudeServer); path != "" {
		in.add("--mcp-config=" + path)
	}
	if err := claudeConfiguration(in); err != nil {
		return err
	}
	if in.SystemPrompt != "" {
		in.add("--append-system-prompt-file", in.file("system-prompt.md", in.SystemPrompt))
	}

	// The step's timeout decides how long background work may take.
	in.env["CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS"] = "0"
	if in.closing {
		in.env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "1"
	}
	in.option("--model", in.Model)
	in.option("--effort", in.Effort)
	in.option("--resume", in.SessionID)
	prompt := in.Prompt
	switch {
	case in.Schema == nil:
	case in.Schema.isObject():
		in.add("--json-schema", in.Schema.text)
	default:
		prompt += in.Schema.inWords()
	}
	in.add(in.ExtraArgs...)
	in.stdin = task("", prompt)
	return nil
}

// claudeConfiguration gives the CLI the instructions and definitions of the repository and of
// the user. The repository's settings stay off, unless the step asks for them.
func claudeConfiguration(in *invocation) error {
	if err := claudeLeaveSettingsOff(in); err != nil {
		return err
	}
	if err := passClaudeImportsFromAbove(in); err != nil {
		return err
	}

	// By itself the CLI reads AGENTS.md only where there is no CLAUDE.md.
	options := value.NewObject("instructionFiles", "claude-md-and-agents-md")
	settings := value.NewObject("pluginConfigs", value.NewObject("agents-md@builtin", value.NewObject("options", options)))
	if in.Level != sandbox.None {
		if err := shareClaudeFilesAbove(in); err != nil {
			return err
		}
		return claudeHome(in, settings)
	}

	if in.gateway != "" {
		// The user's settings apply, but must not choose another provider or key than the step's.
		in.env["CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST"] = "1"
	}
	settings.Set("claudeMdExcludes", value.Strings(claudeLinksOutOfRepository(in)))
	in.add("--settings", in.file("settings.json", value.JSON(settings)))
	return nil
}

// claudeLeaveSettingsOff keeps the repository's hooks, servers and settings from the CLI, unless the step asks for them.
func claudeLeaveSettingsOff(in *invocation) error {
	if in.RepoSettings {
		return nil
	}
	if in.withoutProjectFlag {
		return claudeWithoutProject(in)
	}
	root, err := claudeProject(in)
	if err != nil {
		return err
	}
	in.add(claudeProjectFlag, root, "--strict-mcp-config")
	return nil
}

// claudeTools offers the model only the allowed tools, and denies a use of one that does
// not fit its pattern, as in "Bash(git diff *)".
func claudeTools(in *invocation) {
	var offered []string
	for _, tool := range in.AllowedTools {
		if name, _, _ := strings.Cut(tool, "("); !strings.HasPrefix(name, "mcp__") {
			offered = append(offered, name)
		}
		in.add("--allowed-tools=" + tool)
	}
	in.add("--permission-mode=dontAsk", "--tools="+strings.Join(offered, ","))
}
