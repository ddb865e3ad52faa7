package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// maxTakeovers ends an execution that kills each worker that runs it.
const maxTakeovers = 5

// ErrConflict is wrapped by the error for a request that an execution's status rules out.
var ErrConflict = errors.New("its status does not allow that")

type conflict string

func (c conflict) Error() string { return string(c) }
func (conflict) Unwrap() error   { return ErrConflict }

// change runs f on an execution that is held, and returns it as f left it.
func (w *Worker) change(ctx context.Context, id string, f func(store.Tx, *store.Execution) error) (e store.Execution, err error) {
	err = w.store.Write(ctx, func(tx store.Tx) (err error) {
		if e, err = tx.Hold(ctx, id); err != nil {
			return err
		}
		return f(tx, &e)
	})
	return e, err
}

// move gives an execution another status, and its lane's next one a job if there is room.
func (w *Worker) move(ctx context.Context, tx store.Tx, e *store.Execution, status store.Status, detail string) error {
	hadPlace := e.Status == store.Running || e.Status == store.Queued && e.Job != 0
	if err := tx.Move(ctx, e, status, detail); err != nil {
		return err
	} else if status == store.Queued && w.queue != nil && e.Host == "" && (hadPlace || e.Lane == "") {
		return w.queue.Insert(ctx, tx, *e)
	}
	return w.admit(ctx, tx, e.Lane)
}

// admit gives jobs to as many of a lane's executions as it has room for. A process that has
// no queue leaves that to the sweep of one that has.
func (w *Worker) admit(ctx context.Context, tx store.Tx, lane string) error {
	if lane == "" || w.queue == nil {
		return nil
	}
	return w.dispatch(ctx, tx, lane)
}

func (w *Worker) dispatch(ctx context.Context, tx store.Tx, lane string) error {
	executions, err := tx.Admissible(ctx, lane)
	for i := 0; i < len(executions) && err == nil; i++ {
		err = w.queue.Insert(ctx, tx, executions[i])
	}
	return err
}

// Cancel ends an execution. One that is running is asked to stop, and is returned as it is.
func (w *Worker) Cancel(ctx context.Context, id string) (store.Execution, error) {
	defer w.Interrupt(id)
	return w.change(ctx, id, func(tx store.Tx, e *store.Execution) error {
		switch {
		case e.Status == store.Running:
			return tx.AskToCancel(ctx, id)
		case e.Status == store.Cancelled:
			return nil
		case e.Status.Ended():
			return conflict(fmt.Sprintf("execution %s has already ended, with the status %s", id, e.Status))
		}
		return w.move(ctx, tx, e, store.Cancelled, wasCancelled)
	})
}

func resumable(e *store.Execution) error {
	switch {
	case e.Status == store.Running:
		return conflict(fmt.Sprintf("execution %s is still running", e.ID))
	case e.Status == store.Success:
		return conflict(fmt.Sprintf("execution %s has succeeded, so there is nothing to resume", e.ID))
	case e.Mode == store.StepMode:
		return conflict(fmt.Sprintf("execution %s is a step of n8n's, which has its input and its credentials; run it again there", e.ID))
	}
	return nil
}

// Requeue has the workers go on with an execution that is interrupted, has failed or was
// cancelled. A run by hand is left to the servers of its own machine.
func (w *Worker) Requeue(ctx context.Context, id string) (store.Execution, error) {
	defer w.Nudge()
	return w.change(ctx, id, func(tx store.Tx, e *store.Execution) error {
		if err := resumable(e); err != nil || e.Status == store.Queued {
			return err
		}
		if e.Takeovers, e.Needs = 0, ""; e.Host == "" {
			return w.move(ctx, tx, e, store.Queued, "")
		} else if err := w.move(ctx, tx, e, store.Waiting, "waiting for a server on "+e.Host+" to resume it"); err != nil {
			return err
		}
		return tx.MakeDue(ctx, id)
	})
}

// Resume runs the next leg of an execution in this process, as a run by hand, unless someone
// has moved it on since it was read. Ending ctx cancels it.
func (w *Worker) Resume(ctx context.Context, was store.Execution, observe func(node.Event)) (Outcome, error) {
	var lease *store.Lease
	if err := w.owner.arrive(); err != nil {
		return Outcome{}, err
	}
	if was.Host == "" && w.home.SharesDatabase() { // the workers may have to go on with what this leg seals
		if _, err := w.store.SharedKey(ctx); err != nil {
			return Outcome{}, err
		}
	}
	_, err := w.change(ctx, was.ID, func(tx store.Tx, e *store.Execution) (err error) {
		if err = resumable(e); err == nil && e.Epoch != was.Epoch {
			err = conflict(fmt.Sprintf("another process has just gone on with execution %s", e.ID))
		} else if err == nil {
			lease, err = tx.Claim(ctx, *e, w.owner.id, "")
		}
		return err
	})
	if err != nil {
		return Outcome{}, err
	}
	leg := w.newLeg(ctx, lease)
	leg.byHand = true
	run, _ := leg.prepare(nil, observe) // running reports it
	run()
	return leg.Outcome, nil
}

// Strand leaves a waiting execution to a person, since it cannot be resumed as it is.
func (w *Worker) Strand(ctx context.Context, was store.Execution, why string) error {
	_, err := w.change(ctx, was.ID, func(tx store.Tx, e *store.Execution) error {
		if e.Epoch != was.Epoch || e.Status != store.Waiting {
			return nil
		}
		return w.move(ctx, tx, e, store.Interrupted, why)
	})
	return err
}

// RanHere reports whether an execution was run by hand on this machine. With SQLite there is no
// other, whatever it was called then.
func (w *Worker) RanHere(e store.Execution) bool {
	return e.Host == w.host || e.Host != "" && !w.store.Shared()
}

// Reap takes executions away from owners on this machine that have died. With expired, it
// also takes those whose lease has run out.
func (w *Worker) Reap(ctx context.Context, expired bool) error {
	alive := w.owner.others() // first, since one that is dead begins nothing more
	running, err := w.store.Executions(ctx, store.Filter{Status: store.Running})
	if err != nil {
		return err
	}
	lost := func(e *store.Execution) bool {
		lives, local := alive[e.Owner]
		switch {
		case e.Status != store.Running || e.Owner == w.owner.id && w.leg(e.ID) != nil:
			return false
		case local && (!lives || e.Host != "" || !w.store.Shared()): // it may have been suspended, by Ctrl-Z or a closed lid
			return !lives
		}
		return expired && e.Expired
	}
	for _, found := range running {
		if !lost(&found) {
			continue
		}
		_, err := w.change(ctx, found.ID, func(tx store.Tx, e *store.Execution) error {
			if !lost(e) {
				return nil
			}
			return w.takeOver(ctx, tx, e)
		})
		if err != nil {
			return err
		}
	}
	for id, lives := range alive {
		if !lives {
			w.owner.forget(id)
		}
	}
	return nil
}

func (w *Worker) takeOver(ctx context.Context, tx store.Tx, e *store.Execution) error {
	status, detail := store.Interrupted, "the process that was running it is gone"
	switch e.Takeovers++; {
	case e.Cancel:
		status, detail = store.Cancelled, wasCancelled
	case e.Doubt:
		detail += inDoubt
	case e.Takeovers >= maxTakeovers:
		detail = fmt.Sprintf("%d processes in a row have died while running it", maxTakeovers)
	case e.Host == "":
		status = store.Queued
	}
	w.log.Warn("an execution has lost its worker", "execution", e.ID, "workflow", e.Workflow, "worker", e.Worker, "status", status)
	return w.move(ctx, tx, e, status, detail)
}
