package worker

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Submission is a new execution for the workers.
type Submission struct {
	Lease *store.Lease
	Input []value.Item
	// InTransaction, if set, runs in the transaction that creates the execution. If it fails, there
	// is no execution.
	InTransaction func(store.Tx) error
	// StoreLate lets the execution be created by its first step with side effects, or at its end.
	// Otherwise it has been stored when Submit returns.
	StoreLate bool
}

// Submit starts an execution on a worker that is serving. If there is room, its first segment runs
// here and is returned. Otherwise the execution is queued, and the segment is nil.
func (w *Worker) Submit(ctx context.Context, sub Submission) (*Segment, error) {
	lease := sub.Lease
	// A night has been acknowledged already, so its tasks are taken, and wait for room.
	if lease.Night == "" {
		if err := w.checkDisk(); err != nil {
			return nil, err
		}
	}
	w.own(lease)
	plan, options, err := w.prepare(ctx, lease.StoredDefinition(), lease.StartNode)
	if err != nil {
		return nil, err
	}
	lease.ConcurrencyLimit = plan.Workflow().Concurrency.Limit
	if lease.ConcurrencyLimit > 0 {
		options.ID = lease.ID
		options.Input = sub.Input
		key, err := plan.ConcurrencyKey(ctx, options)
		if err != nil {
			return nil, err
		}
		lease.ConcurrencyKey = lease.Workflow + "\n" + key
	}
	// Only the queue can hold an execution to a concurrency limit, or until there is room in memory.
	if lease.ConcurrencyLimit > 0 || isLarge(sub.Input) || !w.tryDirectSlot(lease.Workflow) {
		return nil, w.enqueue(ctx, sub, options.Redactor)
	}
	return w.startDirectly(ctx, sub, plan, options)
}

// own makes this worker the holder of a new lease.
func (w *Worker) own(lease *store.Lease) {
	lease.Owner = w.owner.id
	lease.Worker = w.config.Name
}

// startDirectly runs the first segment in the background, without the queue. It must be given one
// of the direct slots, which it frees.
func (w *Worker) startDirectly(ctx context.Context, sub Submission, plan *engine.Plan, options engine.Options) (*Segment, error) {
	workflow := sub.Lease.Workflow
	s := w.newSegment(context.WithoutCancel(ctx), sub.Lease)
	prepared := func(context.Context, *store.Definition, string) (*engine.Plan, engine.Options, error) {
		return plan, options, nil
	}
	s.load(prepared, sub.Input, nil)
	err := s.loadErr
	// A workflow that needs labels is going to be queued for that step, so it counts towards the backlog.
	willQueue := plan.NeedsLabels()
	if err == nil && (!sub.StoreLate || willQueue) {
		err = s.journal.Flush(ctx, func(tx store.Tx, row store.Row) error {
			if willQueue {
				if err := w.checkBacklog(ctx, tx, row.Workflow, 1); err != nil {
					return err
				}
			}
			return sub.inTransaction(tx)
		})
	}
	if err != nil {
		s.release()
		w.freeDirectSlot(workflow)
		return nil, err
	}
	go func() { // Drain waits for it, by way of its slot.
		s.run()
		w.freeDirectSlot(workflow)
	}()
	return s, nil
}

// enqueue creates the execution as queued, in one transaction with its job.
func (w *Worker) enqueue(ctx context.Context, sub Submission, redactor *secret.Redactor) error {
	id := sub.Lease.ID
	sub.Lease.Title = execution.TitleOf(sub.Input, redactor)
	if err := journal.NewFiles(w.store, id, w.dir.Execution(id)).ShareBinary(ctx, sub.Input, redactor); err != nil {
		return err
	}
	entry, err := journal.InputEntry(w.store, sub.Lease.Execution, sub.Input, redactor)
	if err != nil {
		return err
	}
	return w.store.Commit(ctx, sub.Lease, store.Change{
		Status:  execution.Queued,
		Entries: entry,
		Events:  []execution.Event{execution.StatusEvent(execution.Queued, "")},
		InTransaction: func(tx store.Tx, row store.Row) error {
			if err := w.checkBacklog(ctx, tx, row.Workflow, 0); err != nil {
				return err
			}
			if err := sub.inTransaction(tx); err != nil {
				return err
			}
			if row.ConcurrencyKey == "" {
				return w.queue.Insert(ctx, tx, row)
			}
			return w.dispatch(ctx, tx, row.ConcurrencyKey)
		},
	})
}

func (sub Submission) inTransaction(tx store.Tx) error {
	if sub.InTransaction == nil {
		return nil
	}
	return sub.InTransaction(tx)
}

// checkBacklog fails unless a workflow has room for its queued executions and for so many more.
func (w *Worker) checkBacklog(ctx context.Context, tx store.Tx, workflow string, more int) error {
	queued, err := tx.Backlog(ctx, workflow)
	if err != nil {
		return err
	}
	if queued+more > w.config.Backlog {
		return fmt.Errorf("%w: the limit for a workflow is %d", execution.ErrBacklog, w.config.Backlog)
	}
	return nil
}
