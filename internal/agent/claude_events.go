package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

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
		t.reset = claudeLimitReset(event.Get("rate_limit_info"))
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
	t.message = claudeFailure(event)
	switch {
	case subtype == "error_max_structured_output_retries":
		t.kind = KindSchema
	case !t.failed && event.Get("num_turns") == value.Number("0"):
		t.failed, t.kind, t.message = true, KindNoAnswer, "it answered without calling the model: "+t.text
	}
}

// claudeLimitReset returns when the usage limit that stops the CLI ends, or zero if none does.
// A plan that is used up does not stop it while it may pay for extra usage.
func claudeLimitReset(info any) time.Time {
	resetsAt := countAt(info, "resetsAt")
	if textAt(info, "status") != "rejected" || at(info, "isUsingOverage") == true || resetsAt <= 0 {
		return time.Time{}
	}
	return time.Unix(resetsAt, 0)
}

// claudeFailure returns the reason in a result event, or "" if it has none that would help.
func claudeFailure(event *value.Object) string {
	if text := strings.TrimSpace(textAt(event, "result")); text != "" {
		return text
	}
	var reasons []string
	for _, reason := range listAt(event, "errors") {
		reasons = append(reasons, value.Text(reason))
	}
	if len(reasons) > 0 {
		return strings.Join(reasons, "; ")
	}
	if subtype := textAt(event, "subtype"); subtype != "success" {
		return subtype
	}
	if reason := textAt(event, "terminal_reason"); reason != "" && reason != "completed" && reason != "api_error" {
		return "it stopped with the reason " + reason
	}
	return ""
}
