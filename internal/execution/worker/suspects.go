package worker

// An execution that kills its process takes with it all that run beside it, and nothing shows which of
// them it was. So those that have lost several processes in a row wait, and are woken one at a time. The
// others are then not set aside with the one that is to blame.

import (
	"context"
	"errors"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

const (
	// suspectAfter is after how many deaths in a row an execution is a suspect.
	suspectAfter = 3
	// maxSuspectTurn is how long one suspect keeps the others waiting, since a step may take hours.
	maxSuspectTurn = 10 * time.Minute

	suspectDetail = "it has lost several processes in a row, and waits to run apart from the others that have"
)

// wakeNextSuspect queues the oldest suspect that waits, unless it is still another's turn.
func (w *Worker) wakeNextSuspect(ctx context.Context) error {
	suspects := store.Suspects{Takeovers: suspectAfter, Turn: maxSuspectTurn}
	// Nearly every sweep finds none, and so need not begin a transaction.
	isDue, err := w.store.SuspectIsDue(ctx, suspects)
	if err != nil || !isDue {
		return err
	}
	err = w.store.Write(ctx, func(tx store.Tx) error {
		row, err := tx.BeginSuspectTurn(ctx, suspects)
		if err != nil {
			return err
		}
		return w.setStatus(ctx, tx, &row, execution.Queued, "")
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil // Another worker was quicker.
	}
	return err
}
