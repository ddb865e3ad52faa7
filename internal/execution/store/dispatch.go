package store

import (
	"context"
	"fmt"
)

const (
	// batchSize is how many rows of one kind a sweep or a pruning takes on at a time.
	batchSize = 500
	// dispatchSize is how many executions get a job in one transaction.
	dispatchSize = 50
)

// Due lists the waiting executions whose time has come: those of workers, and the local ones of one host.
func (s *Store) Due(ctx context.Context, host string) ([]Row, error) {
	// Most waiting executions are not due, so "status || ''" steers the database to the index on wake_at.
	return s.queryRows(ctx, s.reader, `WHERE id IN (
		SELECT id FROM executions WHERE wake_at <= `+s.dialect.now+` AND status || '' = 'waiting' AND host IN ('', $1)
		ORDER BY wake_at LIMIT $2)`, host, batchSize)
}

// MakeDue ends an execution's wait. If it is running, that is the next wait that it begins.
func (tx Tx) MakeDue(ctx context.Context, id string) error {
	return exec(ctx, tx, `UPDATE executions SET wake_at = `+tx.store.dialect.now+` WHERE id = $1`, id)
}

// QueueGroup is a set of queued executions that need the same worker labels and share a concurrency key.
type QueueGroup struct {
	Needs          []string
	ConcurrencyKey string
	// HasJob is false for executions that have not been given to the queue yet.
	HasJob bool
}

// QueueGroups lists the groups that have an execution.
func (s *Store) QueueGroups(ctx context.Context) ([]QueueGroup, error) {
	fields := func(g *QueueGroup) []any { return []any{labelsColumn{&g.Needs}, &g.ConcurrencyKey, &g.HasJob} }
	return queryAll(ctx, s.reader, fields, `SELECT DISTINCT needs, lane, job <> 0 FROM executions WHERE status = 'queued' AND host = ''`)
}

// Unclaimed lists the queued executions whose job has ended, or was fetched more than a lease ago.
// Their worker died, or lost the database, before it could claim them.
func (s *Store) Unclaimed(ctx context.Context) ([]Row, error) {
	leaseAgo := fmt.Sprintf(s.dialect.secondsAgo, s.leaseTime.Seconds())
	return s.queryRows(ctx, s.reader, `WHERE status = 'queued' AND job <> 0 AND NOT EXISTS (
		SELECT 1 FROM river_job j
		WHERE j.id = job AND (j.state = 'available' OR j.state = 'running' AND j.attempted_at > `+leaseAgo+`)
	) LIMIT $1`, batchSize)
}

// Dispatchable locks and returns, oldest first, the queued executions with a concurrency key that
// have no job, as far as their limit has room for them. The empty key has no limit.
func (tx Tx) Dispatchable(ctx context.Context, concurrencyKey string) ([]Row, error) {
	if concurrencyKey == "" {
		return tx.lockJobless(ctx, `lane = '' AND host = ''`)
	}
	concurrencyKey = text(concurrencyKey)
	if err := tx.lockName(ctx, "lane "+concurrencyKey); err != nil {
		return nil, err
	}
	// The index on lane leaves out the empty key, and is used only if the query does so too.
	const hasKey = `lane = $1 AND lane <> '' AND host = ''`
	active, err := queryOne(ctx, tx, oneColumn[int], `
		SELECT COUNT(*) FROM executions
		WHERE `+hasKey+` AND status IN ('running', 'queued') AND (status = 'running' OR job <> 0)`, concurrencyKey)
	if err != nil {
		return nil, err
	}
	rows, err := tx.lockJobless(ctx, hasKey, concurrencyKey)
	for i, row := range rows {
		if active+i >= row.ConcurrencyLimit {
			return rows[:i], nil
		}
	}
	return rows, err
}

// lockJobless skips rows that are locked, since whoever has one may be waiting for its concurrency key.
func (tx Tx) lockJobless(ctx context.Context, condition string, args ...any) ([]Row, error) {
	clauses := fmt.Sprintf(`WHERE %s AND status = 'queued' AND job = 0 ORDER BY id LIMIT %d`, condition, dispatchSize)
	return tx.store.queryRows(ctx, tx, clauses+tx.store.dialect.skipLocked, args...)
}

// SetJob notes the job that will run the next segment of an execution.
func (tx Tx) SetJob(ctx context.Context, id string, job int64) error {
	return exec(ctx, tx, `UPDATE executions SET job = $2 WHERE id = $1`, id, job)
}

// Backlog counts a workflow's queued executions. Other callers wait until the transaction ends.
func (tx Tx) Backlog(ctx context.Context, workflow string) (int, error) {
	if err := tx.lockName(ctx, "backlog "+workflow); err != nil {
		return 0, err
	}
	// Most of a workflow's executions have ended, so "workflow || ''" steers the database to the index on status.
	const query = `SELECT COUNT(*) FROM executions WHERE status = 'queued' AND workflow || '' = $1`
	return queryOne(ctx, tx, oneColumn[int], query, text(workflow))
}
