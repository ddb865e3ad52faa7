package agent

import (
	"cmp"

	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// record adds parts to the conversation that people can read in the logs and on the web page.
func (w *watcher) record(parts ...transcript.Part) {
	if w.request.OnPart == nil {
		return
	}
	for _, part := range parts {
		if part.Text != "" || part.Call != "" {
			w.request.OnPart(part)
		}
	}
}

// recordEvent records what an event adds to the conversation. If the adapter cannot say, the
// CLI's activities stand in for its tool calls.
func (w *watcher) recordEvent(event *value.Object) {
	if w.adapter.parts != nil {
		w.record(w.adapter.parts(event)...)
		return
	}
	if w.turn.activity != w.shown.activity {
		w.record(transcript.Part{Kind: transcript.Call, Text: w.turn.activity})
	}
}

// recordAnswer records the answer, unless the events already have.
func (w *watcher) recordAnswer() {
	if w.adapter.parts == nil {
		w.record(transcript.Part{Kind: transcript.Message, Text: w.turn.text})
	}
}

func claudeParts(event *value.Object) []transcript.Part {
	var parts []transcript.Part
	for _, block := range listAt(event, "message.content") {
		switch textAt(block, "type") {
		case "text":
			if event.Get("type") == "assistant" {
				parts = append(parts, transcript.Part{Kind: transcript.Message, Text: textAt(block, "text")})
			}
		case "thinking":
			parts = append(parts, transcript.Part{Kind: transcript.Thinking, Text: textAt(block, "thinking")})
		case "tool_use":
			parts = append(parts, transcript.Called(textAt(block, "id"), textAt(block, "name"), at(block, "input")))
		case "tool_result":
			parts = append(parts, transcript.Returned(textAt(block, "tool_use_id"), at(block, "content"), at(block, "is_error") == true)...)
		}
	}
	return parts
}

func codexParts(event *value.Object) []transcript.Part {
	item := event.Get("item")
	id := textAt(item, "id")
	text := textAt(item, "text")
	kind := textAt(item, "type")
	done := event.Get("type") == "item.completed"

	var call transcript.Part
	var result any
	switch {
	case kind == "agent_message" && done:
		return []transcript.Part{{Kind: transcript.Message, Text: text}}
	case kind == "reasoning" && done:
		return []transcript.Part{{Kind: transcript.Thinking, Text: text}}
	case kind == "command_execution":
		call = transcript.Called(id, "Shell", value.NewObject("command", textAt(item, "command")))
		result = at(item, "aggregated_output")
	case kind == "file_change":
		call = transcript.Called(id, "Edit", value.NewObject("path", textAt(item, "changes[0].path"), "changes", listAt(item, "changes")))
	case kind == "web_search":
		call = transcript.Called(id, "Search", value.NewObject("query", textAt(item, "query")))
	case kind == "mcp_tool_call":
		call = transcript.Called(id, textAt(item, "tool"), at(item, "arguments"))
		result = at(item, "result.content")
		if result == nil {
			result = cmp.Or(textAt(item, "error.message"), text)
		}
	default:
		return nil
	}
	// The call is given with its result too, since some items come only when they are complete.
	parts := []transcript.Part{call}
	if done {
		parts = append(parts, transcript.Returned(id, result, textAt(item, "status") == "failed")...)
	}
	return parts
}
