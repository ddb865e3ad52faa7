package nightherd

import (
	"context"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// An Event is something that has happened in an execution.
type Event struct {
	// Execution is the execution's id, and Node is the name of the node.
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
	EventFinished   EventKind = "finished"   // the step has succeeded
	EventFailed     EventKind = "failed"     // the step has failed
	EventPaused     EventKind = "paused"     // the step makes the execution wait, and Text says why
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

// observer returns the function that hands an execution's events to the listener of a context. If
// the context has none, the function does nothing.
func observer(ctx context.Context, id string) func(node.Event) {
	listen, hasListener := ctx.Value(listenerKey{}).(func(Event))
	if !hasListener {
		return func(node.Event) {}
	}
	return func(e node.Event) {
		listen(Event{Execution: id, Node: e.Node, Kind: EventKind(e.Kind.String()), Text: e.Text, Item: e.Item, Tokens: e.Tokens})
	}
}
