package cloudcli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxKept is how many bytes of a run's events are kept, and also how many bytes of its text.
const maxKept = 256 << 20

// recorder builds an outcome from the events of a run. The events are the same on the
// chat socket and in the stream of an Agent job.
type recorder struct {
	Outcome
	watch Watch

	// A provider sends its text as whole messages, as small pieces called deltas, or as both.
	messages, deltas strings.Builder
	lastMessage      string
	// deltasReported is how many bytes of deltas have gone to the transcript.
	deltasReported int
	// eventBytes is the size of all events so far, as JSON.
	eventBytes int
	// runningCommands holds the commands that Codex is running, by the id of the tool call.
	runningCommands map[string]string
	// pendingError is the latest error event, unless the agent has carried on since.
	pendingError *value.Object
}

// record adds one event to the outcome, and reports it to whoever is watching.
func (r *recorder) record(event *value.Object) {
	r.keepEvent(event)
	r.reportTranscript(event)
	r.Provider = cmp.Or(r.Provider, Text(event, "provider"))
	if !r.apply(event) {
		return
	}
	activity := ""
	if Text(event, "kind") == "tool_use" {
		activity = describeTool(Text(event, "toolName"), At(event, "toolInput"))
	}
	r.reportProgress(activity)
}

func (r *recorder) keepEvent(event *value.Object) {
	if !r.watch.KeepEvents {
		return
	}
	r.eventBytes += len(value.JSON(event))
	if r.eventBytes > maxKept {
		r.Missed++
		return
	}
	r.Events = append(r.Events, event)
}

// apply updates the outcome from an event. It reports whether the event had any bearing on it.
func (r *recorder) apply(event *value.Object) bool {
	kind := Text(event, "kind")
	content := Text(event, "content")
	fromMainAgent := Text(event, "parentToolUseId") == "" // A sub-agent's text is not part of the answer.
	switch {
	case kind == "text" && fromMainAgent && Text(event, "role") != "user" && content != "":
		r.lastMessage = content
		r.appendText(&r.messages, content+"\n\n")
	case kind == "stream_delta" && fromMainAgent:
		r.appendText(&r.deltas, content)
	case kind == "stream_end" && fromMainAgent && r.deltas.Len() > 0 && !strings.HasSuffix(r.deltas.String(), "\n\n"):
		r.deltas.WriteString("\n\n")
	case kind == "tool_use":
		r.clearPendingError()
		r.trackCommand(event)
	case kind == "tool_result":
		r.trackCommand(event)
	case kind == "status" && At(event, "tokenBudget") != nil:
		r.TokenUsage = At(event, "tokenBudget") // Each count replaces the one before.
	case kind == "error":
		r.pendingError = event
	case kind == "complete" && !reportsFailure(r.Completion):
		// A Codex job sends an empty complete event, and then the real one. A failure is never replaced.
		r.Completion = event
	default:
		return false
	}
	return true
}

func (r *recorder) reportProgress(activity string) {
	if r.watch.Progress != nil {
		r.watch.Progress(activity, Count(r.TokenUsage, "used"))
	}
}

// clearPendingError is called when the agent does more work, which shows that an earlier error did
// not end the run. Codex reports even its retries as errors.
func (r *recorder) clearPendingError() {
	if r.Completion == nil {
		r.pendingError = nil
	}
}

func (r *recorder) appendText(to *strings.Builder, text string) {
	r.clearPendingError()
	if to.Len()+len(text) > maxKept {
		r.Missed++
		return
	}
	to.WriteString(text)
}

// trackCommand keeps runningCommands up to date. Codex repeats a command's event whenever its status changes.
func (r *recorder) trackCommand(event *value.Object) {
	id := Text(event, "toolId")
	command := Text(event, "toolInput", "command")
	if command == "" || Text(event, "status") != "in_progress" {
		delete(r.runningCommands, id)
		return
	}
	if r.runningCommands == nil {
		r.runningCommands = map[string]string{}
	}
	r.runningCommands[id] = command
}

// describeTool describes a tool call by the tool's name and its most informative argument.
func describeTool(name string, input any) string {
	for _, argument := range []string{"command", "file_path", "pattern", "url", "description"} {
		if text := strings.TrimSpace(Text(input, argument)); text != "" {
			return name + ": " + text
		}
	}
	return name
}

// recordPermission adds a request for permission to the outcome. A request that the server sends
// again, after a reconnection, is recorded only once.
func (r *recorder) recordPermission(request any, decision string) {
	id := Text(request, "requestId")
	if slices.ContainsFunc(r.Permissions, func(seen any) bool { return Text(seen, "requestId") == id }) {
		return
	}
	entry := value.NewObject("requestId", id, "toolName", At(request, "toolName"), "input", At(request, "input"), "decision", decision)
	r.Permissions = append(r.Permissions, entry)
}
