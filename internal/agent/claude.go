package agent

import (
	"os"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// Claude returns the adapter for Claude Code.
func Claude() *Adapter {
	return &Adapter{
		Title: "Claude Code", Binary: "claude", Node: "claudeCode", Tested: "2.1.358",
		Install: "npm install -g @anthropic-ai/claude-code", SignIn: "claude auth login",
		Efforts: []string{"low", "medium", "high", "xhigh", "max"},
		MCP:     true, Tools: "Bash",
		apis:           []api{anthropicAPI()},
		loginVariables: []string{"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_", "CLAUDE_CONFIG_DIR"},
		history:        ".claude/projects",
		hostConfig:     claudeHostConfig,
		findProvider:   claudeProvider,
		command:        claudeCommand,
		lend:           claudeEnvironment,
		read:           claudeEvent,
		parts:          claudeParts,
		reportsUsage:   true,
		cumulativeCost: true,
	}
}

func claudeEnvironment(in *invocation) {
	in.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
	in.env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1" // or "@/etc/passwd" in a prompt is read and sent
	if in.Level == sandbox.None && os.Geteuid() == 0 {
		in.env["IS_SANDBOX"] = "1" // or it refuses root
	}
	claudeGateway(in)
}

func claudeCommand(in *invocation) error {
	claudeEnvironment(in)
	switch in.add("--print", "--output-format", "stream-json", "--verbose"); {
	case in.AllowedTools != nil:
		claudeTools(in)
	case !in.AskPermission:
		in.add("--dangerously-skip-permissions")
	}
	if path := in.serversFile(MCPServer.usual); path != "" {
		in.add("--mcp-config=" + path)
	}

	// A repository's settings can run hooks and send the key elsewhere. Leaving
	// them out also leaves out its instructions, so those are passed by hand.
	var sources []string
	if in.gateway == "" {
		sources = append(sources, "user")
	}
	if in.RepoSettings {
		sources = append(sources, "project", "local")
	} else {
		in.add("--strict-mcp-config")
		if err := in.passInstructions("CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules/*.md", ".claude/rules/*/*.md", "CLAUDE.local.md", "AGENTS.md"); err != nil {
			return err
		}
	}
	in.add("--setting-sources", strings.Join(sources, ","))
	if in.SystemPrompt != "" {
		in.add("--append-system-prompt-file", in.file("system-prompt.md", in.SystemPrompt))
	}

	in.option("--model", in.Model)
	in.option("--effort", in.Effort)
	in.option("--resume", in.SessionID)
	if in.Schema != nil {
		in.add("--json-schema", in.Schema.text)
	}
	in.add(in.ExtraArgs...)
	in.stdin = task("", in.Prompt)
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
