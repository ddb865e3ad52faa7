package worker

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// conflictError is an [execution.ErrConflict] with a message of its own.
type conflictError string

func conflictf(format string, args ...any) error { return conflictError(fmt.Sprintf(format, args...)) }

func (e conflictError) Error() string { return string(e) }
func (conflictError) Unwrap() error   { return execution.ErrConflict }

// Cancel ends an execution. One that is running is only asked to stop, and is returned as it is.
func (w *Worker) Cancel(ctx context.Context, id string) (execution.Execution, error) {
	defer w.cancelSegment(id)
	return w.update(ctx, id, func(tx store.Tx, row *store.Row) error {
		switch {
		case row.Status == execution.Cancelled:
			return nil
		case row.Status.Ended():
			return conflictf("execution %s has already ended, with the status %s", id, row.Status)
		}
		if row.Night != "" {
			if err := tx.ClearFingerprint(ctx, id); err != nil {
				return err
			}
		}
		return w.cancelRow(ctx, tx, row, cancelledDetail)
	})
}

// checkResumable says why an execution cannot go on. A step of n8n's can go on only in the process
// that began it, which passes isOwnStep.
func checkResumable(e execution.Execution, isOwnStep bool) error {
	switch {
	case e.Status == execution.Running:
		return conflictf("execution %s is still running", e.ID)
	case e.Status == execution.Success:
		return conflictf("execution %s has succeeded, so there is nothing to resume", e.ID)
	case e.Origin == execution.FromN8N && !isOwnStep:
		return conflictf("execution %s is a step of n8n's, which has its input and its credentials; run it again there", e.ID)
	}
	return nil
}

// Requeue has the workers go on with an execution that is interrupted or waiting, has failed or was
// cancelled. A local execution is left to the servers on its own machine.
func (w *Worker) Requeue(ctx context.Context, id string) (execution.Execution, error) {
	defer w.SweepSoon()
	return w.update(ctx, id, func(tx store.Tx, row *store.Row) error {
		if err := checkResumable(row.Execution, false); err != nil {
			return err
		}
		if row.Status == execution.Queued {
			return nil
		}
		row.Takeovers = 0
		row.Needs = nil
		if !row.Origin.Local() {
			return w.setStatus(ctx, tx, row, execution.Queued, "")
		}
		row.WaitingFor = node.WaitForWorker
		if err := w.setStatus(ctx, tx, row, execution.Waiting, "waiting for a server on "+row.Host+" to resume it"); err != nil {
			return err
		}
		return tx.MakeDue(ctx, id)
	})
}

// Interrupt leaves a waiting execution to a person, because it cannot be resumed as it is. It does
// nothing if the execution is not waiting, or has moved on since it was read.
func (w *Worker) Interrupt(ctx context.Context, e execution.Execution, why string) error {
	if e.Status != execution.Waiting {
		return nil
	}
	var isCurrent bool
	interrupted, err := w.update(ctx, e.ID, func(tx store.Tx, row *store.Row) error {
		isCurrent = row.Epoch == e.Epoch && row.Status == e.Status
		if !isCurrent {
			return nil
		}
		return w.setStatus(ctx, tx, row, execution.Interrupted, why)
	})
	if err == nil && isCurrent {
		w.announceStop(interrupted)
	}
	return err
}

// update runs f on a locked row in a transaction, and returns the execution as f has left it.
func (w *Worker) update(ctx context.Context, id string, f func(store.Tx, *store.Row) error) (execution.Execution, error) {
	var row store.Row
	err := w.store.Write(ctx, func(tx store.Tx) (err error) {
		row, err = tx.LockRow(ctx, id)
		if err != nil {
			return err
		}
		return f(tx, &row)
	})
	return row.Execution, err
}

// setStatusIfCurrent changes the status of an execution, unless it has moved on since it was read.
func (w *Worker) setStatusIfCurrent(ctx context.Context, e execution.Execution, status execution.Status, detail string) error {
	_, err := w.update(ctx, e.ID, func(tx store.Tx, row *store.Row) error {
		if row.Epoch != e.Epoch || row.Status != e.Status {
			return nil
		}
		return w.setStatus(ctx, tx, row, status, detail)
	})
	return err
}

// setStatus changes the status of a locked row, and gives a job to whatever can run as a result.
func (w *Worker) setStatus(ctx context.Context, tx store.Tx, row *store.Row, status execution.Status, detail string) error {
	// An execution that counts against its concurrency limit keeps its turn when it is queued again.
	hadTurn := row.Status == execution.Running || row.Status == execution.Queued && row.Job != 0
	if err := tx.SetStatus(ctx, row, status, detail); err != nil {
		return err
	}
	if err := w.cancelTasksOf(ctx, tx, row.Execution); err != nil {
		return err
	}
	forWorkers := status == execution.Queued && !row.Origin.Local()
	if forWorkers && w.Serving() && (hadTurn || row.ConcurrencyKey == "") {
		return w.queue.Insert(ctx, tx, *row)
	}
	return w.dispatchHeldBack(ctx, tx, row.ConcurrencyKey)
}

// dispatchHeldBack gives jobs to the executions that a concurrency limit has held back, as far as there
// is room now. A process that is not serving leaves that to the sweep of one that is.
func (w *Worker) dispatchHeldBack(ctx context.Context, tx store.Tx, concurrencyKey string) error {
	if concurrencyKey == "" || !w.Serving() {
		return nil
	}
	return w.dispatch(ctx, tx, concurrencyKey)
}

// dispatch gives jobs to the queued executions with a concurrency key that can have one.
func (w *Worker) dispatch(ctx context.Context, tx store.Tx, concurrencyKey string) error {
	rows, err := tx.Dispatchable(ctx, concurrencyKey)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if err := w.queue.Insert(ctx, tx, row); err != nil {
			return err
		}
	}
	return nil
}
