package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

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
		Efforts:    []string{"low", "medium", "high"},
		history:    antigravityDir + "/conversations",
		hostConfig: func() []string { return []string{homePath("", ".gemini")} },
		findLogin:  antigravityLogin,
		command:    antigravityCommand,
		read:       antigravityEvent,
	}
}

// antigravityLogin gives the step a copy of the login, since the CLI has no known
// way to be pointed at the gateway. Google's refresh tokens can be used again, so
// a copy logs nobody out.
func antigravityLogin() (*login, error) {
	const name = antigravityDir + "/antigravity-oauth-token"
	path := homePath("", name)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the login: %w", err)
	}
	// The format is not documented, so every long word in it counts as a secret.
	var t token
	for word := range strings.FieldsFuncSeq(string(content), func(r rune) bool { return r == '"' || r <= ' ' }) {
		if len(word) >= 40 {
			t.secrets = append(t.secrets, word)
		}
	}
	return &login{
		source: path, mode: "login", subscription: true, read: func() (token, error) { return t, nil },
		files: map[string][]byte{name: content},
		hosts: []string{"cloudcode-pa.googleapis.com", "daily-cloudcode-pa.googleapis.com", "oauth2.googleapis.com"},
	}, nil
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
	if !in.RepoSettings { // it has no switch for these
		for _, name := range []string{"hooks.json", "mcp_config.json", "plugins"} {
			in.hidden = append(in.hidden, filepath.Join(in.Dir, ".agents", name))
		}
	}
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
			t.usage = &Usage{Input: countAt(usage, "input_tokens"), CacheRead: countAt(usage, "cache_read_tokens"), Output: countAt(usage, "output_tokens")}
		}
	}
}
