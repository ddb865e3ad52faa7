package worker

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/panics"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// These go into an execution's detail.
const (
	inDoubtDetail   = ", and what the running step has done is not known"
	cancelledDetail = "the execution was cancelled"
)

// Segment is one that this process is running, or has run. It implements [journal.Segment].
type Segment struct {
	id     string
	worker *Worker
	lease  *store.Lease
	// local means that it runs for a user who is here, and so is never handed to another worker.
	local bool
	// queuedFor lists the labels of the job whose slot it has.
	queuedFor []string
	// endMemoryTurn lets another large execution be loaded. It may be called more than once.
	endMemoryTurn func()

	ctx  context.Context
	stop context.CancelCauseFunc
	// renewedAt is nil until the lease has been stored.
	renewedAt atomic.Pointer[time.Time]
	// nextNeeds is set if the segment hands over. It lists the labels that the next worker must have.
	nextNeeds atomic.Pointer[[]string]

	// load sets these.
	plan    *engine.Plan
	options engine.Options
	journal *journal.Journal
	loadErr error

	responded chan struct{}
	response  *node.Response

	done    chan struct{}
	outcome execution.Outcome
	err     error
}

// Responded is closed once a step has responded to the execution's request, and that has been stored.
func (s *Segment) Responded() <-chan struct{} { return s.responded }

// Response returns that response, or nil. It may be called once Responded or Done is closed.
func (s *Segment) Response() *node.Response { return s.response }

// Done is closed once the segment has ended.
func (s *Segment) Done() <-chan struct{} { return s.done }

// Outcome waits for the segment to end. An error means that its end could not be stored. The
// execution then stays as it was last stored, until its lease is found to be dead.
func (s *Segment) Outcome() (execution.Outcome, error) {
	<-s.done
	if s.err != nil {
		return s.outcome, fmt.Errorf("execution %s has stopped: %w", s.id, s.err)
	}
	return s.outcome, nil
}

// newSegment takes charge of a lease. Ending ctx cancels the execution.
func (w *Worker) newSegment(ctx context.Context, lease *store.Lease) *Segment {
	s := &Segment{
		id:            lease.ID,
		worker:        w,
		lease:         lease,
		queuedFor:     lease.Needs,
		endMemoryTurn: func() {},
		responded:     make(chan struct{}),
		done:          make(chan struct{}),
	}
	s.ctx, s.stop = context.WithCancelCause(ctx)
	if !lease.IsNew() {
		s.renewedAt.Store(new(time.Now()))
	}
	w.watchOnce.Do(w.watchLeases)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.segments[s.id] = s
	return s
}

// load reads the workflow and the journal. The input is for a new execution, and observe may be nil.
// A failure is left in loadErr, so that run can record it.
func (s *Segment) load(prepare Prepare, input []value.Item, observe func(node.Event)) {
	w := s.worker
	plan, options, prepareErr := prepare(s.ctx, s.lease.StoredDefinition(), s.lease.StartNode)
	options.Redactor = options.Redactor.Child() // It learns the secrets that only this execution has.
	if s.lease.IsNew() {
		s.lease.Title = execution.TitleOf(input, options.Redactor)
	}
	j, journalErr := journal.Open(s.ctx, journal.Options{
		Store:    w.store,
		Lease:    s.lease,
		Segment:  s,
		Dir:      w.dir.Execution(s.id),
		Redactor: options.Redactor,
		Input:    input,
	})
	options.ID = s.id
	options.Dir = w.dir.Execution(s.id)
	options.Blobs = w.dir.Blobs(s.id)
	options.Night = s.lease.NightLimits
	options.Queued = s.lease.Host == ""
	options.Used = s.lease.TimeUsed
	options.Input = j.History().Input
	if s.lease.Origin == execution.FromN8N {
		options.Input = input // The journal has it only with its secrets masked.
	}
	options.Journal = j
	options.States = j
	options.Observe = func(event node.Event) {
		j.Observe(event)
		if observe != nil {
			observe(event)
		}
	}
	if !s.local {
		options.Mode = s.lease.Mode
	}
	s.plan, s.options, s.journal = plan, options, j
	s.loadErr = errors.Join(prepareErr, journalErr, w.owner.register())
}

// run takes the steps of a loaded segment, and stores how it has ended.
func (s *Segment) run() {
	defer s.release()
	switch {
	case store.Unreachable(s.loadErr), store.Full(s.loadErr):
		s.outcome.Execution = s.lease.Execution
		s.err = s.loadErr
	case s.loadErr != nil && s.ctx.Err() != nil:
		s.finish(engine.Result{Status: engine.Cancelled, Error: cancelledDetail})
	case s.loadErr != nil:
		s.finish(engine.Result{Status: engine.Error, Error: s.options.Redactor.Text(s.loadErr.Error())})
	default:
		s.finish(s.takeSteps())
	}
}

// takeSteps runs the plan. The engine fails a step that panics, and this is for a panic between steps.
func (s *Segment) takeSteps() (result engine.Result) {
	err := panics.Catch(func() error {
		result = s.plan.Run(s.ctx, s.options)
		return nil
	})
	if err != nil {
		return engine.Result{Status: engine.Error, Error: s.options.Redactor.Text(err.Error())}
	}
	return result
}

func (s *Segment) release() {
	s.stop(nil)
	w := s.worker
	if s.err != nil {
		w.owner.hasOpenLease.Store(true)
	}
	w.mu.Lock()
	if w.segments[s.id] == s { // The execution's next segment may have begun.
		delete(w.segments, s.id)
	}
	w.mu.Unlock()
	close(s.done)
}

// finish stores the end of the segment, in one transaction with the job for the next.
func (s *Segment) finish(result engine.Result) {
	w := s.worker
	ctx := context.WithoutCancel(s.ctx)
	s.outcome.Cause = result.Cause
	s.outcome.FailedItem = result.FailedItem
	if result.Status == engine.Success {
		s.outcome.Items = result.Items
		s.tidyFolder(ctx)
	}

	var cancelled *execution.Execution
	change := s.finalChange(result)
	change.InTransaction = func(tx store.Tx, row store.Row) (err error) {
		cancelled, err = w.afterSegment(ctx, tx, row)
		return err
	}
	s.outcome.Execution, s.err = s.journal.End(ctx, change)
	if s.err != nil {
		w.log.Error("store the end of a segment", "execution", s.id, "error", s.err)
		return
	}
	if w.store.Shared() {
		w.dir.MarkRecorded(s.id)
	}
	if cancelled != nil {
		s.outcome.Execution = *cancelled
	}

	e := s.outcome.Execution
	w.log.Debug("a segment has ended", "execution", e.ID, "workflow", e.Workflow, "status", e.Status)
	w.announceStop(e)
	switch e.Status {
	case execution.Error, execution.Interrupted:
		w.log.Warn("an execution needs attention", "execution", e.ID, "workflow", e.Workflow, "status", e.Status, "detail", e.Detail)
	case execution.Queued, execution.Waiting:
		w.SweepSoon()
	}
}

// finalChange decides which status the engine's result leads to.
func (s *Segment) finalChange(result engine.Result) store.Change {
	if result.Status == engine.Success {
		return store.Change{Status: execution.Success}
	}
	if s.Abandoned() {
		return s.abandonedChange()
	}
	if result.Status != engine.Paused {
		return store.Change{Status: execution.Status(result.Status), Detail: result.Error}
	}
	pause := result.Pause
	if needs := s.nextNeeds.Load(); needs != nil {
		return store.Change{Status: execution.Queued, Detail: pause.Detail, Needs: *needs}
	}
	return store.Change{Status: execution.Waiting, Detail: pause.Detail, WaitingFor: pause.Reason, Wake: pause.Until}
}

func (s *Segment) abandonedChange() store.Change {
	why := context.Cause(s.ctx).Error()
	switch {
	case s.journal.InDoubt():
		return store.Change{Status: execution.Interrupted, Detail: why + inDoubtDetail}
	case s.local:
		return store.Change{Status: execution.Interrupted, Detail: why}
	}
	return store.Change{Status: execution.Queued, Detail: why}
}

// afterSegment gives a job to whatever can run now that a segment has ended. If a request to cancel
// came too late for the segment to notice, it cancels the execution and returns it.
func (w *Worker) afterSegment(ctx context.Context, tx store.Tx, row store.Row) (cancelled *execution.Execution, err error) {
	if row.Status.Ended() {
		if err := w.cancelTasksOf(ctx, tx, row.Execution); err != nil {
			return nil, err
		}
		return nil, w.dispatchHeldBack(ctx, tx, row.ConcurrencyKey)
	}
	row, err = tx.LockRow(ctx, row.ID)
	if err != nil {
		return nil, err
	}
	if row.CancelRequested {
		err := w.setStatus(ctx, tx, &row, execution.Cancelled, cancelledDetail)
		return &row.Execution, err
	}
	if row.Status == execution.Queued && w.Serving() {
		return nil, w.queue.Insert(ctx, tx, row)
	}
	return nil, w.dispatchHeldBack(ctx, tx, row.ConcurrencyKey)
}

// abandonedError is why a segment was stopped when nobody wanted the execution cancelled.
type abandonedError struct{ error }

func (e abandonedError) Unwrap() error { return e.error }

// Abandon implements [journal.Segment].
func (s *Segment) Abandon(why error) { s.stop(abandonedError{why}) }

// Abandoned implements [journal.Segment].
func (s *Segment) Abandoned() bool {
	_, abandoned := errors.AsType[abandonedError](context.Cause(s.ctx))
	return abandoned
}

// Committed implements [journal.Segment].
func (s *Segment) Committed(response *node.Response) {
	s.renewedAt.CompareAndSwap(nil, new(time.Now()))
	if response != nil {
		s.response = response
		close(s.responded)
	}
}
