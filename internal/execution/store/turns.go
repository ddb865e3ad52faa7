package store

import (
	"context"
	"fmt"
)

// A job only stands for a free slot among those for its labels. The slot goes to each workflow in turn,
// so that one with a long backlog does not keep the others waiting. The execution that had the job
// then gets the job of the one that has gone first.

// LockByJob locks and returns the queued execution that has a job, or fails with [ErrNotFound]. Other
// callers wait until the transaction ends, so that no job changes hands meanwhile.
func (tx Tx) LockByJob(ctx context.Context, job int64) (Row, error) {
	if err := tx.lockName(ctx, "turns"); err != nil {
		return Row{}, err
	}
	rows, err := tx.store.queryRows(ctx, tx, `WHERE status = 'queued' AND job = $1 LIMIT 1`+tx.store.dialect.forUpdate, job)
	if err != nil {
		return Row{}, err
	}
	if len(rows) == 0 {
		return Row{}, fmt.Errorf("the execution of job %d: %w", job, ErrNotFound)
	}
	return rows[0], nil
}

// GiveWay returns the execution whose turn it is to use the job of one that [Tx.LockByJob] has returned.
// That is the oldest of the workflow whose name follows lastWorkflow, and may be the same one.
func (tx Tx) GiveWay(ctx context.Context, holder Row, lastWorkflow string) (Row, error) {
	// Most executions have ended, so "workflow || ''" steers the database to the index on status.
	id, err := queryOne(ctx, tx, oneColumn[string], `
		SELECT id FROM executions WHERE status = 'queued' AND job <> 0 AND needs = $1
		ORDER BY workflow || '' <= $2, workflow || '', id LIMIT 1`+tx.store.dialect.skipLocked,
		joinLabels(holder.Needs), lastWorkflow)
	if err != nil || id == holder.ID {
		return holder, err
	}
	next, err := tx.LockRow(ctx, id)
	if err != nil {
		return Row{}, err
	}
	if err := tx.SetJob(ctx, holder.ID, next.Job); err != nil {
		return Row{}, err
	}
	next.Job = holder.Job
	return next, tx.SetJob(ctx, next.ID, next.Job)
}

// JournalBytes returns how much a segment reads when it resumes an execution.
func (s *Store) JournalBytes(ctx context.Context, id string) (int64, error) {
	return queryOne(ctx, s.reader, oneColumn[int64], `SELECT COALESCE(SUM(octet_length(entries)), 0) FROM journal WHERE execution = $1`, id)
}
