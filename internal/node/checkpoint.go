package node

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Checkpoint is a step's part of the journal. A step that has not finished is run again from
// its start: after a pause, a crash, or a failure that is resumed. What it has noted is
// how it knows where it was. A Checkpoint is safe for concurrent use.
type Checkpoint interface {
	// Begin returns once the step is stored as started. Only a type with [Type.CallsBegin]
	// needs it.
	Begin(ctx context.Context) error

	// Noted returns the JSON value that this step last noted under a key, or nil.
	Noted(key string) any
	// Note returns once the value is stored. Secrets are taken out of it.
	Note(ctx context.Context, key string, v any) error

	// Done returns the result of an input item that has been finished.
	Done(index int) ([]value.Item, bool)
	// Finish returns once an item's result is stored.
	Finish(ctx context.Context, index int, result []value.Item) error
	// Proceed is asked before each item is begun. An error, such as that of a worker that
	// is shutting down, ends the step once the items under way have finished.
	Proceed() error

	// Ask puts a question to a person, unless this step has already put one under that key,
	// and returns the decision. While there is none it returns a [*Pause], or for a live
	// question it waits.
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

// Pause is the error with which a step sets its execution aside. That then holds no
// process and no memory, and the step is run again when the time has come or its
// question has been decided. It is no failure: it is not retried, and onError ignores it.
type Pause struct {
	Reason WaitReason
	// Until is when the step is run again. It is zero if only a person ends the wait.
	Until time.Time
	// Detail is the reason as a person reads it, such as "waiting for Codex's usage limit to reset".
	Detail string
	// Alert, if not empty, is news that a person must act on. The error workflow is run with it.
	Alert string
}

func (p *Pause) Error() string { return p.Detail }

// WaitReason says what an execution is waiting for. The values are stored, so they must not change.
type WaitReason string

// The reasons for waiting.
const (
	// WaitForTime is the reason of a Wait node.
	WaitForTime WaitReason = "time"
	// WaitForApproval lasts until a person decides, or the question times out.
	WaitForApproval WaitReason = "approval"
	// WaitForUsageLimit lasts until an agent's usage limit resets.
	WaitForUsageLimit WaitReason = "usage_limit"
	// WaitForAccount lasts until the vendor accepts an agent's login or key again.
	WaitForAccount WaitReason = "account"
	// WaitForWorker lasts until another process takes the execution on.
	WaitForWorker WaitReason = "worker"
)

// IsPause reports whether err is a [*Pause].
func IsPause(err error) bool {
	_, ok := errors.AsType[*Pause](err)
	return ok
}

// sooner returns whichever of two pauses ends first, with the alert of either. The first may be nil.
func sooner(first, second error) error {
	chosen, _ := errors.AsType[*Pause](first)
	other, _ := errors.AsType[*Pause](second)
	if chosen == nil {
		return second
	}
	if other.endsBefore(chosen) {
		chosen, other = other, chosen
	}
	merged := *chosen
	merged.Alert = strings.TrimSpace(chosen.Alert + "\n" + other.Alert)
	return &merged
}

func (p *Pause) endsBefore(other *Pause) bool {
	return !p.Until.IsZero() && (other.Until.IsZero() || p.Until.Before(other.Until))
}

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
