package agent

import (
	"cmp"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func codexEvent(event *value.Object, t *turn) {
	switch event.Get("type") {
	case "thread.started":
		t.sessionID = textAt(event, "thread_id")
	case "item.started", "item.completed":
		codexItem(event.Get("item"), t)
	case "error": // This is not final, since the CLI may yet retry.
		t.message = textAt(event, "message")
	case "turn.failed":
		t.final = true
		t.failed = true
		t.message = cmp.Or(textAt(event, "error.message"), t.message)
	case "turn.completed":
		t.final = true
		if usage := event.Get("usage"); usage != nil {
			t.usage = codexUsage(usage)
		}
	}
}

func codexItem(item any, t *turn) {
	switch kind := textAt(item, "type"); kind {
	case "agent_message":
		t.text = textAt(item, "text")
	case "command_execution":
		t.activity = describeTool("command", item, "command")
	case "file_change", "mcp_tool_call", "web_search":
		t.activity = describeTool(strings.ReplaceAll(kind, "_", " "), item, "changes[0].path", "tool", "query")
	}
}

func codexUsage(v any) *budget.Usage {
	usage := &budget.Usage{
		CacheRead:  countAt(v, "cached_input_tokens"),
		CacheWrite: countAt(v, "cache_write_input_tokens"),
		Output:     countAt(v, "output_tokens"),
	}
	// Codex counts the cached tokens as input too.
	usage.Input = max(0, countAt(v, "input_tokens")-usage.CacheRead-usage.CacheWrite)
	return usage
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
