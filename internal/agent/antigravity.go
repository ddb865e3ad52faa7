package agent

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	antigravityDir = ".gemini/antigravity-cli"

	// maxArgument is safely below the 128 KiB that Linux allows one argument.
	maxArgument = 100_000
)

// Antigravity returns the adapter for the Antigravity CLI. It was written from its changelog and its
// users' reports, and has only been run against a stand-in.
func Antigravity() *Adapter {
	return &Adapter{
		Title:   "Antigravity",
		Binary:  "agy",
		Node:    "antigravity",
		Install: "the installer of the Antigravity CLI",
		SignIn:  "agy",
		Efforts: []string{"low", "medium", "high", "xhigh", "max"},

		apis:               []api{googleAPI()},
		history:            antigravityDir + "/conversations",
		hostConfig:         func() []string { return []string{homePath("", ".gemini")} },
		findLogin:          antigravityLogin,
		startsWithoutLogin: true,
		command:            antigravityCommand,
		connectInShell:     antigravityUseGateway,
		read:               antigravityEvent,
		reportsUsage:       true,
	}
}

// antigravityLogin gives the step a copy of the login, which has no known way through the gateway.
func antigravityLogin(string) (*login, error) {
	return copiedLogin(antigravityDir+"/antigravity-oauth-token",
		"cloudcode-pa.googleapis.com",
		"daily-cloudcode-pa.googleapis.com",
		"oauth2.googleapis.com",
		// It looks up the account, and its picture, before the first turn.
		"www.googleapis.com",
		"lh3.googleusercontent.com",
	)
}

// antigravityUseGateway has the CLI call the Gemini API. It ignores the key unless its settings say so too.
func antigravityUseGateway(in *invocation) error {
	in.env["GOOGLE_GEMINI_BASE_URL"] = in.gateway
	in.env["GEMINI_API_KEY"] = in.placeholder
	settings := value.NewObject("modelProvider", "gemini", "onboardingComplete", true)
	in.files[filepath.Join(sandbox.Home, antigravityDir, "settings.json")] = []byte(value.JSON(settings))
	return nil
}

func antigravityCommand(in *invocation) error {
	if in.gateway != "" {
		if in.Level == sandbox.None {
			return errors.New(`with sandbox: "none" Antigravity has only its own settings, which choose how it signs in; leave out the key`)
		}
		if err := antigravityUseGateway(in); err != nil {
			return err
		}
	}
	in.env["AGY_CLI_DISABLE_AUTO_UPDATE"] = "true"
	in.add("--dangerously-skip-permissions", "--output-format", "stream-json")
	// Its own limit is five minutes. Ours should be the one that ends a turn.
	in.add("--print-timeout", fmt.Sprintf("%.0fs", in.Timeout.Seconds()+60))
	in.add("--add-dir", in.place) // or it works in a scratch folder of its own
	in.option("--model", in.Model)
	in.option("--effort", in.Effort)
	in.option("--conversation", in.SessionID)
	if in.Schema != nil {
		in.add("--json-schema", in.Schema.text)
	}
	in.add(in.ExtraArgs...)
	in.ignore(".agents/hooks.json", ".agents/mcp_config.json", ".agents/plugins", ".agents/plugins.json")

	prompt := task(in.SystemPrompt, in.Prompt)
	if len(prompt) <= maxArgument {
		in.add("--print", prompt)
		return nil
	}
	// Only newer versions read a prompt from stdin.
	in.add("--input-format", "stream-json")
	in.stdin = value.JSON(value.NewObject("event", "user", "message", value.NewObject("content", prompt))) + "\n"
	return nil
}

func antigravityEvent(event *value.Object, t *turn) {
	// The fields are under the event's name, or in some versions beside it.
	name := textAt(event, "event")
	body, nested := event.Get(name).(*value.Object)
	if !nested {
		body = event
	}
	t.sessionID = cmp.Or(textAt(event, "conversation_id"), textAt(body, "conversation_id"), t.sessionID)
	switch name {
	case "step_update":
		antigravityStep(body, t)
	case "result":
		antigravityResult(body, t)
	}
}

func antigravityStep(step *value.Object, t *turn) {
	tool := textAt(step, "tool_name")
	if tool == "" {
		return
	}
	t.activity = describeTool(tool, at(step, "tool_info.parameters"), "CommandLine")
	if strings.Contains(textAt(step, "tool_info.error.message"), "permission check failed") {
		t.denied = append(t.denied, tool)
	}
}

func antigravityResult(result *value.Object, t *turn) {
	status := textAt(result, "status")
	t.final = true
	t.failed = status != "SUCCESS"
	t.text = textAt(result, "response")
	t.structured = result.Get("structured_output")
	t.message = cmp.Or(textAt(result, "error"), t.text, "it ended with the status "+status)

	// The status is SUCCESS even after a tool was denied.
	for _, action := range listAt(result, "denied_actions") {
		t.denied = append(t.denied, cmp.Or(textAt(action, "action"), "a tool"))
	}
	if usage := result.Get("usage"); usage != nil {
		t.usage = &budget.Usage{
			Input:     countAt(usage, "input_tokens"),
			CacheRead: countAt(usage, "cache_read_tokens"),
			Output:    countAt(usage, "output_tokens"),
		}
	}
}
