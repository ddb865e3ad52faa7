package agent

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Codex returns the adapter for OpenAI's Codex CLI.
func Codex() *Adapter {
	openAI := openAIAPI()
	openAI.paths = []string{"/responses", "/responses/compact"}
	openAI.keyVariables = []string{"CODEX_API_KEY", "OPENAI_API_KEY"}
	return &Adapter{
		Title:        "Codex",
		Binary:       "codex",
		Node:         "codex",
		Tested:       "0.177.3",
		Install:      "npm install -g @openai/codex",
		SignIn:       "codex login",
		Efforts:      []string{"none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra", "persistent"},
		MCP:          true,
		SavesPrompts: true,

		apis:           []api{openAI},
		loginVariables: []string{"CODEX_HOME"},
		hostConfig:     codexHostConfig,
		findProvider:   codexProvider,

		command:        codexCommand,
		connectInShell: codexInShell,
		history:        ".codex/sessions",
		nativeProgram:  codexNativeProgram,

		read:            codexEvent,
		parts:           codexParts,
		toolFault:       codexToolFault,
		reportsUsage:    true,
		cumulativeUsage: true,
	}
}

// codexNativeProgram finds the program behind the script that npm installs. Starting Node
// for that script takes a sixth of a short turn.
func codexNativeProgram(path string) string {
	scope, isScript := strings.CutSuffix(realPath("/", path), "/codex/bin/codex.js")
	if !isScript || filepath.Base(scope) != "@openai" {
		return ""
	}
	platform := map[string]string{
		"amd64": "codex-linux-x64/vendor/x86_64-unknown-linux-musl",
		"arm64": "codex-linux-arm64/vendor/aarch64-unknown-linux-musl",
	}[runtime.GOARCH]
	for _, dir := range []string{filepath.Join(scope, "codex/node_modules/@openai", platform), filepath.Join(scope, platform)} {
		program := filepath.Join(dir, "bin/codex")
		// This file tells the program where its helpers are, so that it needs nothing of the script.
		if pathExists(program) && pathExists(filepath.Join(dir, "codex-package.json")) {
			return program
		}
	}
	return ""
}

// codexSettings passes set the settings that every run of the CLI gets. Their values are TOML.
func codexSettings(in *invocation, set func(key, toml string)) {
	set("analytics.enabled", "false")
	set("features.plugins", "false")
	set("features.unbounded_connection_retries", "false")
	in.env["TOKIO_WORKER_THREADS"] = "2" // The default is a thread for each core.
	if in.Level != sandbox.None {
		// The home folder is new, so it has no shell profile to load, and Debian's own
		// would replace PATH.
		set("allow_login_shell", "false")
		set("features.shell_snapshot", "false")
	}
	codexGateway(in, set)
}

// codexFile returns a function that writes a setting to the sandbox's own config.toml.
func codexFile(in *invocation) func(key, toml string) {
	path := filepath.Join(sandbox.Home, ".codex", "config.toml")
	return func(key, toml string) { in.files[path] = fmt.Appendf(in.files[path], "%s = %s\n", key, toml) }
}

// codexInShell prepares a sandbox in which a shell line runs the CLI.
func codexInShell(in *invocation) error {
	codexSettings(in, codexFile(in))
	return shareCodexPersonalFiles(in)
}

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
	isUUID := len(in.SessionID) == 36 && strings.Count(in.SessionID, "-") == 4
	if in.SessionID != "" && !in.resumable && !isUUID {
		return fmt.Errorf("session_id: %q is not the id of a Codex conversation", in.SessionID)
	}
	// Its own sandbox cannot start inside a strict one, and it does not say so.
	in.add("exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox")
	// The values are written as JSON, since a JSON string is also a TOML string.
	set := func(key, toml string) { in.add("--config", key+"="+toml) }
	codexSettings(in, set)
	if err := codexConfiguration(in, set); err != nil {
		return err
	}
	in.option("--model", in.Model)
	if in.Effort != "" {
		set("model_reasoning_effort", value.JSON(in.Effort))
	}
	prompt := in.Prompt
	if in.Schema != nil {
		if strict, ok := in.Schema.strict(); ok {
			in.add("--output-schema", in.file("schema.json", strict))
		} else {
			prompt += in.Schema.inWords()
		}
	}
	in.add(in.ExtraArgs...)
	in.option("resume", in.SessionID)
	in.add("-")
	in.stdin = task(strings.TrimSpace(in.SystemPrompt), prompt)
	return nil
}

// codexConfiguration gives the CLI its MCP servers, and the instructions and definitions of the
// repository and of the user. The repository's settings stay off, unless the step asks for them.
func codexConfiguration(in *invocation, set func(key, toml string)) error {
	if in.RepoSettings {
		set("projects", fmt.Sprintf(`{%s={trust_level="trusted"}}`, value.JSON(in.place)))
		in.add("--dangerously-bypass-hook-trust")
	} else {
		if err := withdrawCodexTrust(in, set); err != nil {
			return err
		}
		if err := passCodexSubagents(in, set); err != nil {
			return err
		}
	}
	if in.Level == sandbox.None {
		codexServers(in, set)
		return nil
	}
	codexServers(in, codexFile(in)) // In a file their secrets stay out of the process list.
	if err := shareCodexFilesAbove(in, set); err != nil {
		return err
	}
	return shareCodexPersonalFiles(in)
}
