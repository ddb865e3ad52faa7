package journal

import (
	"context"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
)

const (
	// longDelay is how long something may wait that need not be stored at once.
	longDelay = 100 * time.Millisecond
	// shortDelay is how long a result or a response waits, in case the next step's start or the
	// execution's end is about to be stored anyway.
	shortDelay = 2 * time.Millisecond
)

// scheduleFlushLocked sees to it that what is pending is stored within a delay.
func (j *Journal) scheduleFlushLocked(delay time.Duration) {
	if j.timer == nil {
		// If the commit fails, it stops the segment.
		j.timer = time.AfterFunc(delay, func() { _ = j.Flush(context.Background(), nil) })
		return
	}
	if delay == shortDelay {
		j.timer.Reset(delay)
	}
}

// Flush stores all that is pending. If inTransaction is not nil, it runs in the same transaction.
func (j *Journal) Flush(ctx context.Context, inTransaction func(store.Tx, store.Row) error) error {
	j.committing.Lock()
	defer j.committing.Unlock()
	return j.commit(ctx, store.Change{Status: execution.Running, InTransaction: inTransaction})
}

// End stores how the segment has ended, which gives up the lease. The change says which status comes
// next and why, and End fills in the rest. It returns the execution as it was last stored.
func (j *Journal) End(ctx context.Context, c store.Change) (execution.Execution, error) {
	switch {
	case c.Status == execution.Error || c.Status == execution.Cancelled:
		j.add(failEntry, true)
	case !c.Status.Ended() && !j.segment.Abandoned():
		j.add(pauseEntry, j.hasOpenSideEffects())
	}
	j.committing.Lock()
	defer j.committing.Unlock()
	j.mu.Lock()
	j.events = append(j.events, execution.StatusEvent(c.Status, c.Detail))
	j.openSteps = nil
	j.mu.Unlock()
	err := j.commit(ctx, c)
	j.ended = true
	return j.lease.Execution, err
}

// commit adds what is pending to a change, and stores it. The caller must hold j.committing.
func (j *Journal) commit(ctx context.Context, c store.Change) error {
	response := j.takePending(&c)
	if j.commitErr != nil || j.ended {
		return j.commitErr
	}
	nothingPending := c.Entries == "" && c.Events == nil && response == nil
	if nothingPending && c.Status == execution.Running && c.InTransaction == nil {
		return nil
	}
	c.TimeUsed = j.lease.TimeUsed + time.Since(j.began)
	c.UndoLog = j.undoLog.encode()
	c.Response = encodeResponse(response)
	j.addStateChanges(&c)
	if err := j.commitWithRetries(context.WithoutCancel(ctx), c); err != nil {
		j.commitErr = fmt.Errorf("write to the database: %w", err)
		j.segment.Abandon(j.commitErr)
		return j.commitErr
	}
	j.segment.Committed(response)
	j.rereadStates(ctx, c.States)
	return nil
}

// takePending moves the pending entries and events into a change, and returns the pending response.
func (j *Journal) takePending(c *store.Change) *node.Response {
	j.mu.Lock()
	defer j.mu.Unlock()
	c.Entries = j.entries.String()
	c.Events = j.events
	c.Step = j.stepLabel
	c.InDoubt = j.inDoubtLocked()
	c.Progressed = j.progressed
	response := j.response

	j.entries.Reset()
	j.events = nil
	j.eventBytes = 0
	j.response = nil
	j.progressed = false
	if j.timer != nil {
		j.timer.Stop()
		j.timer = nil
	}
	return response
}

func (j *Journal) commitWithRetries(ctx context.Context, c store.Change) error {
	if !j.store.Shared() {
		return j.commitWhenThereIsRoom(ctx, c)
	}
	return j.store.OutlastOutage(ctx, func(ctx context.Context) error { return j.store.Commit(ctx, j.lease, c) })
}

// commitWhenThereIsRoom outlasts a full disk below SQLite, so that no result is lost that has been paid
// for. A new execution does not wait, since whoever delivers it can be told to come back.
func (j *Journal) commitWhenThereIsRoom(ctx context.Context, c store.Change) error {
	for {
		err := j.store.Commit(ctx, j.lease, c)
		if !store.Full(err) || j.lease.IsNew() || !j.segment.AwaitRoom() {
			return err
		}
	}
}
