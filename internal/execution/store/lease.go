package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// LeaseTime is how long a lease lasts without being renewed.
const LeaseTime = 10 * time.Second

// ErrLeaseLost reports that someone else has taken charge of an execution.
var ErrLeaseLost = errors.New("another process has taken over the execution")

// Definition is a workflow with all that it names, as it was when an execution began.
type Definition struct {
	Hash    string
	KeyID   string // of the key that sealed the content, if any did
	Content []byte

	stored atomic.Int64 // when, in Unix seconds
}

// Definition returns a stored definition.
func (s *Store) Definition(ctx context.Context, hash string) (*Definition, error) {
	d := &Definition{Hash: hash}
	if err := s.read.QueryRowContext(ctx, `SELECT key_id, content FROM definitions WHERE hash = $1`, hash).Scan(&d.KeyID, &d.Content); err != nil {
		return nil, fmt.Errorf("read the execution's workflow: %w", err)
	}
	return d, nil
}

// Lease is the right to write to one execution, for one goroutine at a time.
type Lease struct {
	Execution
	// Memo and Used are as the last [Change] had them.
	Memo string
	Used time.Duration

	// These are for an execution that has no row yet.
	unborn   *Definition
	delivery string
}

// NewLease returns the lease on a new execution, which the first [Store.Commit] creates.
// Of those with one workflow and the same delivery, if that is not empty, only one can be.
func NewLease(e Execution, d *Definition, delivery string) *Lease {
	e.Definition, e.Status, e.Created = d.Hash, Running, time.Now().UTC()
	return &Lease{Execution: e, unborn: d, delivery: text(delivery)}
}

// Unborn reports whether nothing of the execution has been stored.
func (l *Lease) Unborn() bool { return l.unborn != nil }

// Frozen returns the execution's definition. Once that is stored, it has only its hash.
func (l *Lease) Frozen() *Definition { return cmp.Or(l.unborn, &Definition{Hash: l.Definition}) }

// Claim starts a leg of an execution that is held, and that nobody is running.
func (tx Tx) Claim(ctx context.Context, e Execution, owner, worker string) (*Lease, error) {
	e.Status, e.Detail, e.Owner, e.Worker, e.Epoch, e.Finished, e.Wake = Running, "", owner, worker, e.Epoch+1, time.Time{}, time.Time{}
	l, used := &Lease{Execution: e}, int64(0)
	err := tx.QueryRowContext(ctx, `
		UPDATE executions SET status = $2, detail = '', owner = $3, worker = $4, epoch = $5, lease_until = `+tx.store.now+` + $6,
			doubt = FALSE, cancel = FALSE, wake_at = NULL, finished_at = NULL, disk_bytes = NULL, `+freshTime+`
		WHERE id = $1 RETURNING memo, used_ms`, e.ID, e.Status, owner, worker, e.Epoch, LeaseTime.Milliseconds()).Scan(&l.Memo, &used)
	if err == nil { // whoever asked these is gone
		_, err = tx.ExecContext(ctx, `DELETE FROM approvals WHERE execution = $1 AND live AND decision IS NULL`, e.ID)
	}
	l.Used = time.Duration(used) * time.Millisecond
	return l, err
}

// Change is one page of the journal, and how the execution stands after it.
type Change struct {
	Events  []Event
	Entries string

	// Status ends the lease, unless it is Running.
	Status       Status
	Step, Detail string
	Wake         time.Time
	Needs        string
	Doubt        bool
	Used         time.Duration
	Memo         string
	Response     string // if not empty

	// Also, if set, is done in the same transaction. It is given the execution as changed.
	Also func(Tx, Execution) error
}

// Repeated is the error for a delivery that has started an execution before.
type Repeated struct{ ID string }

func (r *Repeated) Error() string { return "the delivery has already started execution " + r.ID }

// Commit stores a change, or fails with [ErrLeaseLost]. If its outcome is not known, it
// may be called again with the same change, which is then stored once.
func (s *Store) Commit(ctx context.Context, l *Lease, c Change) error {
	e := l.Execution
	e.Status, e.Step, e.Detail, e.Needs, e.Doubt, e.pages = c.Status, text(c.Step), text(c.Detail), c.Needs, c.Doubt, e.pages+1
	if c.Status.Ended() {
		e.Finished = time.Now().UTC()
	}
	events, now := encodeEvents(c.Events), time.Now().Unix()
	// Pruning spares a definition for far longer than this.
	define := l.unborn != nil && now-l.unborn.stored.Load() > 600
	err := s.Write(ctx, func(tx Tx) error {
		// $1 to $16 are the same in both statements.
		args := []any{
			e.ID, e.Epoch, e.pages, e.Status, e.Step, e.Detail, millis(e.Finished), millis(c.Wake), e.Needs, e.Doubt,
			c.Used.Milliseconds(), c.Memo, c.Response, len(c.Events), len(events) + len(c.Entries), LeaseTime.Milliseconds(),
		}
		var last int64
		var err error
		if l.unborn != nil {
			last, err = tx.insertExecution(ctx, l, define, args)
		} else {
			// A decision that came while the leg was running has left its time in wake_at.
			err = tx.QueryRowContext(ctx, `
				UPDATE executions SET pages = $3, status = $4, step = $5, detail = $6, finished_at = $7, needs = $9, doubt = $10, used_ms = $11, memo = $12,
					wake_at = CASE WHEN $4 IN ('running', 'waiting') THEN COALESCE(wake_at, $8) END,
					response = CASE WHEN response = '' THEN $13 ELSE response END, events = events + $14, bytes = bytes + $15, lease_until = `+s.now+` + $16,
					job = CASE WHEN $4 = 'running' THEN job ELSE 0 END, takeovers = CASE WHEN $4 = 'running' THEN takeovers ELSE 0 END
				WHERE id = $1 AND epoch = $2 AND pages = CAST($3 AS BIGINT) - 1 AND status = 'running' RETURNING events`, args...).Scan(&last)
		}
		if errors.Is(err, sql.ErrNoRows) {
			return tx.explainRefusal(ctx, l)
		}
		if err == nil {
			err = tx.addPage(ctx, &e, last, events, c.Entries)
		}
		if err == nil && c.Also != nil {
			err = c.Also(tx, e)
		}
		return err
	})
	if err != nil {
		return err
	}
	if define {
		l.unborn.stored.Store(now)
	}
	l.Execution, l.unborn = e, nil
	return nil
}

func (tx Tx) insertExecution(ctx context.Context, l *Lease, define bool, args []any) (events int64, err error) {
	if d := l.unborn; define {
		_, err = tx.ExecContext(ctx, `
			INSERT INTO definitions (hash, used_at, key_id, content) VALUES ($1, $2, $3, $4) ON CONFLICT (hash) DO UPDATE SET used_at = $2`,
			d.Hash, time.Now().UnixMilli(), d.KeyID, d.Content)
		if err != nil {
			return 0, err
		}
	}
	err = tx.QueryRowContext(ctx, `
		INSERT INTO executions (id, epoch, pages, status, step, detail, finished_at, wake_at, needs, doubt, used_ms, memo, response, events, bytes, lease_until,
			workflow, definition, start, mode, host, delivery, lane, lane_limit, created_at, owner, worker, job, cancel, takeovers)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, `+tx.store.now+` + $16,
			$17, $18, $19, $20, $21, NULLIF($22, ''), $23, $24, $25, $26, $27, 0, FALSE, 0)
		ON CONFLICT DO NOTHING RETURNING events`,
		append(args, text(l.Workflow), l.Definition, text(l.Start), l.Mode, l.Host, l.delivery, text(l.Lane), l.LaneLimit, millis(l.Created), l.Owner, l.Worker)...).Scan(&events)
	return events, err
}

// explainRefusal returns nil if a write was refused only because it has been made before.
func (tx Tx) explainRefusal(ctx context.Context, l *Lease) error {
	ours, err := all(ctx, tx, single[int64], `SELECT page FROM journal WHERE execution = $1 AND page = $2 AND epoch = $3`, l.ID, l.pages+1, l.Epoch)
	if err != nil || len(ours) > 0 {
		return err
	} else if l.unborn == nil {
		return ErrLeaseLost
	}
	first := &Repeated{}
	if err := tx.QueryRowContext(ctx, `SELECT id FROM executions WHERE workflow = $1 AND delivery = $2`, text(l.Workflow), l.delivery).Scan(&first.ID); err != nil {
		return err
	}
	return first
}

// Renew extends an owner's leases on the given executions. It returns those that it holds.
func (s *Store) Renew(ctx context.Context, owner string, ids []string) ([]string, error) {
	list, args := among(ids)
	return all(ctx, s.db, single[string], fmt.Sprintf(`
		UPDATE executions SET lease_until = %s + %d WHERE id IN %s AND status = 'running' AND owner = $%d RETURNING id`,
		s.now, LeaseTime.Milliseconds(), list, len(args)+1), append(args, owner)...)
}

// ToCancel returns those of an owner's executions that it has been asked to stop.
func (s *Store) ToCancel(ctx context.Context, owner string) ([]string, error) {
	return all(ctx, s.read, single[string], `SELECT id FROM executions WHERE status = 'running' AND owner = $1 AND cancel`, owner)
}

// SetMemo replaces the memo that a [Change] has just stored.
func (tx Tx) SetMemo(ctx context.Context, id, memo string) error {
	_, err := tx.ExecContext(ctx, `UPDATE executions SET memo = $2 WHERE id = $1`, id, memo)
	return err
}
