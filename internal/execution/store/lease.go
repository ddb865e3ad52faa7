package store

import (
	"context"
	"errors"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

// ErrLeaseLost reports that someone else has taken charge of an execution.
var ErrLeaseLost = errors.New("another process has taken over the execution")

// Lease is the right to write to one execution. It is for one goroutine at a time.
type Lease struct {
	Row
	// UndoLog and TimeUsed are as the last [Change] of an earlier lease left them.
	UndoLog  string
	TimeUsed time.Duration

	// These two are set until the first commit has created the execution.
	newDefinition *Definition
	deliveryKey   string
}

// NewLease returns the lease on a new execution, which the first [Store.Commit] creates. If
// deliveryKey is not empty, the workflow can have only one execution with that key.
func NewLease(e execution.Execution, d *Definition, deliveryKey string) *Lease {
	e.Definition = d.Hash
	e.Mode = e.Origin.Mode()
	e.Status = execution.Running
	e.Created = time.Now().UTC()
	return &Lease{Row: Row{Execution: e}, newDefinition: d, deliveryKey: text(deliveryKey)}
}

// IsNew reports whether nothing of the execution has been stored yet.
func (l *Lease) IsNew() bool { return l.newDefinition != nil }

// StoredDefinition returns the execution's definition. Unless the execution is new, that has only its hash.
func (l *Lease) StoredDefinition() *Definition {
	if l.IsNew() {
		return l.newDefinition
	}
	return &Definition{Hash: l.Definition}
}

// Claim takes the lease on a locked row that nobody is running.
func (tx Tx) Claim(ctx context.Context, r Row, owner, worker string) (*Lease, error) {
	r.setStatus(execution.Running, "")
	r.Owner = owner
	r.Worker = worker
	r.Epoch++
	r.Wake = time.Time{}

	lease := &Lease{Row: r}
	var usedMillis int64
	claimed := tx.QueryRowContext(ctx, `
		UPDATE executions SET status = 'running', owner = $2, worker = $3, epoch = $4, lease_until = `+tx.store.dialect.now+` + $5,
			detail = '', waiting_for = '', doubt = FALSE, cancel = FALSE,
			wake_at = NULL, finished_at = NULL, disk_bytes = NULL, `+resetTimeUsed+`
		WHERE id = $1 RETURNING memo, used_ms`,
		r.ID, owner, worker, r.Epoch, tx.store.leaseTime.Milliseconds())
	if err := claimed.Scan(&lease.UndoLog, &usedMillis); err != nil {
		return nil, fromDriver(err)
	}
	lease.TimeUsed = time.Duration(usedMillis) * time.Millisecond
	// A live question belongs to a running step, and whatever step asked it is gone.
	return lease, exec(ctx, tx, `DELETE FROM approvals WHERE execution = $1 AND live AND decision IS NULL`, r.ID)
}

// Renew extends an owner's leases on the given executions. It returns the ids of those that it still holds.
func (s *Store) Renew(ctx context.Context, owner string, ids []string) ([]string, error) {
	var p params
	statement := `UPDATE executions SET lease_until = ` + s.dialect.now + ` + ` + p.add(s.leaseTime.Milliseconds()) + `
		WHERE id IN ` + p.list(ids) + ` AND status = 'running' AND owner = ` + p.add(owner) + ` RETURNING id`
	return queryAll(ctx, s.writer, oneColumn[string], statement, p...)
}

// CancelRequests returns the ids of the executions that an owner has been asked to stop.
func (s *Store) CancelRequests(ctx context.Context, owner string) ([]string, error) {
	return queryAll(ctx, s.reader, oneColumn[string], `SELECT id FROM executions WHERE status = 'running' AND owner = $1 AND cancel`, owner)
}
