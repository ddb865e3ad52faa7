package execution

import (
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Report is an execution with all that its steps have given. Its JSON form is documented.
type Report struct {
	Execution
	// Error is Detail for an execution that failed or was cancelled, and null otherwise.
	Error *string `json:"error"`
	Steps []Step  `json:"steps"`
	// Nodes has the items of every step, as nodes[name][run][output].
	Nodes value.Box `json:"nodes"`
	// Binary lists the binary data of those items.
	Binary value.Box `json:"binary,omitzero"`
	// Items is what the last step gave, if the execution has succeeded.
	Items     value.Box  `json:"items,omitzero"`
	Approvals []Approval `json:"approvals,omitempty"`
}

// Outcome returns the execution with its result. The items have no binary data.
func (r Report) Outcome() Outcome {
	items := value.Each(r.Items.Value, func(json any) value.Item { return value.Item{JSON: json.(*value.Object)} })
	return Outcome{Execution: r.Execution, Items: items}
}

// Step is a finished step.
type Step struct {
	Node     string    `json:"node"`
	Run      int       `json:"run"`
	Attempt  int       `json:"attempt"`
	Started  time.Time `json:"startedAt"`
	Finished time.Time `json:"finishedAt"`
	Items    int       `json:"items"`
	Error    string    `json:"error,omitempty"`
}

// Approval is a question that a step has put to a person.
type Approval struct {
	ID        string `json:"id"`
	Execution string `json:"execution"`
	Workflow  string `json:"workflow"`
	// Title is that of the execution.
	Title   string `json:"title,omitempty"`
	Node    string `json:"node"`
	Message string `json:"message"`
	Details string `json:"details,omitempty"`
	// Live means that the step keeps running while the question is open.
	Live     bool      `json:"live,omitempty"`
	Created  time.Time `json:"createdAt"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Decision is nil while the question is open.
	Decision *node.Decision `json:"decision,omitempty"`
}

// Event is one line of an execution's log. Its JSON form is stored and documented.
type Event struct {
	// Number counts the execution's events from 1, with no gaps.
	Number int64     `json:"number,omitempty"`
	At     time.Time `json:"at"`
	// Kind is started, finished, failed, paused, activity, log, warning, transcript or status.
	Kind   string `json:"kind"`
	Node   string `json:"node,omitempty"`
	Status Status `json:"status,omitempty"`
	Text   string `json:"text,omitempty"`
	// Item is the index of the input item that an activity is for.
	Item         int   `json:"item,omitempty"`
	Items        int   `json:"items,omitempty"`
	Tokens       int64 `json:"tokens,omitempty"`
	Milliseconds int64 `json:"milliseconds,omitempty"`
	// Part is the kind of a transcript's part, and Call ties a tool's result to its call.
	Part string `json:"part,omitempty"`
	Call string `json:"call,omitempty"`
}

// StatusEvent returns the event for a change of status.
func StatusEvent(status Status, detail string) Event {
	return Event{At: time.Now().UTC(), Kind: "status", Status: status, Text: detail}
}

// EventPage is the events of one commit, still encoded, for a caller that only passes them on.
type EventPage struct {
	// Last is the number of the page's last event.
	Last int64
	// JSON is a list of [Event] without their numbers, or null.
	JSON []byte
}
