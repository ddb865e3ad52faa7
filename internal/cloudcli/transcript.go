package cloudcli

import (
	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// reportTranscript passes on what an event adds to the conversation. Text that arrives as deltas
// is reported in one piece, when the next event of another kind arrives.
func (r *recorder) reportTranscript(event *value.Object) {
	kind := Text(event, "kind")
	if r.watch.Transcript == nil || kind == "stream_delta" || kind == "status" {
		return
	}
	unreported := r.deltas.String()[r.deltasReported:]
	r.deltasReported = r.deltas.Len()
	// A text event repeats the deltas before it. A blank line alone only separates two messages.
	if kind != "text" && unreported != "\n\n" {
		r.reportPart(transcript.Part{Kind: transcript.Message, Text: unreported})
	}

	switch kind {
	case "text":
		if Text(event, "role") != "user" {
			r.reportPart(transcript.Part{Kind: transcript.Message, Text: Text(event, "content")})
		}
	case "thinking":
		r.reportPart(transcript.Part{Kind: transcript.Thinking, Text: Text(event, "content")})
	case "tool_use":
		input := r.watch.Scrub(At(event, "toolInput"))
		r.reportPart(transcript.Called(Text(event, "toolId"), Text(event, "toolName"), input))
	case "tool_result":
		output := r.watch.Scrub(At(event, "content"))
		for _, part := range transcript.Returned(Text(event, "toolId"), output, At(event, "isError") == true) {
			r.reportPart(part)
		}
	}
}

// reportPart passes a part on, unless it is empty.
func (r *recorder) reportPart(part transcript.Part) {
	if part.Text != "" || part.Call != "" {
		r.watch.Transcript(part)
	}
}
