package store

import (
	"context"
	"errors"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// Change is one page of an execution's journal, and how the execution stands after it.
type Change struct {
	Events []execution.Event
	// Entries are lines of JSON, which package journal writes and reads.
	Entries string

	// Any Status but running ends the lease.
	Status     execution.Status
	WaitingFor node.WaitReason
	Wake       time.Time
	Step       string
	Detail     string
	Needs      []string
	InDoubt    bool
	TimeUsed   time.Duration
	// Progressed means that a step with side effects has finished since the last change.
	Progressed bool
	// UndoLog is the journal's record of changes to static data. Its column is named memo.
	UndoLog string
	// States are changes to static data.
	States []StateChange
	// Response is stored only if the execution has none yet.
	Response string

	// InTransaction, if set, runs in the same transaction. It is given the row as it has been changed.
	// If that transaction is rolled back, it may be called again in another.
	InTransaction func(Tx, Row) error
}

// DuplicateError is the error for a delivery key that has started an execution before.
type DuplicateError struct {
	// ID is that of the earlier execution.
	ID string
}

func (e *DuplicateError) Error() string { return "the delivery has already started execution " + e.ID }

// Commit stores a change, or fails with [ErrLeaseLost]. If the caller cannot tell whether it has
// succeeded, it may call Commit again with the same change, which is then stored once.
func (s *Store) Commit(ctx context.Context, lease *Lease, c Change) error {
	next := lease.Row
	next.WaitingFor = c.WaitingFor
	next.setStatus(c.Status, c.Detail)
	next.Wake = c.Wake
	next.Step = text(c.Step)
	next.Needs = c.Needs
	next.InDoubt = c.InDoubt
	next.pages++
	// A hand-over is no progress. An execution could otherwise go on killing each worker that it is handed to.
	if c.Progressed || !c.Status.Active() {
		next.Takeovers = 0
	}

	began := time.Now()
	events := encodeEvents(c.Events)
	storeDefinition := lease.IsNew() && lease.newDefinition.needsStoring()
	err := s.writeInGroup(ctx, func(tx Tx) error {
		if storeDefinition {
			if err := tx.putDefinition(ctx, lease.newDefinition); err != nil {
				return err
			}
		}
		return tx.commit(ctx, lease, next, c, events)
	})
	if err != nil {
		return err
	}
	if storeDefinition {
		lease.newDefinition.storedAt.Store(began.Unix())
	}
	s.written.Add(int64(len(events) + len(c.Entries)))
	lease.Row = next
	lease.newDefinition = nil
	return nil
}

// commit is given the change's events as they are stored.
func (tx Tx) commit(ctx context.Context, lease *Lease, next Row, c Change, events string) error {
	// These are $1 to $17 in both the insert and the update.
	args := []any{
		next.ID, next.Epoch, next.pages,
		next.Status, next.WaitingFor, next.Step, next.Detail, millis(next.Finished), millis(next.Wake),
		joinLabels(next.Needs), next.InDoubt, c.TimeUsed.Milliseconds(), c.UndoLog, c.Response,
		len(c.Events), len(events) + len(c.Entries), tx.store.leaseTime.Milliseconds(),
	}
	var lastEvent int64
	var err error
	if lease.IsNew() {
		lastEvent, err = tx.insertRow(ctx, lease, args)
	} else {
		lastEvent, err = tx.updateRow(ctx, next.Takeovers, args)
	}
	if errors.Is(err, ErrNotFound) {
		return tx.explainRefusal(ctx, lease)
	}
	if err != nil {
		return err
	}
	if err := tx.addPage(ctx, &next, lastEvent, events, c.Entries); err != nil {
		return err
	}
	for _, change := range c.States {
		if err := tx.UpdateState(ctx, change); err != nil {
			return err
		}
	}
	if c.InTransaction == nil {
		return nil
	}
	return c.InTransaction(tx, next)
}

// insertRow returns the number of the last event, or [ErrNotFound] if the id or the delivery key is taken.
func (tx Tx) insertRow(ctx context.Context, l *Lease, args []any) (int64, error) {
	args = append(args,
		text(l.Workflow), l.Definition, text(l.StartNode), l.Origin, l.Mode, l.Host, l.deliveryKey,
		text(l.ConcurrencyKey), l.ConcurrencyLimit, millis(l.Created), l.Owner, l.Worker, text(l.Title),
		l.Night, encodeNight(l.NightLimits), l.Fingerprint)
	return queryOne(ctx, tx, oneColumn[int64], `
		INSERT INTO executions (
			id, epoch, pages,
			status, waiting_for, step, detail, finished_at, wake_at,
			needs, doubt, used_ms, memo, response,
			events, bytes, lease_until,
			workflow, definition, start, origin, mode, host, delivery,
			lane, lane_limit, created_at, owner, worker, title,
			night, night_limits, fingerprint,
			job, cancel, takeovers
		) VALUES (
			$1, $2, $3,
			$4, $5, $6, $7, $8, $9,
			$10, $11, $12, $13, $14,
			$15, $16, `+tx.store.dialect.now+` + $17,
			$18, $19, $20, $21, $22, $23, NULLIF($24, ''),
			$25, $26, $27, $28, $29, $30,
			NULLIF($31, ''), $32, NULLIF($33, ''),
			0, FALSE, 0
		) ON CONFLICT DO NOTHING RETURNING events`, args...)
}

// updateRow returns the number of the last event, or [ErrNotFound] if the row has moved on. It keeps
// a wake_at that is set already, because a decision that came while the step was running has left it there.
func (tx Tx) updateRow(ctx context.Context, takeovers int, args []any) (int64, error) {
	args = append(args, takeovers)
	return queryOne(ctx, tx, oneColumn[int64], `
		UPDATE executions SET pages = $3,
			status = $4, waiting_for = $5, step = $6, detail = $7, finished_at = $8,
			wake_at = CASE WHEN $4 IN ('running', 'waiting') THEN COALESCE(wake_at, $9) END,
			needs = $10, doubt = $11, used_ms = $12, memo = $13,
			response = CASE WHEN response = '' THEN $14 ELSE response END,
			events = events + $15, bytes = bytes + $16, lease_until = `+tx.store.dialect.now+` + $17,
			job = CASE WHEN $4 = 'running' THEN job ELSE 0 END,
			takeovers = $18
		WHERE id = $1 AND epoch = $2 AND pages = CAST($3 AS BIGINT) - 1 AND status = 'running'
		RETURNING events`, args...)
}

// explainRefusal says why a commit has changed no row. It returns nil if the same commit has been made before.
func (tx Tx) explainRefusal(ctx context.Context, l *Lease) error {
	_, err := queryOne(ctx, tx, oneColumn[int64],
		`SELECT page FROM journal WHERE execution = $1 AND page = $2 AND epoch = $3`, l.ID, l.pages+1, l.Epoch)
	if !errors.Is(err, ErrNotFound) {
		return err
	}
	if !l.IsNew() {
		return ErrLeaseLost
	}
	first, err := queryOne(ctx, tx, oneColumn[string],
		`SELECT id FROM executions WHERE workflow = $1 AND delivery = $2`, text(l.Workflow), l.deliveryKey)
	if err != nil {
		return err
	}
	return &DuplicateError{ID: first}
}

// SetUndoLog replaces the undo log that a [Change] has just stored.
func (tx Tx) SetUndoLog(ctx context.Context, id, undoLog string) error {
	return exec(ctx, tx, `UPDATE executions SET memo = $2 WHERE id = $1`, id, undoLog)
}
