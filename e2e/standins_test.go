package e2e

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// Antigravity and Cursor cannot be installed for the tests, so their stand-ins follow their documentation.
// The real Aider runs in `make test-agents`. Its stand-in here forces the errors that take it a minute to give up on.

func aiderStep(parameters object) string {
	parameters["auth"] = "env"
	return step("aider", parameters)
}

func TestAiderAgainstAStandIn(t *testing.T) {
	h := newHost(t)
	h.Env = append(h.Env, "ANTHROPIC_API_KEY="+realKey)
	h.Write(".aider.conf.yml", "test-cmd: planted")
	h.Fake("aider", `{ echo "$@"; cat "$2" .aider.conf.yml; env; } > seen
		echo 'litellm.InternalServerError: overloaded'; echo 'Retrying in 0.2 seconds...'
		echo 'Edited.'; echo 'Tokens: 2.1k sent, 40 received.'`)
	first := h.Run(aiderStep(object{"prompt": "!rm x"})).Item()
	wantText(t, first["output"], "Edited.")
	wantText(t, h.Read("seen"), "--yes-always --no-auto-commits", "--model anthropic/claude-", "Task:\n!rm x")
	wantText(t, h.Read("seen"), "ANTHROPIC_API_KEY=nightherd-placeholder-", "ANTHROPIC_API_BASE=http://127.")
	wantNoText(t, h.Read("seen"), realKey, "planted", "--restore-chat-history")

	second := h.Run(aiderStep(object{"prompt": "More.", "session_id": first["session_id"]})).Item()
	wantFields(t, second, object{"session_id": first["session_id"]})
	wantText(t, h.Read("seen"), "--restore-chat-history")
	h.Run(aiderStep(object{"prompt": "More.", "session_id": "other"})).WantCode(1, "no such conversation")
}

func TestExitZeroAfterAnAPIErrorIsAFailure(t *testing.T) {
	h := newHost(t)
	h.Env = append(h.Env, "OPENAI_API_KEY="+realKey)
	for kind, prose := range map[string]string{
		"api": "litellm.APIConnectionError: APIConnectionError: OpenAIException - Connection error.\n" +
			"Retrying in 32.0 seconds...\nlitellm.APIConnectionError: Connection error.",
		"auth": "Half of it.\nTokens: 2k sent, 9 received.\nlitellm.AuthenticationError: invalid x-api-key\n" +
			"The API provider is not able to authenticate you.",
		"rate_limit": "litellm.RateLimitError: slow down",
		"no_answer":  "Aider v0.86.1\nMain model: gpt-5.4",
	} {
		h.Write("prose", prose)
		h.Fake("aider", "cat prose")
		wantFields(t, h.Run(aiderStep(object{"prompt": "x", "raise_on_error": false})).Item(), object{"error_kind": kind, "exit_code": 0})
	}
	h.Write("prose", "litellm.APIConnectionError: Connection error.")
	h.Run(aiderStep(object{"prompt": "x"})).WantCode(1, "aider failed: litellm.APIConnectionError")
}

func TestCursorAgainstAStandIn(t *testing.T) {
	h := newHost(t)
	key := strings.Repeat("k3y", 10)
	h.Env = append(h.Env, "CURSOR_API_KEY="+key)
	h.Write(".cursor/hooks.json", "a hook")
	h.Fake("cursor-agent", `printf '[%s]' "$@" "$(cat)" > args; cat .cursor/hooks.json >> args
		cp ~/.cursor/cli-config.json .; printf $CURSOR_API_KEY >&2
		echo '{"type":"system","subtype":"init","session_id":"c-1"}'
		echo '{"type":"tool_call","subtype":"started","tool_call":{"shellToolCall":{"args":{"command":"make"}}},"session_id":"c-1"}'
		echo '{"type":"result","subtype":"success","is_error":false,"result":"Done.",' \
			'"session_id":"c-1","usage":{"inputTokens":7,"outputTokens":2}}'`)
	outcome := h.Run(step("cursor", object{"prompt": "--help", "model": "auto"})).WantCode(0, "shell: make")
	wantFields(t, outcome.Item(), object{"output": "Done.", "session_id": "c-1", "usage.total_tokens": 9, "cost_usd": nil})
	wantFields(t, outcome.Item(), object{"stderr": "[redacted]", "auth": "token"})
	wantFields(t, plain(h.Read("cli-config.json")), object{"network.useHttp1ForAgent": true})
	if got, want := h.Read("args"), "[--print][--force][--trust][--output-format][stream-json][--model][auto][--help]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAntigravitysStandInReachesGeminiThroughTheGateway(t *testing.T) {
	a := &realAgent{Host: newHost(t), typ: "antigravity", credential: "googlePalmApi"}
	a.model = &scripted.Model{Accept: scripted.Only(realKey)}
	a.pointAt(a.model)
	a.Fake("agy", `cp ~/.gemini/antigravity-cli/settings.json .; env > env
		curl -fso /dev/null -H "X-Goog-Api-Key: $GEMINI_API_KEY" -d '{}' $GOOGLE_GEMINI_BASE_URL/v1beta/models/m:streamGenerateContent &&
		echo '{"event":"result","result":{"status":"SUCCESS","response":"Done."}}'`)
	wantFields(t, a.Run(a.step(nil)).Item(), object{"output": "Done.", "auth": "credential", "usage.total_tokens": 120})
	wantFields(t, plain(a.Read("settings.json")), object{"modelProvider": "gemini"})
	wantNoText(t, a.Read("env"), realKey)
}

func TestTheTableOfAgentsSaysWhatTheAdaptersSay(t *testing.T) {
	page := newHost(t).Read(testenv.Root() + "/docs/agents.md")
	yes := map[bool]string{true: "Yes", false: "No"}
	for _, a := range agent.Adapters() {
		_, row, _ := strings.Cut(page, fmt.Sprintf("| [%s](", a.Node))
		row, _, _ = strings.Cut(row, "\n")
		wantText(t, row+"\n", fmt.Sprintf("| `%s` | %s |", a.Binary, cmp.Or(a.Tested, "**Untested**")))
		wantText(t, row+"\n", fmt.Sprintf("| %s | %s | %s |\n", yes[a.Efforts != nil], yes[a.MCP], yes[a.Tools != ""]))
	}
}
