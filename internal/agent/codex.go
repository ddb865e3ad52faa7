package agent

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent/budget"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Codex returns the adapter for OpenAI's Codex CLI.
func Codex() *Adapter {
	openAI := openAIAPI()
	openAI.paths, openAI.keyVariables = []string{"/responses", "/responses/compact"}, []string{"CODEX_API_KEY", "OPENAI_API_KEY"}
	return &Adapter{
		Title: "Codex", Binary: "codex", Node: "codex", Tested: "0.177.3",
		Install: "npm install -g @openai/codex", SignIn: "codex login",
		Efforts:         []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"},
		MCP:             true,
		apis:            []api{openAI},
		loginVariables:  []string{"CODEX_HOME"},
		history:         ".codex/sessions",
		hostConfig:      func() []string { return []string{codexDir()} },
		findLogin:       codexLogin,
		launched:        codexLaunched,
		command:         codexCommand,
		lend:            codexLend,
		read:            codexEvent,
		parts:           codexParts,
		toolFault:       codexToolFault,
		reportsUsage:    true,
		cumulativeUsage: true,
	}
}

func codexDir() string { return homePath("CODEX_HOME", ".codex") }

// codexLaunched finds the native program behind the script that npm installs. Starting Node
// for that script takes a sixth of a short turn.
func codexLaunched(path string) string {
	script, _ := filepath.EvalSymlinks(path) // or it is empty
	scope, isScript := strings.CutSuffix(script, "/codex/bin/codex.js")
	if !isScript || filepath.Base(scope) != "@openai" {
		return ""
	}
	platform := map[string]string{
		"amd64": "codex-linux-x64/vendor/x86_64-unknown-linux-musl",
		"arm64": "codex-linux-arm64/vendor/aarch64-unknown-linux-musl",
	}[runtime.GOARCH]
	for _, dir := range []string{filepath.Join(scope, "codex/node_modules/@openai", platform), filepath.Join(scope, platform)} {
		// This file tells the program where its helpers are, so that it needs nothing of the script.
		_, undescribed := os.Stat(filepath.Join(dir, "codex-package.json"))
		program := filepath.Join(dir, "bin/codex")
		if _, missing := os.Stat(program); undescribed == nil && missing == nil {
			return program
		}
	}
	return ""
}

func codexLogin(string) (*login, error) {
	path := filepath.Join(codexDir(), "auth.json")
	file, err := readLoginFile(path)
	key := textAt(file, "OPENAI_API_KEY")
	if textAt(file, "tokens.access_token") == "" || file.Get("auth_mode") == "apikey" {
		if key == "" {
			return nil, err
		}
		return fixedLogin(path, key, bearer(key)), nil
	}
	return &login{
		source: path, mode: "login", subscription: true, url: "https://chatgpt.com/backend-api/codex", renew: []string{"debug", "models"},
		read: func() (token, error) {
			file, err := readLoginFile(path)
			secret := textAt(file, "tokens.access_token")
			t := token{secrets: []string{secret, textAt(file, "tokens.refresh_token"), textAt(file, "tokens.id_token")}, header: bearer(secret), expires: jwtExpiry(secret)}
			if account := textAt(file, "tokens.account_id"); account != "" {
				t.header.Set("ChatGPT-Account-Id", account)
			}
			return t, err
		},
	}, nil
}

// jwtExpiry returns the zero time if the token does not say.
func jwtExpiry(jwt string) time.Time {
	_, rest, _ := strings.Cut(jwt, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	text, _ := base64.RawURLEncoding.DecodeString(encoded)
	claims, _ := value.Parse(string(text))
	if seconds := countAt(claims, "exp"); seconds > 0 {
		return time.Unix(seconds, 0)
	}
	return time.Time{}
}

func codexSettings(in *invocation, set func(key, toml string)) {
	set("analytics.enabled", "false")
	set("features.plugins", "false")
	set("features.unbounded_connection_retries", "false")
	in.env["TOKIO_WORKER_THREADS"] = "2" // not one for each core
	if in.Level != sandbox.None {
		// The home folder is new, so it has no shell profile to load, and Debian's own
		// would replace PATH. The bundled skills would be unpacked again for each turn.
		set("allow_login_shell", "false")
		set("features.shell_snapshot", "false")
		set("skills.bundled.enabled", "false")
	}
	if in.gateway != "" {
		set("model_provider", `"nightherd"`)
		set("model_providers.nightherd", fmt.Sprintf(
			`{name="nightherd",base_url=%s,env_key="CODEX_API_KEY",wire_api="responses",request_max_retries=2,stream_max_retries=1}`, value.JSON(in.gateway)))
	}
	if in.gateway != "" && in.access.authorize != nil {
		in.env["CODEX_API_KEY"] = in.placeholder
	}
}

// codexFile returns a function that writes a setting to the sandbox's own config.toml.
func codexFile(in *invocation) func(key, toml string) {
	path := filepath.Join(sandbox.Home, ".codex", "config.toml")
	return func(key, toml string) { in.files[path] = fmt.Appendf(in.files[path], "%s = %s\n", key, toml) }
}

func codexLend(in *invocation) { codexSettings(in, codexFile(in)) }

func codexServers(in *invocation, set func(key, toml string)) {
	table := func(o *value.Object) string {
		var members []string
		for name, v := range o.All() {
			members = append(members, value.JSON(name)+"="+value.JSON(v))
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	for _, s := range in.MCPServers {
		server := fmt.Sprintf("command=%s,args=%s,env=%s", value.JSON(s.Command), value.JSON(value.Strings(s.Args)), table(s.Env))
		if s.URL != "" {
			server = fmt.Sprintf("url=%s,http_headers=%s", value.JSON(s.URL), table(s.Headers))
		}
		set("mcp_servers."+s.Name, "{required=true,"+server+"}")
	}
}

func codexCommand(in *invocation) error {
	// It takes any other unknown text for the name of a new thread, and exits 0.
	if in.SessionID != "" && !in.resumable && (len(in.SessionID) != 36 || strings.Count(in.SessionID, "-") != 4) {
		return fmt.Errorf("session_id: %q is not the id of a Codex conversation", in.SessionID)
	}
	// Its own sandbox cannot start inside a strict one, and it does not say so.
	in.add("exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox")
	set := func(key, toml string) { in.add("--config", key+"="+toml) } // a JSON string is a TOML string
	if codexSettings(in, set); in.Level == sandbox.None {
		codexServers(in, set)
	} else { // their secrets stay out of the process list
		codexServers(in, codexFile(in))
	}
	if in.RepoSettings {
		set("projects", fmt.Sprintf(`{%s={trust_level="trusted"}}`, value.JSON(in.place)))
		in.add("--dangerously-bypass-hook-trust")
	}
	in.option("--model", in.Model)
	if in.Effort != "" {
		set("model_reasoning_effort", value.JSON(in.Effort))
	}
	if in.Schema != nil {
		in.add("--output-schema", in.file("schema.json", in.Schema.text))
	}
	in.add(in.ExtraArgs...)
	in.option("resume", in.SessionID)
	in.add("-")
	var above string
	var err error
	if in.Level != sandbox.None && in.top != in.Dir { // it reads them itself, where it can see them
		above, err = readInstructions(in.top, filepath.Dir(in.Dir), "AGENTS.md")
	}
	in.stdin = task(strings.TrimSpace(above+in.SystemPrompt), in.Prompt)
	return err
}

func codexEvent(event *value.Object, t *turn) {
	item := event.Get("item")
	switch event.Get("type") {
	case "thread.started":
		t.sessionID = textAt(event, "thread_id")
	case "item.started", "item.completed":
		switch kind := textAt(item, "type"); kind {
		case "agent_message":
			t.text = textAt(item, "text")
		case "command_execution":
			t.activity = describeTool("command", item, "command")
		case "file_change", "mcp_tool_call", "web_search":
			t.activity = describeTool(strings.ReplaceAll(kind, "_", " "), item, "changes[0].path", "tool", "query")
		}
	case "error": // not final: it may yet retry
		t.message = textAt(event, "message")
	case "turn.failed":
		t.final, t.failed, t.message = true, true, cmp.Or(textAt(event, "error.message"), t.message)
	case "turn.completed":
		t.final = true
		if usage := event.Get("usage"); usage != nil {
			t.usage = &budget.Usage{CacheRead: countAt(usage, "cached_input_tokens"), CacheWrite: countAt(usage, "cache_write_input_tokens"), Output: countAt(usage, "output_tokens")}
			t.usage.Input = max(0, countAt(usage, "input_tokens")-t.usage.CacheRead-t.usage.CacheWrite)
		}
	}
}

// codexToolFault finds that the helper program in which Codex runs its tools is
// missing or has crashed. The model is told, and answers all the same.
func codexToolFault(stderr string) string {
	for line := range strings.Lines(stderr) {
		_, fault, _ := strings.Cut(line, "codex_core::tools::router: error=")
		if strings.Contains(fault, "code-mode host") || strings.Contains(fault, "code-mode session") {
			return strings.TrimSpace(fault)
		}
	}
	return ""
}
