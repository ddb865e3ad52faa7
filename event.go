package nightherd

import (
	"context"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// An Event is something that has happened in an execution.
type Event struct {
	// Execution is its id, and Node the name of the node.
	Execution, Node string
	Kind            EventKind
	// Text holds no stored secret. An agent may have written it, so quote it for a terminal.
	Text string
	// Item is the index of the input item, for [EventActivity] and [EventTranscript].
	Item int
	// Tokens is how many an agent has used for the item so far, for [EventActivity].
	Tokens int64
}

// An EventKind says what an [Event] is about.
type EventKind string

// The kinds of event. There may be others in time.
const (
	EventStarted    EventKind = "started"    // a step has begun
	EventFinished   EventKind = "finished"   // it has ended well
	EventFailed     EventKind = "failed"     // it has not
	EventPaused     EventKind = "paused"     // it has set the execution aside, and Text says why
	EventActivity   EventKind = "activity"   // Text is what an agent is doing now
	EventTranscript EventKind = "transcript" // Text is a part of an agent's conversation
	EventLog        EventKind = "log"        // Text is from a script's console, or from Call.Logf
	EventWarning    EventKind = "warning"    // Text is something that does not fail the step
)

type listenerKey struct{}

// WithEvents returns a context under which executions hand their events to f: those of
// [Workflow.Run], [Runner.Resume], [Runner.RunAgent] and [Runner.RunCommand].
//
// The calls come one at a time, and none comes after its run has returned. The execution waits
// for each, so f should be quick, and must start no run under the same context.
func WithEvents(ctx context.Context, f func(Event)) context.Context {
	var mu sync.Mutex
	return context.WithValue(ctx, listenerKey{}, func(e Event) {
		mu.Lock()
		defer mu.Unlock()
		f(e)
	})
}

// observer returns what hands an execution's events to the listener of a context, if it has one.
func observer(ctx context.Context, id string) func(node.Event) {
	listen, _ := ctx.Value(listenerKey{}).(func(Event))
	return func(e node.Event) {
		if listen != nil {
			listen(Event{Execution: id, Node: e.Node, Kind: EventKind(e.Kind.String()), Text: e.Text, Item: e.Item, Tokens: e.Tokens})
		}
	}
}

func warn(observe func(node.Event), err error) {
	observe(node.Event{Kind: node.Warning, Text: err.Error()})
}
