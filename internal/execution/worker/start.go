package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// NewID returns the id for a new execution. Later ones sort after earlier ones.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// Request asks for a new execution.
type Request struct {
	// ID is from [NewID], or empty for a new one. Binary data of Input must be in the blob
	// store of that id.
	ID string
	// Workflow names it for people. Limits and deliveries are counted by this name too.
	Workflow   string
	Definition *store.Definition
	// Start is the node to start at, and Input its items. Nil means one empty item.
	Start string
	Input []value.Item
	// Mode is what $execution.mode gives, such as "webhook" or "trigger".
	Mode string

	// The rest is for a server.

	// Delivery, if set, makes a second request with the same one fail with [store.Repeated].
	Delivery string
	// Also, if set, is done in the transaction that creates the execution. If it fails, there
	// is no execution.
	Also func(store.Tx) error
	// Unacknowledged means that the caller tells nobody of the execution until its leg has
	// responded or ended. It then need not be stored before its first step that reaches outside.
	Unacknowledged bool
}

// ErrBacklog is wrapped by the error for a workflow that has too many executions queued.
var ErrBacklog = errors.New("too many executions are queued")

func (w *Worker) newLease(r Request) *store.Lease {
	if r.ID == "" {
		r.ID = NewID()
	}
	return store.NewLease(store.Execution{ID: r.ID, Workflow: r.Workflow, Start: r.Start, Mode: r.Mode, Owner: w.owner.id, Worker: w.Name}, r.Definition, r.Delivery)
}

// Run runs a new execution by hand, until it ends or has to wait. Ending ctx cancels it.
func (w *Worker) Run(ctx context.Context, r Request, observe func(node.Event)) Outcome {
	return w.runByHand(ctx, r, w.stage, observe)
}

func (w *Worker) runByHand(ctx context.Context, r Request, stage Stage, observe func(node.Event)) Outcome {
	lease := w.newLease(r)
	lease.Host = w.host
	leg := w.newLeg(ctx, lease)
	leg.stage = stage
	run, _ := leg.prepare(r.Input, observe) // running reports it
	run()
	return leg.Outcome
}

// Submit starts an execution on a worker that is serving. If there is room, its first leg runs
// here and is returned. Otherwise it is queued, and the leg is nil.
func (w *Worker) Submit(ctx context.Context, r Request) (id string, _ *Leg, err error) {
	lease := w.newLease(r)
	plan, options, err := w.stage(ctx, r.Definition, r.Start)
	if err != nil {
		return "", nil, err
	}
	if lease.LaneLimit = plan.Workflow().Concurrency.Limit; lease.LaneLimit > 0 {
		options.ID, options.Input = lease.ID, r.Input
		key, err := plan.ConcurrencyKey(ctx, options)
		if err != nil {
			return "", nil, err
		}
		lease.Lane = fmt.Sprintf("%s\n%s", r.Workflow, key)
	} else if !w.draining.Load() {
		select {
		case w.inline <- struct{}{}:
			if also := r.Also; plan.NeedsLabels() { // it will be queued for that step
				r.Also = func(tx store.Tx) error { return w.accept(ctx, tx, r.Workflow, 1, also) }
			}
			id = lease.ID // the lease is the leg's from here on
			leg, err := w.runHere(ctx, lease, r)
			return id, leg, err
		default:
		}
	}

	if err := journal.NewFiles(w.store, lease.ID, w.home.Execution(lease.ID)).Share(ctx, r.Input, options.Redactor); err != nil {
		return "", nil, err
	}
	input, err := journal.Input(w.store, lease.Execution, r.Input, options.Redactor)
	if err != nil {
		return "", nil, err
	}
	return lease.ID, nil, w.store.Commit(ctx, lease, store.Change{
		Status: store.Queued, Entries: input, Events: []store.Event{store.StatusEvent(store.Queued, "")},
		Also: func(tx store.Tx, e store.Execution) error {
			if err := w.accept(ctx, tx, e.Workflow, 0, r.Also); err != nil {
				return err
			} else if e.Lane == "" {
				return w.queue.Insert(ctx, tx, e)
			}
			return w.admit(ctx, tx, e.Lane)
		},
	})
}

// accept does also, if that is set, unless a workflow's backlog has no room for more besides
// those that are queued.
func (w *Worker) accept(ctx context.Context, tx store.Tx, workflow string, more int, also func(store.Tx) error) error {
	switch queued, err := tx.Backlog(ctx, workflow); {
	case err != nil:
		return err
	case queued+more > w.Backlog:
		return fmt.Errorf("%w: the limit for a workflow is %d", ErrBacklog, w.Backlog)
	case also != nil:
		return also(tx)
	}
	return nil
}

// runHere must be given a place in w.inline, which it frees.
func (w *Worker) runHere(ctx context.Context, lease *store.Lease, r Request) (*Leg, error) {
	leg := w.newLeg(context.WithoutCancel(ctx), lease)
	run, err := leg.prepare(r.Input, nil)
	if err == nil && (!r.Unacknowledged || r.Delivery != "" || r.Also != nil) {
		err = leg.journal.Flush(ctx, func(tx store.Tx, _ store.Execution) error {
			if r.Also == nil {
				return nil
			}
			return r.Also(tx)
		})
	}
	if err != nil {
		leg.release()
		<-w.inline
		return nil, err
	}
	go func() { // Drain waits for it
		run()
		<-w.inline
	}()
	return leg, nil
}
