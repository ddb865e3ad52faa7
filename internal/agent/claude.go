package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent/budget"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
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
		hostConfig:     func() []string { return []string{claudeDir(), claudeSettings()} },
		findLogin:      claudeLogin,
		command:        claudeCommand,
		lend:           claudeEnvironment,
		read:           claudeEvent,
		parts:          claudeParts,
		reportsUsage:   true,
		cumulativeCost: true,
	}
}

func claudeDir() string { return homePath("CLAUDE_CONFIG_DIR", ".claude") }

func claudeSettings() string { return filepath.Join(homePath("CLAUDE_CONFIG_DIR", ""), ".claude.json") }

func claudeLogin(string) (*login, error) {
	if secret := strings.TrimSpace(os.Getenv("CLAUDE_CODE_OAUTH_TOKEN")); secret != "" {
		l := fixedLogin("$CLAUDE_CODE_OAUTH_TOKEN", secret, bearer(secret))
		l.mode, l.subscription = "token", true
		return l, nil
	}
	path := filepath.Join(claudeDir(), ".credentials.json")
	file, err := readLoginFile(path)
	if err != nil {
		return nil, err
	}
	if textAt(file, "claudeAiOauth.accessToken") == "" {
		// A Console login leaves an API key among the settings.
		file, err := readLoginFile(claudeSettings())
		if key := textAt(file, "primaryApiKey"); key != "" {
			return fixedLogin(claudeSettings(), key, anthropicKey(key)), nil
		}
		return nil, err
	}
	return &login{source: path, mode: "login", subscription: true, renew: []string{"auth", "status"}, read: func() (token, error) {
		file, err := readLoginFile(path)
		secret := textAt(file, "claudeAiOauth.accessToken")
		t := token{secrets: []string{secret, textAt(file, "claudeAiOauth.refreshToken")}, header: bearer(secret)}
		if ms := countAt(file, "claudeAiOauth.expiresAt"); ms > 0 {
			t.expires = time.UnixMilli(ms)
		}
		return t, err
	}}, nil
}

func claudeEnvironment(in *invocation) {
	in.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
	in.env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1" // or "@/etc/passwd" in a prompt is read and sent
	in.env["CLAUDE_CODE_MAX_RETRIES"] = "2"         // or a bad key takes three minutes to fail
	if in.Level == sandbox.None && os.Geteuid() == 0 {
		in.env["IS_SANDBOX"] = "1" // or it refuses root
	}
	if in.gateway != "" {
		in.env["ANTHROPIC_BASE_URL"] = in.gateway
	}
	switch {
	case in.gateway == "" || in.access.authorize == nil:
	case in.access.subscription:
		in.env["CLAUDE_CODE_OAUTH_TOKEN"] = in.placeholder
	default:
		in.env["ANTHROPIC_API_KEY"] = in.placeholder
	}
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

func claudeUsage(v any) budget.Usage {
	return budget.Usage{
		Input: countAt(v, "input_tokens"), Output: countAt(v, "output_tokens"),
		CacheRead: countAt(v, "cache_read_input_tokens"), CacheWrite: countAt(v, "cache_creation_input_tokens"),
	}
}

func claudeEvent(event *value.Object, t *turn) {
	t.sessionID = cmp.Or(textAt(event, "session_id"), t.sessionID)
	switch event.Get("type") {
	case "assistant":
		t.final = false // a background task can wake it after a result
		if id := textAt(event, "message.id"); id != t.lastReply {
			t.lastReply = id
			t.liveTokens += claudeUsage(at(event, "message.usage")).Total()
		}
		for _, block := range listAt(event, "message.content") {
			if textAt(block, "type") == "tool_use" {
				t.activity = describeTool(textAt(block, "name"), at(block, "input"), "command", "file_path", "pattern", "url", "description")
			}
		}
	case "system":
		if event.Get("subtype") == "api_retry" {
			t.activity = fmt.Sprintf("retrying the model API (%s)", textAt(event, "error"))
		}
		t.model = cmp.Or(textAt(event, "model"), t.model)
		for _, server := range listAt(event, "mcp_servers") { // it would go on without
			if textAt(server, "status") == "failed" && slices.Contains(t.servers, textAt(server, "name")) {
				t.giveUp(KindBlocked, "the MCP server "+textAt(server, "name")+" did not start")
			}
		}
	case "rate_limit_event":
		if info := event.Get("rate_limit_info"); textAt(info, "status") == "rejected" && countAt(info, "resetsAt") > 0 {
			t.reset = time.Unix(countAt(info, "resetsAt"), 0)
		}
	case "result":
		claudeResult(event, t)
	}
}

func claudeResult(event *value.Object, t *turn) {
	t.final, t.text, t.structured = true, textAt(event, "result"), event.Get("structured_output")
	if event.Has("usage") {
		t.usage = new(claudeUsage(event.Get("usage")))
	}
	if cost, ok := event.Get("total_cost_usd").(value.Number); ok {
		t.cost = new(cost.Float())
	}
	for _, denial := range listAt(event, "permission_denials") {
		t.denied = append(t.denied, cmp.Or(textAt(denial, "tool_name"), "a tool"))
	}
	// The subtype stays "success" after an API error.
	subtype := textAt(event, "subtype")
	t.failed = event.Get("is_error") == true || strings.HasPrefix(subtype, "error")
	t.status = int(countAt(event, "api_error_status"))
	t.message = cmp.Or(t.text, value.Text(event.Get("errors")), subtype)
	switch {
	case subtype == "error_max_structured_output_retries":
		t.kind = KindSchema
	case !t.failed && event.Get("num_turns") == value.Number("0"):
		t.failed, t.kind, t.message = true, KindNoAnswer, "it answered without calling the model: "+t.text
	}
}
