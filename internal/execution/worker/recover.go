package worker

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
)

const (
	// maxTakeovers stops an execution that kills each worker that runs it.
	maxTakeovers = 5

	ownerGoneDetail = "the process that was running it is gone"
)

// Recover takes executions away from the processes that have lost them: those on this machine that
// have died, and those whose lease has run out.
func (w *Worker) Recover(ctx context.Context) error { return w.recoverLost(ctx, true) }

// RecoverFromDead is [Worker.Recover] for dead processes on this machine only.
func (w *Worker) RecoverFromDead(ctx context.Context) error { return w.recoverLost(ctx, false) }

func (w *Worker) recoverLost(ctx context.Context, trustExpiry bool) error {
	// The owners are read first. One that is dead by then begins nothing more.
	neighbours := w.owner.neighbours()
	running, err := w.store.Rows(ctx, execution.Filter{Status: execution.Running})
	if err != nil {
		return err
	}
	for _, seen := range running {
		if !w.isLost(seen, neighbours, trustExpiry) {
			continue
		}
		var isStillLost bool
		e, err := w.update(ctx, seen.ID, func(tx store.Tx, row *store.Row) error {
			isStillLost = w.isLost(*row, neighbours, trustExpiry)
			if !isStillLost {
				return nil
			}
			return w.takeOver(ctx, tx, row)
		})
		if err != nil {
			return err
		}
		// Any other process is a person's command, and shows them what it finds.
		if isStillLost && w.Serving() {
			w.announceStop(e)
		}
	}
	for id, alive := range neighbours {
		if alive {
			continue
		}
		if err := w.interruptWaitingSteps(ctx, id); err != nil {
			return err
		}
		w.owner.removeFile(id)
	}
	return nil
}

// isLost reports whether an execution counts as running, although no process is running it.
func (w *Worker) isLost(row store.Row, neighbours map[string]bool, trustExpiry bool) bool {
	if row.Status != execution.Running {
		return false
	}
	if row.Owner == w.owner.id && w.segment(row.ID) != nil {
		return false
	}
	alive, isNeighbour := neighbours[row.Owner]
	if isNeighbour && !alive {
		return true
	}
	// A live process may only be suspended, by Ctrl-Z or a closed lid. It keeps its execution unless
	// a worker on another machine could take that over.
	if isNeighbour && (row.Origin.Local() || !w.store.Shared()) {
		return false
	}
	return trustExpiry && row.LeaseExpired
}

func (w *Worker) takeOver(ctx context.Context, tx store.Tx, row *store.Row) error {
	row.Takeovers++
	status, detail := statusAfterTakeover(*row)
	if status == execution.Waiting {
		row.WaitingFor = node.WaitForWorker
	}
	w.log.Warn("an execution has lost its worker", "execution", row.ID, "workflow", row.Workflow, "worker", row.Worker, "status", status)
	return w.setStatus(ctx, tx, row, status, detail)
}

func statusAfterTakeover(row store.Row) (status execution.Status, detail string) {
	switch {
	case row.CancelRequested:
		return execution.Cancelled, cancelledDetail
	case row.InDoubt:
		return execution.Interrupted, ownerGoneDetail + inDoubtDetail
	case row.Takeovers >= maxTakeovers:
		return execution.Interrupted, fmt.Sprintf("%d processes in a row have died while running it", maxTakeovers)
	case row.Origin.Local():
		return execution.Interrupted, ownerGoneDetail
	case row.Takeovers >= suspectAfter:
		return execution.Waiting, suspectDetail
	}
	return execution.Queued, ownerGoneDetail
}

// interruptWaitingSteps gives up on the steps of n8n's that a dead process was waiting to go on with.
// No other process has their credentials.
func (w *Worker) interruptWaitingSteps(ctx context.Context, deadOwner string) error {
	waiting, err := w.store.Rows(ctx, execution.Filter{Status: execution.Waiting, Origin: execution.FromN8N})
	if err != nil {
		return err
	}
	for _, row := range waiting {
		if row.Owner != deadOwner {
			continue
		}
		if err := w.Interrupt(ctx, row.Execution, ownerGoneDetail); err != nil {
			return err
		}
	}
	return nil
}
