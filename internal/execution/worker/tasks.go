package worker

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

// CancelTasks cancels those tasks of a night that have not ended. Unlike a task that a person has
// cancelled, each goes on if its night is resumed, or if a later night has the same task.
func (w *Worker) CancelTasks(ctx context.Context, night, why string) error {
	return w.store.Write(ctx, func(tx store.Tx) error { return w.cancelTasks(ctx, tx, night, why) })
}

// cancelTasksOf passes the cancelling of an execution on to its tasks, if it is a night.
func (w *Worker) cancelTasksOf(ctx context.Context, tx store.Tx, e execution.Execution) error {
	if e.Status != execution.Cancelled {
		return nil
	}
	return w.cancelTasks(ctx, tx, e.ID, "its night was cancelled")
}

func (w *Worker) cancelTasks(ctx context.Context, tx store.Tx, night, why string) error {
	tasks, err := tx.LockOpenTasks(ctx, night)
	if err != nil {
		return err
	}
	for _, task := range tasks {
		if err := w.cancelRow(ctx, tx, &task, why); err != nil {
			return err
		}
	}
	return nil
}

// cancelRow cancels a locked row that has not ended. If it is running, it is only asked to stop.
func (w *Worker) cancelRow(ctx context.Context, tx store.Tx, row *store.Row, why string) error {
	if row.Status == execution.Running {
		return tx.RequestCancel(ctx, row.ID)
	}
	return w.setStatus(ctx, tx, row, execution.Cancelled, why)
}
