package agent

import (
	"cmp"

	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func (w *watcher) tell(parts ...transcript.Part) {
	for _, part := range parts {
		if w.request.Tell != nil && (part.Text != "" || part.Call != "") {
			w.request.Tell(part)
		}
	}
}

// tellEvent passes on what an event adds to the conversation. Of a CLI whose adapter cannot say,
// that is its activities.
func (w *watcher) tellEvent(event *value.Object) {
	if w.adapter.parts != nil {
		w.tell(w.adapter.parts(event)...)
	} else if w.turn.activity != w.shown.activity {
		w.tell(transcript.Part{Kind: transcript.Call, Text: w.turn.activity})
	}
}

// tellEnd passes on the answer, unless the events have.
func (w *watcher) tellEnd() {
	if w.adapter.parts == nil {
		w.tell(transcript.Part{Kind: transcript.Message, Text: w.turn.text})
	}
}

func claudeParts(event *value.Object) (parts []transcript.Part) {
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

func codexParts(event *value.Object) (parts []transcript.Part) {
	item, done := event.Get("item"), event.Get("type") == "item.completed"
	id, text := textAt(item, "id"), textAt(item, "text")
	var call transcript.Part
	var result any
	switch kind := textAt(item, "type"); {
	case kind == "agent_message" && done:
		return []transcript.Part{{Kind: transcript.Message, Text: text}}
	case kind == "reasoning" && done:
		return []transcript.Part{{Kind: transcript.Thinking, Text: text}}
	case kind == "command_execution":
		call, result = transcript.Called(id, "Shell", value.NewObject("command", textAt(item, "command"))), at(item, "aggregated_output")
	case kind == "file_change":
		call = transcript.Called(id, "Edit", value.NewObject("path", textAt(item, "changes[0].path"), "changes", listAt(item, "changes")))
	case kind == "web_search":
		call = transcript.Called(id, "Search", value.NewObject("query", textAt(item, "query")))
	case kind == "mcp_tool_call":
		call, result = transcript.Called(id, textAt(item, "tool"), at(item, "arguments")), at(item, "result.content")
		if result == nil {
			result = cmp.Or(textAt(item, "error.message"), text)
		}
	default:
		return nil
	}
	// Some items come only once, when they are complete.
	if parts = append(parts, call); done {
		parts = append(parts, transcript.Returned(id, result, textAt(item, "status") == "failed")...)
	}
	return parts
}
