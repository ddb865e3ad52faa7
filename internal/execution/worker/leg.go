package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// abandonment is why a leg was stopped, when nobody wanted the execution cancelled.
type abandonment struct{ error }

func (a abandonment) Unwrap() error { return a.error }

// Leg is a leg that this process is running, or has run. It implements [journal.Leg].
type Leg struct {
	ID string
	// Done is closed once Outcome has been set.
	Done chan struct{}
	Outcome
	// Responded is closed once Response has been set and stored.
	Responded chan struct{}
	Response  *node.Response

	worker  *Worker
	lease   *store.Lease
	stage   Stage
	byHand  bool
	slot    string // the needs of the job that it has a place for
	journal *journal.Journal
	ctx     context.Context
	stop    context.CancelCauseFunc
	renewed atomic.Pointer[time.Time] // nil until the lease has been stored
	handing sync.Once
	next    *string // what the next leg needs, if this one hands over
}

// Outcome is how a leg ended.
type Outcome struct {
	store.Execution
	// Items is the result, if the execution has succeeded. Its secrets are masked.
	Items []value.Item
	// FailedItem is as in [engine.Result].
	FailedItem *value.Object
	// Cause is the error that it has failed with, which may hold secrets.
	Cause error
	// Err is set if the end could not be stored. The execution is then as it was last stored,
	// until its lease is found to be dead.
	Err error
}

// newLeg takes charge of a lease. Ending ctx cancels the execution.
func (w *Worker) newLeg(ctx context.Context, lease *store.Lease) *Leg {
	leg := &Leg{ID: lease.ID, Done: make(chan struct{}), Responded: make(chan struct{}), worker: w, lease: lease, stage: w.stage, byHand: lease.Host != "", slot: lease.Needs}
	leg.ctx, leg.stop = context.WithCancelCause(ctx)
	if !lease.Unborn() {
		leg.renewed.Store(new(time.Now()))
	}
	w.keeping.Do(w.keep)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.legs[leg.ID] = leg
	return leg
}

func (leg *Leg) release() {
	leg.stop(nil)
	w := leg.worker
	if leg.Err != nil {
		w.owner.indebted.Store(true)
	}
	if w.mu.Lock(); w.legs[leg.ID] == leg { // the next may have begun
		delete(w.legs, leg.ID)
	}
	w.mu.Unlock()
	close(leg.Done)
}

// prepare returns the function that runs the leg to its end. If it fails, so will that, and
// it says so in the journal.
func (leg *Leg) prepare(input []value.Item, observe func(node.Event)) (run func(), _ error) {
	w, lease := leg.worker, leg.lease
	plan, options, stageErr := leg.stage(leg.ctx, lease.Frozen(), lease.Start)
	options.ID, options.Dir, options.Blobs, options.Used = lease.ID, w.home.Execution(lease.ID), w.home.Blobs(lease.ID), lease.Used
	options.Redactor = options.Redactor.Child() // for the secrets that only this execution has
	j, err := journal.Open(leg.ctx, w.store, lease, leg, journal.NewFiles(w.store, lease.ID, options.Dir), options.Redactor, input)
	err = errors.Join(stageErr, err, w.owner.arrive())
	leg.journal, options.Journal, options.States, options.Input = j, j, j, j.Past().Input
	options.Observe = func(e node.Event) {
		if j.Observe(e); observe != nil {
			observe(e)
		}
	}
	if !leg.byHand {
		options.Mode = lease.Mode
	}
	return func() {
		defer leg.release()
		switch {
		case store.Unreachable(err):
			leg.Execution, leg.Err = lease.Execution, err
		case err != nil:
			leg.finish(engine.Result{Status: engine.Error, Error: options.Redactor.Text(err.Error())})
		default:
			leg.finish(plan.Run(leg.ctx, options))
		}
	}, err
}

// finish stores the end of the leg, together with the job for the next.
func (leg *Leg) finish(result engine.Result) {
	w, ctx := leg.worker, context.WithoutCancel(leg.ctx)
	c := store.Change{Status: store.Status(result.Status), Detail: result.Error}
	leg.Cause, leg.FailedItem = result.Cause, result.FailedItem
	switch cause := context.Cause(leg.ctx); {
	case result.Status == engine.Success:
		leg.Items = result.Items
		_ = syscall.Rmdir(w.home.Execution(leg.ID)) // unless a step has kept something there
	case leg.Abandoned() && leg.journal.InDoubt():
		c.Status, c.Detail = store.Interrupted, cause.Error()+inDoubt
	case leg.Abandoned() && leg.byHand:
		c.Status, c.Detail = store.Interrupted, cause.Error()
	case leg.Abandoned():
		c.Status, c.Detail = store.Queued, cause.Error()
	case result.Status == engine.Paused && leg.next != nil:
		c.Status, c.Detail, c.Needs = store.Queued, result.Pause.Detail, *leg.next
	case result.Status == engine.Paused:
		c.Status, c.Detail, c.Wake = store.Waiting, result.Pause.Detail, result.Pause.Until
	}
	var cancelled *store.Execution
	c.Also = func(tx store.Tx, e store.Execution) error {
		if cancelled = nil; c.Status.Ended() {
			return w.admit(ctx, tx, e.Lane)
		}
		e, err := tx.Hold(ctx, e.ID)
		switch {
		case err != nil:
			return err
		case e.Cancel: // too late for this leg to notice
			cancelled = &e
			return w.move(ctx, tx, &e, store.Cancelled, wasCancelled)
		case e.Status == store.Queued && w.queue != nil:
			return w.queue.Insert(ctx, tx, e)
		}
		return w.admit(ctx, tx, e.Lane)
	}
	if leg.Execution, leg.Err = leg.journal.End(ctx, c); leg.Err != nil {
		w.log.Error("store the end of a leg", "execution", leg.ID, "error", leg.Err)
		return
	} else if leg.Wake = c.Wake; cancelled != nil {
		leg.Execution = *cancelled
	}
	w.log.Debug("a leg has ended", "execution", leg.ID, "workflow", leg.Workflow, "status", leg.Status)
	if leg.Status == store.Error || leg.Status == store.Interrupted {
		w.log.Warn("an execution needs attention", "execution", leg.ID, "workflow", leg.Workflow, "status", leg.Status, "detail", leg.Detail)
	} else if !leg.Status.Ended() {
		w.Nudge()
	}
}

const (
	inDoubt      = ", and what the running step has done is not known"
	wasCancelled = "the execution was cancelled"
)

// checkLease stops the leg if its lease may be about to run out. On one machine there is no
// need, since the others can see that the process is alive.
func (leg *Leg) checkLease() error {
	if renewed := leg.renewed.Load(); renewed != nil && leg.worker.store.Shared() && time.Since(*renewed) > patience {
		leg.stop(abandonment{fmt.Errorf("the worker was out of touch with the database for %v", patience)})
	}
	return context.Cause(leg.ctx)
}

// Proceed implements [journal.Leg].
func (leg *Leg) Proceed() error {
	if err := leg.checkLease(); err != nil {
		return err
	} else if leg.worker.draining.Load() {
		return leg.handOver("", "its worker is shutting down")
	}
	return nil
}

func (leg *Leg) handOver(needs, reason string) error {
	leg.handing.Do(func() { leg.next = &needs })
	return &node.Pause{Reason: node.WaitForWorker, Detail: reason}
}

// Abandoned implements [journal.Leg].
func (leg *Leg) Abandoned() bool {
	_, ok := errors.AsType[abandonment](context.Cause(leg.ctx))
	return ok
}

// Broken implements [journal.Leg].
func (leg *Leg) Broken(err error) { leg.stop(abandonment{err}) }

// Stored implements [journal.Leg].
func (leg *Leg) Stored(response *node.Response) {
	leg.renewed.CompareAndSwap(nil, new(time.Now()))
	if response != nil {
		leg.Response = response
		close(leg.Responded)
	}
}
