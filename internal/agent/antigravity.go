package agent

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	antigravityDir = ".gemini/antigravity-cli"

	// maxArgument is safely below the 128 KiB that Linux allows one argument.
	maxArgument = 100_000
)

// Antigravity returns the adapter for the Antigravity CLI. It was written from
// documentation, and has only been run against a stand-in.
func Antigravity() *Adapter {
	return &Adapter{
		Title: "Antigravity", Binary: "agy", Node: "antigravity",
		Install: "the installer of the Antigravity CLI", SignIn: "agy",
		Efforts:      []string{"low", "medium", "high"},
		history:      antigravityDir + "/conversations",
		hostConfig:   func() []string { return []string{homePath("", ".gemini")} },
		findLogin:    antigravityLogin,
		command:      antigravityCommand,
		read:         antigravityEvent,
		reportsUsage: true,
	}
}

// antigravityLogin gives the step a copy of the login, since the CLI has no known
// way to be pointed at the gateway.
func antigravityLogin(string) (*login, error) {
	return copiedLogin(antigravityDir+"/antigravity-oauth-token", "cloudcode-pa.googleapis.com", "daily-cloudcode-pa.googleapis.com", "oauth2.googleapis.com")
}

func antigravityCommand(in *invocation) error {
	// Its own limit is five minutes. Ours should be the one that ends a turn.
	in.add("--dangerously-skip-permissions", "--output-format", "stream-json", "--print-timeout", fmt.Sprintf("%.0fs", in.Timeout.Seconds()+60))
	in.option("--model", in.Model)
	in.option("--effort", in.Effort)
	in.option("--conversation", in.SessionID)
	if in.Schema != nil {
		in.add("--json-schema", in.Schema.text)
	}
	in.add(in.ExtraArgs...)
	if prompt := task(in.SystemPrompt, in.Prompt); len(prompt) <= maxArgument {
		in.add("--print", prompt)
	} else { // only newer versions can
		in.add("--input-format", "stream-json")
		in.stdin = value.JSON(value.NewObject("event", "user", "message", value.NewObject("content", prompt))) + "\n"
	}
	in.ignore(".agents/hooks.json", ".agents/mcp_config.json", ".agents/plugins")
	return nil
}

func antigravityEvent(event *value.Object, t *turn) {
	name := textAt(event, "event")
	body, nested := event.Get(name).(*value.Object)
	if !nested {
		body = event
	}
	t.sessionID = cmp.Or(textAt(event, "conversation_id"), textAt(body, "conversation_id"), t.sessionID)
	switch name {
	case "step_update":
		if tool := textAt(body, "tool_name"); tool != "" {
			t.activity = describeTool(tool, at(body, "tool_info.parameters"), "CommandLine")
			// The turn can still end as SUCCESS.
			if strings.Contains(textAt(body, "tool_info.error.message"), "permission check failed") {
				t.denied = append(t.denied, tool)
			}
		}
	case "result":
		status := textAt(body, "status")
		t.final, t.failed = true, status != "SUCCESS"
		t.text, t.structured = textAt(body, "response"), at(body, "structured_output")
		t.message = cmp.Or(textAt(body, "error"), t.text, "it ended with the status "+status)
		if usage := at(body, "usage"); usage != nil {
			t.usage = &budget.Usage{Input: countAt(usage, "input_tokens"), CacheRead: countAt(usage, "cache_read_tokens"), Output: countAt(usage, "output_tokens")}
		}
	}
}
