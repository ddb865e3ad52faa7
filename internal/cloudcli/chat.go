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

// Approval is what to do when an agent asks for permission.
type Approval string

// The approval policies.
const (
	AbortAndReturn Approval = "abort"
	Approve        Approval = "approve"
	Deny           Approval = "deny"
	Ask            Approval = "ask"
)

// Turn is one message to a conversation.
type Turn struct {
	SessionID, Message string
	// AnchorID, if set, names an earlier message that this one replaces.
	AnchorID string
	Options  *value.Object
	Approval Approval
	Ask      Asker // for that policy
	Watch
}

// Chat sends a message and follows the run to its end, across lost connections.
// If ctx ends first, it aborts the run and waits a while longer for that.
//
// With an error there may still be an outcome, which has no status.
func (c *Client) Chat(ctx context.Context, turn Turn) (*Outcome, error) {
	message := value.NewObject("type", "chat.send", "sessionId", turn.SessionID, "content", turn.Message, "options", turn.Options.Clone())
	if turn.AnchorID != "" {
		message.Merge(value.NewObject("type", "chat.edit-send", "anchorId", turn.AnchorID))
	}
	f, err := c.newFollower(ctx, turn.SessionID, turn.Watch)
	if err != nil {
		return nil, err
	}
	defer f.close()
	defer f.asking.begin(ctx, turn.Ask)()
	f.approval = turn.Approval
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	f.socket.send(message)
	// Nothing acknowledges a message, but frames are handled in order: the answer to
	// this one shows that it was taken. An edit is handled out of order, so that has to
	// wait for the frame that announces it.
	if turn.AnchorID == "" {
		f.subscribe()
	}
	return f.follow(ctx)
}

// Abort stops the run of a conversation, whoever started it. The server gives
// NotRunning for a session that does not exist, too.
func (c *Client) Abort(ctx context.Context, sessionID string) (*Outcome, error) {
	f, err := c.newFollower(ctx, sessionID, Watch{})
	if err != nil {
		return nil, err
	}
	defer f.close()
	f.visiting = true
	f.stop(Aborted, "")
	f.subscribe() // a run's end goes only to those who follow it
	return f.follow(ctx)
}

// follower follows one run. It has a socket to itself, since runs have no id and
// the frames of one may trail into the next.
type follower struct {
	record
	client   *Client
	socket   *socket
	approval Approval
	asking   asking
	visiting bool // the run is someone else's

	lastSeq int64
	// seenAt is when, by the server's clock, the run was known to be under way. A session
	// has one run at a time, so one that began later is another.
	seenAt time.Time
	// resuming is set from a new connection until the answer to its subscription.
	resuming bool

	// stopAs is the status to give once the run has been aborted, if that is wanted.
	stopAs     Status
	stopReason string
	// An abort that arrives before the agent has started is only claimed: the agent
	// runs on, and can no longer be aborted at all.
	started, abortSent bool
	// silent fires when an agent that has said nothing must have started all the same.
	silent <-chan time.Time
}

var errIdle = errors.New("the session has no run")

func (c *Client) newFollower(ctx context.Context, sessionID string, watch Watch) (*follower, error) {
	s, err := c.dial(ctx)
	return &follower{record: record{Outcome: Outcome{SessionID: sessionID}, watch: watch}, client: c, socket: s}, err
}

func (f *follower) close() { f.socket.close() }

func (f *follower) stop(as Status, reason string) {
	if f.stopAs == "" {
		f.stopAs, f.stopReason = as, reason
	}
}

func (f *follower) subscribe() {
	target := value.NewObject("sessionId", f.SessionID, "lastSeq", value.Int(f.lastSeq))
	f.socket.send(value.NewObject("type", "chat.subscribe", "sessions", []any{target}))
}

func (f *follower) follow(caller context.Context) (*Outcome, error) {
	patience := f.client.patience
	ctx, giveUp := context.WithCancelCause(context.WithoutCancel(caller))
	defer giveUp(nil)
	defer context.AfterFunc(caller, func() {
		select {
		case <-time.After(patience.stopping):
			giveUp(fmt.Errorf("%w, and the server did not confirm the abort", context.Cause(caller)))
		case <-ctx.Done():
		}
	})()

	callerDone := caller.Done()
	for f.Completion == nil {
		var err error
		select {
		case frame, open := <-f.socket.frames:
			if open {
				err = f.take(frame)
			} else {
				err = f.reconnect(ctx)
			}
		case r := <-f.asking.rulings:
			f.rule(r)
		case <-callerDone:
			callerDone = nil
			f.stop(Aborted, context.Cause(caller).Error())
		case <-f.silent:
			f.started = true
		case <-ctx.Done():
			err = f.unsettled(context.Cause(ctx))
		}
		if errors.Is(err, errIdle) {
			return &Outcome{SessionID: f.SessionID, Status: NotRunning}, nil
		} else if err != nil {
			return f.known(), err
		}
		if f.stopAs != "" && f.started && !f.abortSent && !f.resuming && f.Completion == nil {
			f.socket.send(value.NewObject("type", "chat.abort", "sessionId", f.SessionID))
			f.abortSent = true
		}
	}
	return f.finish(ctx)
}

func (f *follower) unsettled(cause error) error {
	return unknown("%w; the agent may still be running in session %s", cause, f.SessionID)
}

// take handles one frame. The server sends some about other sessions to everyone.
func (f *follower) take(frame *value.Object) error {
	kind, session, seq := Text(frame, "kind"), Text(frame, "sessionId"), Count(frame, "seq")
	switch {
	case kind == "protocol_error" && (session == "" || session == f.SessionID):
		return &ServerError{Code: Text(frame, "code"), Message: Text(frame, "error")}
	case session != f.SessionID:
	case kind == "chat_subscribed":
		return f.subscribed(frame)
	case seq > f.lastSeq:
		f.Missed += int(seq - f.lastSeq - 1)
		f.lastSeq = seq
		f.add(frame)
		if kind == "history_truncated" {
			f.subscribe()
		} else {
			f.started = true
		}
		switch kind {
		case "permission_request":
			f.decide(frame)
		case "permission_cancelled", "permission_resolved":
			f.withdrawn(Text(frame, "requestId"))
		}
	}
	return nil
}

func (f *follower) subscribed(ack *value.Object) error {
	running := At(ack, "isProcessing") == true
	switch {
	case !f.resuming && !running && f.visiting:
		return errIdle
	case !f.resuming:
		f.seenAt, _ = time.Parse(time.RFC3339, Text(ack, "timestamp")) // without one, a lost connection is the end
		f.silent = time.After(f.client.patience.starting)
	case !running || Count(ack, "lastSeq") < f.lastSeq:
		return f.endedUnseen()
	default:
		// An answer or an abort may have been lost with the connection. The server
		// ignores a second answer.
		f.resuming, f.abortSent = false, false
		for _, request := range List(ack, "pendingPermissions") {
			f.decide(request)
		}
	}
	return nil
}

// stillRunning reports whether the session's present run, if it has one, is this one.
func (f *follower) stillRunning(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, f.client.patience.ping)
	defer cancel()
	reply, err := f.client.Get(ctx, "/api/providers/sessions/running", nil)
	return slices.ContainsFunc(List(reply, "sessions"), func(run any) bool {
		return Text(run, "sessionId") == f.SessionID && Count(run, "startedAt") <= f.seenAt.UnixMilli()
	}), err
}

// endedUnseen is why the history is not consulted: its last answer could be an
// older one, and a failure reads like any other answer there.
func (f *follower) endedUnseen() error {
	return unknown("the run ended while the connection was lost, and CloudCLI does not keep how it ended; see the history of session %s", f.SessionID)
}

// reconnect replaces a lost socket, and asks for what was missed.
func (f *follower) reconnect(ctx context.Context) error {
	f.socket.close()
	switch {
	case errors.Is(f.socket.err, ErrTooLarge):
		return f.unsettled(ErrTooLarge) // it would only be replayed
	case f.seenAt.IsZero():
		return f.unsettled(errors.New("the connection was lost before the server had confirmed the run"))
	case f.watch.Progress != nil:
		f.watch.Progress("reconnecting to CloudCLI", Count(f.TokenUsage, "used"))
	}
	ctx, cancel := context.WithTimeout(ctx, f.client.patience.reconnect)
	defer cancel()
	problem := f.socket.err
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return f.unsettled(fmt.Errorf("the connection was lost and did not come back: %w", problem))
		}
		running, err := f.stillRunning(ctx)
		if err == nil && !running {
			return f.endedUnseen()
		}
		var s *socket
		if err == nil {
			s, err = f.client.dial(ctx)
		}
		if err == nil {
			f.socket, f.resuming = s, true
			f.subscribe()
			return nil
		} else if ctx.Err() == nil {
			problem = err
		}
	}
}

func (f *follower) decide(request any) {
	switch {
	case f.stopAs != "" && f.stopAs != ApprovalRequired: // nothing more is to be done
	case f.approval == Ask && Text(request, "toolName") != "AskUserQuestion":
		f.putToPerson(request)
	case f.approval == Approve || f.approval == Deny || f.approval == Ask:
		f.socket.send(f.answer(request, f.approval))
	default:
		f.permission(request, "aborted")
		f.started = true
		f.stop(ApprovalRequired, "the agent asked for permission to use "+Text(request, "toolName")+", so the run was aborted")
	}
}

// answer returns the frame that settles a request for permission.
func (r *record) answer(request any, approval Approval) *value.Object {
	frame := value.NewObject("type", "chat.permission-response", "requestId", Text(request, "requestId"), "allow", false)
	switch {
	case Text(request, "toolName") == "AskUserQuestion":
		// Allowing it would hand the agent an empty answer as if someone had given it.
		frame.Set("message", "Nobody is there to answer. Go on as you think best, and say what you assumed.")
	case approval == Approve:
		frame.Set("allow", true)
		r.permission(request, "approved")
		return frame
	default:
		frame.Set("message", "The workflow's approval policy denies this.")
	}
	r.permission(request, "denied")
	return frame
}

// finish judges a run whose complete event has come.
func (f *follower) finish(ctx context.Context) (*Outcome, error) {
	switch aborted := At(f.Completion, "aborted") == true; {
	case aborted && Count(f.Completion, "exitCode") != 0:
		return f.known(), f.unsettled(errors.New("the server accepted an abort but did not stop the agent"))
	case aborted:
		f.stop(Aborted, "someone else aborted the run")
		f.Status, f.Problem, f.LeftRunning = f.stopAs, f.stopReason, slices.Sorted(maps.Values(f.commands))
		return f.known(), nil
	case f.visiting: // it ended by itself just now
		return &Outcome{SessionID: f.SessionID, Status: NotRunning}, nil
	}

	wait := f.client.patience.trailing
	if f.suspect() {
		wait = f.client.patience.suspect
	}
	for trailing := time.After(wait); f.unanswered == nil; {
		select {
		case frame, open := <-f.socket.frames:
			if !open && f.suspect() {
				return f.known(), unknown("the connection was lost at the end of a run that may have failed; see the history of session %s", f.SessionID)
			} else if !open {
				return f.conclude(), nil
			}
			if Text(frame, "sessionId") == f.SessionID && Count(frame, "seq") > f.lastSeq {
				f.lastSeq = Count(frame, "seq")
				f.add(frame)
			}
		case <-trailing:
			return f.conclude(), nil
		case <-ctx.Done():
			return f.known(), f.unsettled(context.Cause(ctx))
		}
	}
	return f.conclude(), nil
}
