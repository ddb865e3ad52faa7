package agent

import (
	"cmp"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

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
