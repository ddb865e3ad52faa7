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
		claudeReply(event, t)
	case "system":
		claudeSystemEvent(event, t)
	case "rate_limit_event":
		t.reset = claudeLimitReset(event.Get("rate_limit_info"))
	case "result":
		claudeResult(event, t)
	}
}

func claudeReply(event *value.Object, t *turn) {
	// A subagent may still be at work in the background after a result.
	if event.Get("parent_tool_use_id") == nil {
		t.final = false
	}
	if id := textAt(event, "message.id"); id != t.lastReply {
		t.lastReply = id
		t.liveTokens += claudeUsage(at(event, "message.usage")).Total()
	}
	for _, block := range listAt(event, "message.content") {
		if textAt(block, "type") == "tool_use" {
			t.activity = describeTool(textAt(block, "name"), at(block, "input"), "command", "file_path", "pattern", "url", "description")
		}
	}
}

func claudeSystemEvent(event *value.Object, t *turn) {
	switch event.Get("subtype") {
	case "init":
		t.final = false // It comes again when the end of a background command wakes the model.
	case "api_retry":
		t.activity = fmt.Sprintf("retrying the model API (%s)", textAt(event, "error"))
	case "background_tasks_changed":
		t.background = nil
		for _, task := range listAt(event, "tasks") {
			t.background = append(t.background, cmp.Or(textAt(task, "description"), textAt(task, "task_id")))
		}
	}
	t.model = cmp.Or(textAt(event, "model"), t.model)
	// The CLI would go on without a server that has failed.
	for _, server := range listAt(event, "mcp_servers") {
		if textAt(server, "status") == "failed" && slices.Contains(t.servers, textAt(server, "name")) {
			t.giveUp(KindBlocked, "the MCP server "+textAt(server, "name")+" did not start")
		}
	}
}

// claudeResult reads the event that ends a turn. One more comes for each turn that a background
// command wakes. Each has the usage of its own turn, and the cost of the whole conversation.
func claudeResult(event *value.Object, t *turn) {
	if event.Has("usage") {
		before := cmp.Or(t.usage, &budget.Usage{})
		t.usage = new(before.Plus(claudeUsage(event.Get("usage"))))
	}
	if cost, ok := event.Get("total_cost_usd").(value.Number); ok {
		t.cost = new(cost.Float())
	}
	// The subtype stays "success" after an API error.
	subtype := textAt(event, "subtype")
	failed := event.Get("is_error") == true || strings.HasPrefix(subtype, "error")
	calledModel := event.Get("num_turns") != value.Number("0")
	if !failed && !calledModel && textAt(event, "origin.kind") == "task-notification" {
		// The CLI has only noted that a background command ended. An earlier answer stands.
		t.final = t.answered
		return
	}

	t.final = true
	t.answered = true
	t.failed = failed
	t.text = textAt(event, "result")
	if structured := event.Get("structured_output"); structured != nil {
		t.structured = structured
	}
	for _, denial := range listAt(event, "permission_denials") {
		t.denied = append(t.denied, cmp.Or(textAt(denial, "tool_name"), "a tool"))
	}
	t.status = int(countAt(event, "api_error_status"))
	t.message = claudeFailure(event)
	switch {
	case subtype == "error_max_structured_output_retries":
		t.kind = KindSchema
	case !failed && !calledModel:
		t.failed = true
		t.kind = KindNoAnswer
		t.message = "it answered without calling the model: " + t.text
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
