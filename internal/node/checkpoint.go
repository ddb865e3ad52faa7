package node

import (
	"context"
	"errors"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Checkpoint is a step's part of the journal. A step that has not finished is run again from
// its start: after a pause, a crash, or a failure that is resumed. Its notes tell it how far it had
// come. A Checkpoint is safe for concurrent use.
type Checkpoint interface {
	// Begin returns once the step is stored as started. Only a type with [Type.CallsBegin]
	// needs it.
	Begin(ctx context.Context) error

	// Noted returns the JSON value that this step last noted under a key, or nil.
	Noted(key string) any
	// Note stores a JSON value under a key, and returns once that is done.
	Note(ctx context.Context, key string, v any) error

	// Done returns the result of an input item that has been finished.
	Done(index int) ([]value.Item, bool)
	// Finish stores the result of an input item, and returns once that is done.
	Finish(ctx context.Context, index int, result []value.Item) error
	// Proceed is asked before each item is begun. An error, such as that of a worker that
	// is shutting down, ends the step once the items under way have finished.
	Proceed() error

	// Ask asks a person for a decision, unless this step has already asked under that key, and
	// returns the decision. While there is none, it returns a [*Pause], or waits if the question is live.
	Ask(ctx context.Context, key string, q Question) (Decision, error)
	// Respond answers the request that started the execution, if nothing has yet.
	Respond(ctx context.Context, r Response) error
}

// NoCheckpoint is the checkpoint of an execution that is not recorded, and so is never resumed.
type NoCheckpoint struct{}

// Begin implements [Checkpoint].
func (NoCheckpoint) Begin(context.Context) error { return nil }

// Noted implements [Checkpoint].
func (NoCheckpoint) Noted(string) any { return nil }

// Note implements [Checkpoint].
func (NoCheckpoint) Note(context.Context, string, any) error { return nil }

// Done implements [Checkpoint].
func (NoCheckpoint) Done(int) ([]value.Item, bool) { return nil, false }

// Finish implements [Checkpoint].
func (NoCheckpoint) Finish(context.Context, int, []value.Item) error { return nil }

// Proceed implements [Checkpoint].
func (NoCheckpoint) Proceed() error { return nil }

// Ask implements [Checkpoint].
func (NoCheckpoint) Ask(context.Context, string, Question) (Decision, error) {
	return Decision{}, Permanent(errors.New("only a step of a workflow can ask for approval"))
}

// Respond implements [Checkpoint].
func (NoCheckpoint) Respond(context.Context, Response) error { return nil }

// Question is what a person is asked to approve.
type Question struct {
	Message string `json:"message"`
	// Details is longer text to judge by, such as a diff.
	Details string `json:"details,omitempty"`
	// Timeout, if not zero, rejects it when nobody has decided by then.
	Timeout time.Duration `json:"-"`
	// Live is for a step that cannot pause, since it holds a connection.
	Live bool `json:"live,omitempty"`
}

// Decision is the answer to a [Question].
type Decision struct {
	Approved bool      `json:"approved"`
	TimedOut bool      `json:"timedOut,omitempty"`
	Comment  string    `json:"comment,omitempty"`
	By       string    `json:"by,omitempty"`
	At       time.Time `json:"at"`
}

// Response is the answer to an HTTP request.
type Response struct {
	Status int                 `json:"status"`
	Header map[string][]string `json:"header,omitempty"`
	Body   string              `json:"body,omitempty"`
	// Blob, if set, is the id of binary data that is sent in place of Body.
	Blob string `json:"blob,omitempty"`
}
