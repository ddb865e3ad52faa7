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

// These are the values of the parameter outputMode.
const (
	finalResult  = "finalResult"
	fullEventLog = "fullEventLog"
	itemPerEvent = "itemPerEvent"
)

// runParams describes the parameters that turns and Agent jobs have in common.
func runParams() []param {
	modes := []string{finalResult, fullEventLog, itemPerEvent}
	outputMode := choice("outputMode", "One item with the result, the same with its `events`, or an item for each event.", modes...)
	concurrency := integer("concurrency", 1, 64, "How many items to work on at once. Results keep the order of the input.")
	return []param{
		outputMode.withDefault(finalResult).notForwarded(),
		boolean("failOnError", "Fail unless the status is `completed`.").withDefault(false).notForwarded(),
		concurrency.withDefault(value.Int(1)).notForwarded(),
	}
}

func turnFields() []node.Field {
	return []node.Field{
		{Name: "sessionId", Type: "string or null", Doc: "For a later step to continue with."},
		{Name: "status", Type: "string", Doc: "`completed`, `error`, `aborted` or `approval_required`."},
		{Name: "text", Type: "string", Doc: "All that the agent said, with a blank line between its messages."},
		{
			Name: "completion", Type: "object or null",
			Doc: "The server's `complete` event. It may claim success for a run that failed: go by `status`.",
		},
		{Name: "tokenUsage", Type: "object or null", Doc: "The server's last count: `used`, `total`, `inputTokens` and `outputTokens`."},
		{Name: "attachments", Type: "list", Doc: "The `name`, `path`, `size` and `mimeType` of each attached file."},
		{Name: "provider", Type: "string", Doc: "The agent."},
		{
			Name: "permissionRequests", Type: "list",
			Doc: "The `toolName` and `input` of each, and the `decision`: `approved`, `denied`, `aborted` or `withdrawn`.",
		},
		{Name: "error", Type: "string", Doc: "Unless the status is `completed`: why not."},
		{Name: "errorEvent", Type: "object", Doc: "The server's own event for that, if there is one."},
		leftRunningField(),
		{Name: "missedEvents", Type: "number", Doc: "Only if some events are missing, so that `text` may have gaps."},
		{
			Name: "events", Type: "list",
			Doc: "Only with `fullEventLog`. With `itemPerEvent`, each item is one of these instead, with the status as `runStatus`.",
		},
	}
}

func leftRunningField() node.Field {
	const doc = "Only if Codex was aborted in the middle of commands: those, which the server does not end."
	return node.Field{Name: "leftRunning", Type: "list", Doc: doc}
}

// noteLeftRunning adds to the result the commands that an abort did not stop, and warns about them.
func (s *step) noteLeftRunning(o *api.Outcome, result *value.Object) {
	if len(o.LeftRunning) == 0 {
		return
	}
	result.Set("leftRunning", value.Strings(o.LeftRunning))
	warning := "the agent has stopped, but this may still be running: " + strings.Join(o.LeftRunning, "; ")
	s.call.Warn("%s", s.scrubber.Message(warning))
}

func (s *step) watch() api.Watch {
	return api.Watch{
		KeepEvents: s.args.String("outputMode") != finalResult,
		Progress:   s.progress,
		Transcript: s.reportTranscript,
		Scrub:      s.scrubber.Value,
	}
}

func (s *step) reportTranscript(part transcript.Part) {
	part.Text = s.scrubber.Text(part.Text)
	s.call.ReportTranscript(s.index, part)
}

// outcomeItems turns the outcome of a run into items. extra holds the fields that only this
// operation has. runErr is the error that came with the outcome, if the run's end is not known.
func (s *step) outcomeItems(o *api.Outcome, extra *value.Object, runErr error) ([]value.Item, error) {
	result := s.runResult(o, extra)
	if runErr != nil {
		return nil, &node.Failure{Err: runErr, Result: result}
	}
	if o.Status != api.Completed {
		problem := fmt.Sprintf("status %s: %s", o.Status, o.Problem)
		if s.args.Bool("failOnError") {
			return nil, &node.Failure{Err: errors.New(problem), Result: result}
		}
		s.call.Warn("%s", s.scrubber.Message(problem))
	}
	if s.args.String("outputMode") != itemPerEvent {
		return singleItem(result), nil
	}
	items := make([]value.Item, len(o.Events))
	for i, event := range o.Events {
		items[i].JSON = event.Clone()
		items[i].JSON.Set("runStatus", string(o.Status))
	}
	return items, nil
}

// runResult returns the fields that [turnFields] describes. It warns about commands that were left
// running, and about missing events.
func (s *step) runResult(o *api.Outcome, extra *value.Object) *value.Object {
	result := value.NewObject(
		"sessionId", nullIfEmpty(o.SessionID),
		"status", nullIfEmpty(string(o.Status)),
		"text", o.Text,
		"completion", o.Completion,
		"tokenUsage", o.TokenUsage,
		"attachments", []any{},
		"provider", o.Provider,
		"permissionRequests", append([]any{}, o.Permissions...),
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
	if s.args.String("outputMode") == fullEventLog {
		result.Set("events", value.List(o.Events, func(event *value.Object) any { return event }))
	}
	return result
}

func nullIfEmpty(text string) any {
	if text == "" {
		return nil
	}
	return text
}
