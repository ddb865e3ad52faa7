package store

import (
	"context"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// Row is an execution together with what workers need to schedule it. It stays within the packages
// below internal/execution, and everything above sees only the embedded Execution.
type Row struct {
	execution.Execution

	// Of the executions with one ConcurrencyKey, only ConcurrencyLimit run at a time. The empty key
	// has no limit. The columns are named lane and lane_limit.
	ConcurrencyKey   string
	ConcurrencyLimit int
	// Needs lists the labels that a worker must have to run the next segment.
	Needs []string
	// Job is the queue's id for the next segment, or 0 while that has none.
	Job int64

	// Owner is the process that holds the lease, or that held it last.
	Owner string
	// LeaseExpired goes by the database's clock.
	LeaseExpired    bool
	CancelRequested bool
	// Takeovers counts the processes that have died since the execution last waited, or finished a step with side effects.
	Takeovers int

	// NightLimits is set for a task of a night.
	NightLimits *node.Night

	// pages is how many commits the journal has.
	pages int64
}

// selectRows returns the start of a query for rows. Its columns are in the order of [rowFields].
func (s *Store) selectRows() string {
	return `SELECT id, workflow, title, status, waiting_for, origin, mode, step, detail, worker,
		created_at, finished_at, wake_at,
		definition, start, host, doubt, epoch,
		lane, lane_limit, needs, job,
		COALESCE(night, ''), night_limits, COALESCE(fingerprint, ''),
		COALESCE(dismissed_end = finished_at, FALSE), pull_request,
		owner, lease_until < ` + s.dialect.now + `, cancel, takeovers, pages
		FROM executions `
}

func rowFields(r *Row) []any {
	return []any{
		&r.ID, &r.Workflow, &r.Title, &r.Status, &r.WaitingFor, &r.Origin, &r.Mode, &r.Step, &r.Detail, &r.Worker,
		timeColumn{&r.Created}, timeColumn{&r.Finished}, timeColumn{&r.Wake},
		&r.Definition, &r.StartNode, &r.Host, &r.InDoubt, &r.Epoch,
		&r.ConcurrencyKey, &r.ConcurrencyLimit, labelsColumn{&r.Needs}, &r.Job,
		&r.Night, jsonColumn{&r.NightLimits}, &r.Fingerprint,
		&r.Dismissed, &r.PullRequest,
		&r.Owner, &r.LeaseExpired, &r.CancelRequested, &r.Takeovers, &r.pages,
	}
}

func (s *Store) queryRows(ctx context.Context, db database, clauses string, args ...any) ([]Row, error) {
	rows, err := queryAll(ctx, db, rowFields, s.selectRows()+clauses, args...)
	if err != nil {
		return nil, fmt.Errorf("read the executions: %w", err)
	}
	return rows, nil
}

func (s *Store) queryRow(ctx context.Context, db database, id, locking string) (Row, error) {
	rows, err := s.queryRows(ctx, db, `WHERE id = $1`+locking, text(id))
	if err != nil {
		return Row{}, err
	}
	if len(rows) == 0 {
		return Row{}, fmt.Errorf("execution %q: %w", id, ErrNotFound)
	}
	return rows[0], nil
}

// Row returns one execution.
func (s *Store) Row(ctx context.Context, id string) (Row, error) {
	return s.queryRow(ctx, s.reader, id, "")
}

// LockRow reads an execution, which nobody else can change until the transaction ends.
func (tx Tx) LockRow(ctx context.Context, id string) (Row, error) {
	return tx.store.queryRow(ctx, tx, id, tx.store.dialect.forUpdate)
}

// Rows lists executions, newest first.
func (s *Store) Rows(ctx context.Context, f execution.Filter) ([]Row, error) {
	var c conditions
	c.addIf(f.Workflow != "", "workflow =", text(f.Workflow))
	c.addIf(f.Namespace != "", fmt.Sprintf("substr(workflow, 1, %d) =", len(f.Namespace)), text(f.Namespace))
	c.addIf(f.Status != "", "status =", text(string(f.Status)))
	c.addIf(f.Origin != "", "origin =", text(string(f.Origin)))
	c.addIf(f.Night != "", "night =", text(f.Night))
	c.addIf(f.Fingerprint != "", "fingerprint =", text(f.Fingerprint))
	c.addIf(f.Before != "", "id <", text(f.Before))
	c.addIf(f.After != "", "id >", text(f.After))
	if f.AbbreviatedID != "" {
		c.parts = append(c.parts, abbreviates(&c.params, text(f.AbbreviatedID)))
	}
	clauses := c.where() + ` ORDER BY id DESC`
	if f.Limit > 0 {
		clauses += fmt.Sprint(` LIMIT `, f.Limit)
	}
	return s.queryRows(ctx, s.reader, clauses, c.params...)
}

// abbreviates returns the condition that [execution.Abbreviates] describes. It reads only the index
// of the ids, and for a whole id only one entry of that.
func abbreviates(p *params, part string) string {
	const idLength = 36
	given := p.add(part)
	if len(part) >= idLength {
		return "id = " + given
	}
	const query = "id IN (SELECT id FROM executions WHERE %s IN (substr(id, 1, %d), substr(id, %d)))"
	return fmt.Sprintf(query, given, len(part), idLength-execution.ShortIDLength+1)
}

// Counts returns how many executions have each status.
func (s *Store) Counts(ctx context.Context) (map[execution.Status]int, error) {
	type group struct {
		status execution.Status
		count  int
	}
	fields := func(g *group) []any { return []any{&g.status, &g.count} }
	groups, err := queryAll(ctx, s.reader, fields, `SELECT status, COUNT(*) FROM executions GROUP BY status`)
	counts := map[execution.Status]int{}
	for _, g := range groups {
		counts[g.status] = g.count
	}
	return counts, err
}

// Response returns what an execution has answered its request with, as JSON, or "".
func (s *Store) Response(ctx context.Context, id string) (string, error) {
	return queryOne(ctx, s.reader, oneColumn[string], `SELECT response FROM executions WHERE id = $1`, id)
}

// resetTimeUsed gives an execution that had ended, and now goes on, its whole executionTimeout again.
const resetTimeUsed = `used_ms = CASE WHEN finished_at IS NULL THEN used_ms ELSE 0 END`

// SetStatus gives a locked row another status, and logs that. It raises the epoch, which ends any
// lease on the execution and makes any job for it stale. It also stores the row's Needs and
// Takeovers and, for the status waiting, its WaitingFor.
func (tx Tx) SetStatus(ctx context.Context, r *Row, status execution.Status, detail string) error {
	r.setStatus(status, detail)
	r.Epoch++
	r.pages++
	r.Job = 0
	r.CancelRequested = false
	r.Wake = time.Time{}
	lastEvent, err := queryOne(ctx, tx, oneColumn[int64], `
		UPDATE executions SET status = $2, waiting_for = $3, detail = $4, finished_at = $5,
			epoch = $6, pages = $7, takeovers = $8, needs = $9,
			job = 0, cancel = FALSE, wake_at = NULL, disk_bytes = NULL, events = events + 1, `+resetTimeUsed+`
		WHERE id = $1 RETURNING events`,
		r.ID, r.Status, r.WaitingFor, r.Detail, millis(r.Finished),
		r.Epoch, r.pages, r.Takeovers, joinLabels(r.Needs))
	if err != nil {
		return err
	}
	return tx.addPage(ctx, r, lastEvent, encodeEvents([]execution.Event{execution.StatusEvent(status, detail)}), "")
}

// setStatus changes the status in memory, along with the fields that follow from it.
func (r *Row) setStatus(status execution.Status, detail string) {
	r.Status = status
	r.Detail = text(detail)
	r.Finished = time.Time{}
	if status.Ended() {
		r.Finished = time.Now().UTC()
	}
	if status != execution.Waiting {
		r.WaitingFor = ""
	}
}

// RequestCancel tells the process that is running an execution to stop it.
func (tx Tx) RequestCancel(ctx context.Context, id string) error {
	return exec(ctx, tx, `UPDATE executions SET cancel = TRUE WHERE id = $1`, id)
}
