package agent

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Gemini returns the adapter for Google's Gemini CLI.
func Gemini() *Adapter {
	return &Adapter{
		Title:   "Gemini CLI",
		Binary:  "gemini",
		Node:    "gemini",
		Tested:  "0.72.0",
		Install: "npm install -g @google/gemini-cli",
		SignIn:  "gemini",
		MCP:     true,
		Tools:   "run_shell_command",

		apis:         []api{googleAPI()},
		history:      ".gemini/tmp/work/chats",
		hostConfig:   func() []string { return []string{homePath("", ".gemini")} },
		findLogin:    geminiLogin,
		command:      geminiCommand,
		read:         geminiEvent,
		reportsUsage: true,
	}
}

// geminiLogin gives the step a copy of the login. A company's login also needs the name of its Google Cloud project.
func geminiLogin(string) (*login, error) {
	l, err := copiedLogin(".gemini/oauth_creds.json", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com")
	if l == nil {
		return nil, err
	}
	userFile := parseDotenv(geminiUserEnvFile())
	l.env = map[string]string{}
	variables := []string{"GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_CLOUD_QUOTA_PROJECT", "GOOGLE_CLOUD_LOCATION"}
	for _, name := range variables {
		if setting := cmp.Or(os.Getenv(name), userFile[name]); setting != "" {
			l.env[name] = setting
		}
	}
	return l, nil
}

// geminiUserEnvFile returns the content of the user's own .env file. The CLI reads only the first that exists.
func geminiUserEnvFile() string {
	for _, name := range []string{".gemini/.env", ".env"} {
		if text, err := readUserFile(homePath("", name)); err == nil && text != nil {
			return string(text)
		}
	}
	return ""
}

func geminiCommand(in *invocation) error {
	in.add("--yolo", "--output-format", "stream-json")
	if in.RepoSettings {
		in.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
	} else {
		in.add("--skip-trust") // it then runs, but leaves the repository's settings alone
	}
	if err := geminiHome(in); err != nil {
		return err
	}
	in.option("--model", in.Model)
	in.option("--resume", in.SessionID)
	in.add(in.ExtraArgs...)

	checkedDir := in.Dir
	if in.RepoSettings || in.Level == sandbox.None {
		checkedDir = "" // Other settings may turn the search for similar names on again.
	}
	in.stdin = escapeGeminiMentions(in.wholeTask(), checkedDir)
	return nil
}

// geminiHome gives the CLI a home folder with the step's settings, unless it is to use the host's own.
func geminiHome(in *invocation) error {
	if in.Level != sandbox.None {
		geminiSettings(in, sandbox.Home)
		// It would file conversations under the name of the working directory, which may change between turns.
		projects := value.NewObject("projects", value.NewObject(in.place, "work"))
		in.files[filepath.Join(sandbox.Home, ".gemini/projects.json")] = []byte(value.JSON(projects))
		return nil
	}
	if in.gateway != "" { // the host's settings would choose the host's login over the key
		if in.SessionID == "" {
			in.add("--session-id", in.nameSession())
		}
		in.env["GEMINI_CLI_HOME"] = in.history
		geminiSettings(in, in.history)
		return nil
	}
	if in.MCPServers != nil || in.AllowedTools != nil {
		return errors.New("with no sandbox and no key Gemini CLI has only its own settings; " +
			"name a credential, or leave out mcp_servers and allowed_tools")
	}
	return nil
}

func geminiSettings(in *invocation, home string) {
	signInMethod := "oauth-personal"
	if in.gateway != "" {
		signInMethod = "gemini-api-key"
		in.env["GOOGLE_GEMINI_BASE_URL"] = in.gateway
		in.env["GEMINI_API_KEY"] = in.placeholder
	}
	settings := value.NewObject(
		"security", value.NewObject("auth", value.NewObject("selectedType", signInMethod)),
		"general", value.NewObject("maxAttempts", value.Int(3), "enableAutoUpdate", false),
		"privacy", value.NewObject("usageStatisticsEnabled", false),
		"advanced", value.NewObject("ignoreLocalEnv", !in.RepoSettings, "autoConfigureMemory", false),
		"context", value.NewObject(
			"fileName", value.Strings([]string{"GEMINI.md", "AGENTS.md"}),
			"fileFiltering", value.NewObject("enableRecursiveFileSearch", false),
		),
		"mcpServers", in.servers(MCPServer.commonForm),
	)
	if in.AllowedTools != nil {
		settings.Set("tools", value.NewObject("core", value.Strings(in.AllowedTools)))
	}
	in.files[filepath.Join(home, ".gemini/settings.json")] = []byte(value.JSON(settings))
}

func geminiEvent(event *value.Object, t *turn) {
	switch event.Get("type") {
	case "init":
		t.sessionID = textAt(event, "session_id")
		t.model = textAt(event, "model")
	case "message":
		if event.Get("role") == "assistant" {
			t.write(textAt(event, "content"))
		}
	case "tool_use":
		t.pieces.Reset() // the answer is what it says after its last tool
		t.activity = describeTool(textAt(event, "tool_name"), event.Get("parameters"), "command", "file_path", "pattern", "query")
	case "error": // it may still go on
		t.message = textAt(event, "message")
	case "result":
		geminiResult(event, t)
	}
}

func geminiResult(event *value.Object, t *turn) {
	t.final = true
	t.failed = event.Get("status") != "success"
	t.text = strings.TrimSpace(t.pieces.String())
	t.message = cmp.Or(textAt(event, "error.message"), t.message)

	// Only the total includes the model's thinking, so the output is what remains of that.
	total := countAt(event, "stats.total_tokens")
	prompt := countAt(event, "stats.input_tokens")
	cached := countAt(event, "stats.cached")
	if total > 0 {
		t.usage = &budget.Usage{Input: prompt - cached, CacheRead: cached, Output: total - prompt}
	}
}
