package cloudcli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// follower follows one run on the chat socket, until the run ends. Each follower has a socket of
// its own, because runs have no id, and the last frames of one run can arrive during the next.
type follower struct {
	recorder
	client    *Client
	socket    *socket
	policy    ApprovalPolicy
	approvals *approvals
	// abortOnly means that someone else started the run, and the follower is only there to stop it.
	abortOnly bool

	// lastSeq is the sequence number of the latest event. The server numbers a run's events from 1.
	lastSeq int64
	// confirmedAt is a time, by the server's clock, at which the run was under way. A session has
	// one run at a time, so a run that started later than this is a different one.
	confirmedAt time.Time
	// resubscribing is true from a reconnection until the server has answered the new subscription.
	resubscribing bool

	abort abortRequest
	// agentStarted must be true before an abort is sent. The server confirms an abort that arrives
	// earlier, but the agent then starts anyway, and can no longer be aborted at all.
	agentStarted bool
	// agentStartTimeout fires when an agent that has sent nothing must have started by now.
	agentStartTimeout <-chan time.Time
}

// abortRequest says that a run should be aborted, and why. Its zero value means that it should not.
type abortRequest struct {
	status Status // that the outcome gets
	reason string
	sent   bool
}

var errNotRunning = errors.New("the session has no run")

// newFollower opens a socket for a turn, and sends nothing yet. The caller must close the follower.
func (c *Client) newFollower(ctx context.Context, turn Turn) (*follower, error) {
	s, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	return &follower{
		recorder:  recorder{Outcome: Outcome{SessionID: turn.SessionID}, watch: turn.Watch},
		client:    c,
		socket:    s,
		policy:    turn.Approval,
		approvals: newApprovals(ctx, turn.Ask),
	}, nil
}

func (f *follower) close() {
	f.approvals.close()
	f.socket.close()
}

// subscribe asks for the session's events, starting after the last one that has been seen.
func (f *follower) subscribe() {
	session := value.NewObject("sessionId", f.SessionID, "lastSeq", value.Int(f.lastSeq))
	f.socket.send(value.NewObject("type", "chat.subscribe", "sessions", []any{session}))
}

// requestAbort has the run aborted as soon as that is safe. The first request decides the status and the reason.
func (f *follower) requestAbort(status Status, reason string) {
	if f.abort.status == "" {
		f.abort = abortRequest{status: status, reason: reason}
	}
}

func (f *follower) sendAbortIfDue() {
	wanted := f.abort.status != "" && !f.abort.sent
	possible := f.agentStarted && !f.resubscribing && f.Completion == nil
	if wanted && possible {
		f.socket.send(value.NewObject("type", "chat.abort", "sessionId", f.SessionID))
		f.abort.sent = true
	}
}

// follow handles frames until the run has ended. When the caller's context ends, it aborts the run.
func (f *follower) follow(caller context.Context) (*Outcome, error) {
	ctx, cancel := withAbortGracePeriod(caller, f.client.timeouts.abort)
	defer cancel()

	callerDone := caller.Done()
	for f.Completion == nil {
		var err error
		select {
		case frame, open := <-f.socket.frames:
			if open {
				err = f.handleFrame(frame)
			} else {
				err = f.reconnect(ctx)
			}
		case d := <-f.approvals.decisions:
			f.sendDecision(d)
		case <-callerDone:
			callerDone = nil // A nil channel is never ready, so this case runs once.
			f.requestAbort(Aborted, context.Cause(caller).Error())
		case <-f.agentStartTimeout:
			f.agentStarted = true
		case <-ctx.Done():
			err = f.mayStillBeRunning(context.Cause(ctx))
		}
		if errors.Is(err, errNotRunning) {
			return f.notRunning(), nil
		}
		if err != nil {
			return f.outcomeSoFar(), err
		}
		f.sendAbortIfDue()
	}
	return f.finish(ctx)
}

// withAbortGracePeriod returns a context that ends some time after caller does, which leaves that
// time for aborting the run.
func withAbortGracePeriod(caller context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(caller))
	stopWatching := context.AfterFunc(caller, func() {
		select {
		case <-time.After(grace):
			cancel(fmt.Errorf("%w, and the server did not confirm the abort", context.Cause(caller)))
		case <-ctx.Done():
		}
	})
	return ctx, func() {
		stopWatching()
		cancel(nil)
	}
}

func (f *follower) mayStillBeRunning(cause error) error {
	return unknownOutcome("%w; the agent may still be running in session %s", cause, f.SessionID)
}

func (f *follower) notRunning() *Outcome { return &Outcome{SessionID: f.SessionID, Status: NotRunning} }

// handleFrame handles one frame from the server. It ignores frames about other sessions, some of
// which the server sends to every client, and events that have been seen before.
func (f *follower) handleFrame(frame *value.Object) error {
	kind := Text(frame, "kind")
	session := Text(frame, "sessionId")
	if kind == "protocol_error" && (session == "" || session == f.SessionID) {
		return &ServerError{Code: Text(frame, "code"), Message: Text(frame, "error")}
	}
	if session != f.SessionID {
		return nil
	}
	if kind == "chat_subscribed" {
		return f.handleSubscribed(frame)
	}
	seq := Count(frame, "seq")
	if seq <= f.lastSeq {
		return nil
	}
	f.Missed += int(seq - f.lastSeq - 1)
	f.lastSeq = seq
	f.handleEvent(frame)
	return nil
}

// handleEvent handles a new event of the run.
func (f *follower) handleEvent(event *value.Object) {
	f.record(event)
	kind := Text(event, "kind")
	if kind == "history_truncated" {
		// This announces that an edit was accepted. It comes from the server, before the agent starts.
		f.subscribe()
		return
	}
	f.agentStarted = true
	switch kind {
	case "permission_request":
		f.handlePermissionRequest(event)
	case "permission_cancelled", "permission_resolved":
		f.withdrawRequest(Text(event, "requestId"))
	}
}

// handleSubscribed handles the server's answer to a subscription.
func (f *follower) handleSubscribed(ack *value.Object) error {
	running := At(ack, "isProcessing") == true
	if f.resubscribing {
		return f.resume(ack, running)
	}
	if f.abortOnly && !running {
		return errNotRunning
	}
	// Without a valid timestamp confirmedAt stays zero, and the follower cannot reconnect.
	f.confirmedAt, _ = time.Parse(time.RFC3339, Text(ack, "timestamp"))
	f.agentStartTimeout = time.After(f.client.timeouts.agentStart)
	return nil
}

// finish decides the outcome of a run whose complete event has arrived.
func (f *follower) finish(ctx context.Context) (*Outcome, error) {
	if At(f.Completion, "aborted") == true {
		return f.finishAborted()
	}
	if f.abortOnly {
		return f.notRunning(), nil // The run ended by itself before the abort arrived.
	}
	if err := f.readTrailingEvents(ctx); err != nil {
		return f.outcomeSoFar(), err
	}
	return f.finalOutcome(), nil
}

func (f *follower) finishAborted() (*Outcome, error) {
	if Count(f.Completion, "exitCode") != 0 {
		return f.outcomeSoFar(), f.mayStillBeRunning(errors.New("the server accepted an abort but did not stop the agent"))
	}
	f.requestAbort(Aborted, "someone else aborted the run") // This has no effect if the abort was our own.
	f.Status = f.abort.status
	f.Problem = f.abort.reason
	f.LeftRunning = slices.Sorted(maps.Values(f.runningCommands))
	return f.outcomeSoFar(), nil
}

// readTrailingEvents waits for the events that the server sends after a run's end. They may hold
// an error, which makes the run a failure and ends the wait.
func (f *follower) readTrailingEvents(ctx context.Context) error {
	wait := f.client.timeouts.trailingFrames
	if f.errorMayFollow() {
		wait = f.client.timeouts.lateError
	}
	timeout := time.After(wait)
	for f.pendingError == nil {
		select {
		case frame, open := <-f.socket.frames:
			if !open {
				return f.connectionLostAtEnd()
			}
			seq := Count(frame, "seq")
			if Text(frame, "sessionId") == f.SessionID && seq > f.lastSeq {
				f.lastSeq = seq
				f.record(frame)
			}
		case <-timeout:
			return nil
		case <-ctx.Done():
			return f.mayStillBeRunning(context.Cause(ctx))
		}
	}
	return nil
}

// connectionLostAtEnd returns an error only if the lost connection may have hidden a failure.
func (f *follower) connectionLostAtEnd() error {
	if !f.errorMayFollow() {
		return nil
	}
	return unknownOutcome("the connection was lost at the end of a run that may have failed; see the history of session %s", f.SessionID)
}
