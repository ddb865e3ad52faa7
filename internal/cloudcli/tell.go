package cloudcli

import (
	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// tell passes on what an event adds to the conversation. Text that comes in pieces is told whole,
// once something else follows.
func (r *record) tell(event *value.Object) {
	kind, id, content := Text(event, "kind"), Text(event, "toolId"), Text(event, "content")
	if r.watch.Tell == nil || kind == "stream_delta" || kind == "status" {
		return
	}
	var parts []transcript.Part
	if pieces := r.deltas.String()[r.told:]; kind != "text" && pieces != "\n\n" {
		parts = append(parts, transcript.Part{Kind: transcript.Message, Text: pieces})
	}
	switch r.told = r.deltas.Len(); {
	case kind == "text" && Text(event, "role") != "user":
		parts = append(parts, transcript.Part{Kind: transcript.Message, Text: content})
	case kind == "thinking":
		parts = append(parts, transcript.Part{Kind: transcript.Thinking, Text: content})
	case kind == "tool_use":
		parts = append(parts, transcript.Called(id, Text(event, "toolName"), r.watch.Scrub(At(event, "toolInput"))))
	case kind == "tool_result":
		parts = append(parts, transcript.Returned(id, r.watch.Scrub(At(event, "content")), At(event, "isError") == true)...)
	}
	for _, part := range parts {
		if part.Text != "" || part.Call != "" {
			r.watch.Tell(part)
		}
	}
}
