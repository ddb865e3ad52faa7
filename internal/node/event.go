package node

import (
	"time"

	"github.com/nightherd-dev/nightherd/internal/node/transcript"
)

// Event is a line of an execution's progress and log.
type Event struct {
	Kind EventKind
	Node string
	Item int // the index of the input item, for Activity
	Text string

	Tokens     int64         // used so far by the item, for Activity
	Items      int           // received or given, for Started and Finished
	Duration   time.Duration // for Finished and Failed
	Part, Call string        // for Transcript, as in [transcript.Part]
}

// ReportTranscript reports a part of the conversation that an agent has about an item.
func (c *Call) ReportTranscript(item int, part transcript.Part) {
	c.Report(Event{Kind: Transcript, Item: item, Part: part.Kind, Call: part.Call, Text: part.Text})
}

// EventKind says what an event is about.
type EventKind int

// The kinds of event.
const (
	Started EventKind = iota
	Finished
	Failed
	Activity // what the step is doing now
	Log      // a line that a script printed
	Warning
	Paused     // comes in place of Finished or Failed
	Transcript // a part of an agent's conversation
)

func (k EventKind) String() string {
	return [...]string{"started", "finished", "failed", "activity", "log", "warning", "paused", "transcript"}[k]
}
