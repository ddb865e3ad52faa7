package worker

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

// sweeper does the work that no other process is there to do. Every serving worker has one.
type sweeper struct {
	*Worker
	// lastSweep is when a sweep last reached the database.
	lastSweep time.Time
	// graceUntil is when expired leases count again. After an outage or a suspension, their owners
	// first get the time to renew them.
	graceUntil time.Time
	// resuming holds when a process was started for each wait of a local execution.
	resuming map[wait]time.Time
}

// wait names one wait of one execution.
type wait struct {
	id   string
	wake time.Time
}

func newSweeper(w *Worker) *sweeper {
	return &sweeper{Worker: w, lastSweep: time.Now(), resuming: map[wait]time.Time{}}
}

func (s *sweeper) sweep(ctx context.Context) {
	if s.draining.Load() {
		return
	}
	leaseTime := s.store.LeaseTime()
	now := time.Now().Round(0) // This is the wall clock, which goes on while a machine sleeps.
	if now.Sub(s.lastSweep) > leaseTime/2 {
		s.graceUntil = now.Add(leaseTime)
	}
	ctx, cancel := context.WithTimeout(ctx, 3*leaseTime)
	defer cancel()
	if err := s.recoverLost(ctx, now.After(s.graceUntil)); err != nil {
		s.warn("sweep", err)
		return
	}
	s.lastSweep = now
	s.warn("sweep", errors.Join(s.wakeDue(ctx), s.wakeNextSuspect(ctx), s.requeueUnclaimed(ctx), s.dispatchQueued(ctx)))
	if s.config.Alert != nil {
		s.warn("start an error workflow", s.config.Alert(ctx))
	}
}

// wakeDue goes on with the executions whose wait is over.
func (s *sweeper) wakeDue(ctx context.Context) error {
	maps.DeleteFunc(s.resuming, func(_ wait, startedAt time.Time) bool { return time.Since(startedAt) > time.Minute })
	due, err := s.store.Due(ctx, s.host)
	for _, row := range due {
		err = errors.Join(err, s.wake(ctx, row.Execution))
	}
	return err
}

func (s *sweeper) wake(ctx context.Context, e execution.Execution) error {
	if !e.Origin.Local() {
		return s.setStatusIfCurrent(ctx, e, execution.Queued, "")
	}
	if e.Origin == execution.FromN8N {
		return nil // Only the process that began it can go on with it.
	}
	// Whoever began a local execution may be waiting for it, and gets a moment to go first.
	if time.Since(e.Wake) <= 2*s.sweepEvery {
		return nil
	}
	this := wait{e.ID, e.Wake}
	if _, started := s.resuming[this]; started {
		return nil
	}
	s.resuming[this] = time.Now()
	return s.config.ResumeLocal(e.ID)
}

// requeueUnclaimed gives a new job to each execution whose job was dropped.
func (s *sweeper) requeueUnclaimed(ctx context.Context) error {
	unclaimed, err := s.store.Unclaimed(ctx)
	for _, row := range unclaimed {
		err = errors.Join(err, s.setStatusIfCurrent(ctx, row.Execution, execution.Queued, ""))
	}
	return err
}

// dispatchQueued gives jobs to the queued executions that can have one, and subscribes to the jobs
// that this worker suits.
func (s *sweeper) dispatchQueued(ctx context.Context) error {
	groups, err := s.store.QueueGroups(ctx)
	for _, group := range groups {
		if hasAll(s.config.Labels, group.Needs) {
			err = errors.Join(err, s.queue.Subscribe(group.Needs, s.config.Slots))
		}
		if !group.HasJob {
			dispatch := func(tx store.Tx) error { return s.dispatch(ctx, tx, group.ConcurrencyKey) }
			err = errors.Join(err, s.store.Write(ctx, dispatch))
		}
	}
	return err
}
