package cloudcli

import (
	"errors"
	"fmt"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The output modes.
const (
	finalResult  = "finalResult"
	fullEventLog = "fullEventLog"
	itemPerEvent = "itemPerEvent"
)

// runParams describes what turns and Agent jobs have in common.
func runParams() []param {
	return []param{
		choice("outputMode", "One item with the result, the same with its `events`, or an item for each event.", finalResult, fullEventLog, itemPerEvent).or(finalResult).own(),
		flag("failOnError", "Fail unless the status is `completed`.").or(false).own(),
		whole("concurrency", 1, 64, "How many items to work on at once. Results keep the order of the input.").or(value.Int(1)).own(),
	}
}

func turnFields() []node.Field {
	return []node.Field{
		{Name: "sessionId", Type: "string or null", Doc: "For a later step to continue with."},
		{Name: "status", Type: "string", Doc: "`completed`, `error`, `aborted` or `approval_required`."},
		{Name: "text", Type: "string", Doc: "All that the agent said, with a blank line between its messages."},
		{Name: "completion", Type: "object or null", Doc: "The server's `complete` event. It may claim success for a run that failed: go by `status`."},
		{Name: "tokenUsage", Type: "object or null", Doc: "The server's last count: `used`, `total`, `inputTokens` and `outputTokens`."},
		{Name: "attachments", Type: "list", Doc: "The `name`, `path`, `size` and `mimeType` of each attached file."},
		{Name: "provider", Type: "string", Doc: "The agent."},
		{Name: "permissionRequests", Type: "list", Doc: "The `toolName` and `input` of each, and the `decision`: `approved`, `denied`, `aborted` or `withdrawn`."},
		{Name: "error", Type: "string", Doc: "Unless the status is `completed`: why not."},
		{Name: "errorEvent", Type: "object", Doc: "The server's own event for that, if there is one."},
		leftRunningField(),
		{Name: "missedEvents", Type: "number", Doc: "Only if some events are missing, so that `text` may have gaps."},
		{Name: "events", Type: "list", Doc: "Only with `fullEventLog`. With `itemPerEvent`, each item is one of these instead, with the status as `runStatus`."},
	}
}

func leftRunningField() node.Field {
	return node.Field{Name: "leftRunning", Type: "list", Doc: "Only if Codex was aborted in the middle of commands: those, which the server does not end."}
}

func (s *step) noteLeftRunning(o *api.Outcome, result *value.Object) {
	if len(o.LeftRunning) > 0 {
		result.Set("leftRunning", value.Strings(o.LeftRunning))
		s.call.Warn("%s", s.scrubber.Message("the agent has stopped, but this may still be running: "+strings.Join(o.LeftRunning, "; ")))
	}
}

func (s *step) watch() api.Watch {
	return api.Watch{KeepEvents: s.args.String("outputMode") != finalResult, Progress: s.progress, Tell: s.tell, Scrub: s.scrubber.Value}
}

func (s *step) tell(part transcript.Part) {
	part.Text = s.scrubber.Text(part.Text)
	s.call.ReportTranscript(s.index, part)
}

// conclude turns the outcome of a run into items. extra holds the fields that only
// the operation knows, and err is set if the end is not known.
func (s *step) conclude(o *api.Outcome, extra *value.Object, err error) ([]value.Item, error) {
	orNull := func(text string) any {
		if text == "" {
			return nil
		}
		return text
	}
	result := value.NewObject(
		"sessionId", orNull(o.SessionID), "status", orNull(string(o.Status)), "text", o.Text, "completion", o.Completion, "tokenUsage", o.TokenUsage,
		"attachments", []any{}, "provider", o.Provider, "permissionRequests", append([]any{}, o.Permissions...),
	)
	result.Merge(extra)
	if o.Problem != "" {
		result.Set("error", s.scrubber.Message(o.Problem))
	}
	if o.ErrorEvent != nil {
		result.Set("errorEvent", value.MapStrings(o.ErrorEvent, s.scrubber.Message))
	}
	s.noteLeftRunning(o, result)
	if o.Missed > 0 {
		result.Set("missedEvents", value.Int(o.Missed))
		s.call.Warn("%d events of the run are missing, so its text may have gaps", o.Missed)
	}
	events := make([]any, len(o.Events))
	for i, event := range o.Events {
		events[i] = event
	}
	if s.args.String("outputMode") == fullEventLog {
		result.Set("events", events)
	}

	if err == nil && o.Status != api.Completed {
		problem := fmt.Sprintf("status %s: %s", o.Status, o.Problem)
		if s.args.Bool("failOnError") {
			err = errors.New(problem)
		} else {
			s.call.Warn("%s", s.scrubber.Message(problem))
		}
	}
	if err != nil {
		return nil, &node.Failure{Err: err, Result: result}
	}
	if s.args.String("outputMode") != itemPerEvent {
		return one(result), nil
	}
	items := make([]value.Item, len(o.Events))
	for i, event := range o.Events {
		items[i].JSON = event.Clone()
		items[i].JSON.Set("runStatus", string(o.Status))
	}
	return items, nil
}
