package worker

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// LocalOptions are for a segment that runs in the calling goroutine, for a user who is here. Such a
// segment ignores labels, and is never handed to another worker.
type LocalOptions struct {
	// Input is the first items. [Worker.Resume] needs it only for a step of n8n's.
	Input []value.Item
	// Observe, if set, takes the events of the steps, from any goroutine.
	Observe func(node.Event)
	// Prepare, if set, is used in place of the worker's. It can hold what is never stored.
	Prepare Prepare
}

// Run runs the first segment of a new execution here. Ending ctx cancels the execution.
func (w *Worker) Run(ctx context.Context, lease *store.Lease, o LocalOptions) (execution.Outcome, error) {
	w.own(lease)
	lease.Host = w.host
	return w.runLocally(ctx, lease, o)
}

// Postpone creates a local execution as waiting for a process to resume it.
func (w *Worker) Postpone(ctx context.Context, lease *store.Lease, input []value.Item) (execution.Execution, error) {
	_, options, err := w.prepare(ctx, lease.StoredDefinition(), lease.StartNode)
	if err != nil {
		return execution.Execution{}, err
	}
	lease.Host = w.host
	lease.Title = execution.TitleOf(input, options.Redactor)
	entry, err := journal.InputEntry(w.store, lease.Execution, input, options.Redactor)
	if err != nil {
		return execution.Execution{}, err
	}
	const detail = "waiting for its process to start"
	err = w.store.Commit(ctx, lease, store.Change{
		Status:     execution.Waiting,
		WaitingFor: node.WaitForWorker,
		Wake:       time.Now(),
		Detail:     detail,
		Entries:    entry,
		Events:     []execution.Event{execution.StatusEvent(execution.Waiting, detail)},
	})
	return lease.Execution, err
}

// Resume runs the next segment of an execution here. It fails with [execution.ErrConflict] if someone
// has moved the execution on since it was read. Ending ctx cancels the execution.
func (w *Worker) Resume(ctx context.Context, e execution.Execution, o LocalOptions) (execution.Outcome, error) {
	if err := w.owner.register(); err != nil {
		return execution.Outcome{Execution: e}, err
	}
	if !e.Origin.Local() && w.dir.SharesDatabase() {
		// The workers may have to go on with what this segment seals.
		if _, err := w.store.SharedKey(ctx); err != nil {
			return execution.Outcome{Execution: e}, err
		}
	}
	var lease *store.Lease
	_, err := w.update(ctx, e.ID, func(tx store.Tx, row *store.Row) (err error) {
		if err := checkResumable(row.Execution, o.Prepare != nil); err != nil {
			return err
		}
		if row.Epoch != e.Epoch {
			return conflictf("another process has just gone on with execution %s", e.ID)
		}
		lease, err = tx.Claim(ctx, *row, w.owner.id, "")
		return err
	})
	if err != nil {
		return execution.Outcome{Execution: e}, err
	}
	return w.runLocally(ctx, lease, o)
}

func (w *Worker) runLocally(ctx context.Context, lease *store.Lease, o LocalOptions) (execution.Outcome, error) {
	if o.Prepare == nil {
		o.Prepare = w.prepare
	}
	s := w.newSegment(ctx, lease)
	s.local = true
	s.load(o.Prepare, o.Input, o.Observe)
	s.run()
	return s.Outcome()
}

// Reserve makes a local execution count against the limits of a worker that is serving. It waits
// for a slot among those that need the same labels, and a drain then waits until release is called.
// The context that it returns also ends when that drain runs out of time.
func (w *Worker) Reserve(ctx context.Context, needs []string) (_ context.Context, release func(), err error) {
	if !w.Serving() {
		return ctx, func() {}, nil
	}
	pools := []chan struct{}{w.directSlots}
	if len(needs) > 0 {
		pool, _ := w.labelSlots.LoadOrStore(strings.Join(needs, ","), make(chan struct{}, w.config.Slots))
		pools = []chan struct{}{pool.(chan struct{}), w.directSlots}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	unhook := context.AfterFunc(w.halted, func() { cancel(context.Cause(w.halted)) })
	var taken []chan struct{}
	release = func() {
		unhook()
		cancel(nil)
		for _, pool := range taken {
			<-pool
		}
	}
	for _, pool := range pools {
		if err := w.takeSlot(ctx, pool); err != nil {
			release()
			return nil, nil, err
		}
		taken = append(taken, pool)
	}
	return ctx, release, nil
}

func (w *Worker) takeSlot(ctx context.Context, pool chan struct{}) error {
	if w.draining.Load() {
		return errors.New("the server is shutting down, and has not begun the step")
	}
	select {
	case pool <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
