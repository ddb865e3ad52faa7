package cloudcli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// The pause before each attempt to reconnect doubles, from the first of these to the second.
const (
	firstReconnectDelay = 50 * time.Millisecond
	maxReconnectDelay   = 2 * time.Second
)

// reconnect replaces a lost socket, and asks the server for the events that were missed.
func (f *follower) reconnect(ctx context.Context) error {
	f.socket.close()
	if errors.Is(f.socket.err, ErrTooLarge) {
		return f.mayStillBeRunning(ErrTooLarge) // The server would only send the same frame again.
	}
	if f.confirmedAt.IsZero() {
		return f.mayStillBeRunning(errors.New("the connection was lost before the server had confirmed the run"))
	}
	f.reportProgress("reconnecting to CloudCLI")

	ctx, cancel := context.WithTimeout(ctx, f.client.timeouts.reconnect)
	defer cancel()
	lastErr := f.socket.err
	for delay := firstReconnectDelay; ; delay = min(2*delay, maxReconnectDelay) {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return f.mayStillBeRunning(fmt.Errorf("the connection was lost and did not come back: %w", lastErr))
		}
		err := f.resubscribe(ctx)
		if err == nil {
			return nil
		}
		if errors.Is(err, errNotRunning) {
			return f.endedWhileDisconnected()
		}
		// An attempt that the deadline cut short says less about the cause than the one before it.
		if ctx.Err() == nil {
			lastErr = err
		}
	}
}

// resubscribe makes one attempt to follow the run on a new socket. It returns errNotRunning if the run is over.
func (f *follower) resubscribe(ctx context.Context) error {
	if err := f.checkStillRunning(ctx); err != nil {
		return err
	}
	s, err := f.client.dial(ctx)
	if err != nil {
		return err
	}
	f.socket = s
	f.resubscribing = true
	f.subscribe()
	return nil
}

// checkStillRunning returns errNotRunning if the session is idle, or if its current run is a later one.
func (f *follower) checkStillRunning(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, f.client.timeouts.ping)
	defer cancel()
	reply, err := f.client.Get(ctx, "/api/providers/sessions/running", nil)
	if err != nil {
		return err
	}
	isThisRun := func(run any) bool {
		return Text(run, "sessionId") == f.SessionID && Count(run, "startedAt") <= f.confirmedAt.UnixMilli()
	}
	if !slices.ContainsFunc(List(reply, "sessions"), isThisRun) {
		return errNotRunning
	}
	return nil
}

// resume handles the server's answer to the subscription on a new socket.
func (f *follower) resume(ack *value.Object, running bool) error {
	// A run with fewer events than have been seen is a different one.
	if !running || Count(ack, "lastSeq") < f.lastSeq {
		return f.endedWhileDisconnected()
	}
	f.resubscribing = false
	// An abort, or the response to a request for permission, may have been lost with the old
	// connection, so both are sent again. The server ignores a second response.
	f.abort.sent = false
	for _, request := range List(ack, "pendingPermissions") {
		f.handlePermissionRequest(request)
	}
	return nil
}

// endedWhileDisconnected reports that the outcome is unknown. The conversation's history cannot
// settle it: the last answer there may be from an earlier run, and a failure looks like any other answer.
func (f *follower) endedWhileDisconnected() error {
	return unknownOutcome("the run ended while the connection was lost, and CloudCLI does not keep how it ended; "+
		"see the history of session %s", f.SessionID)
}
