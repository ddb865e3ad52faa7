package worker

import (
	"context"
	"errors"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

// sweeper does what nobody else is there to do. Every worker that serves has one.
type sweeper struct {
	*Worker
	last time.Time // when a sweep last went well
	// calm is when leases may next be held against their owners. After an outage or a
	// suspension, they get time to renew them.
	calm    time.Time
	spawned map[string]time.Time
}

func (s *sweeper) sweep(ctx context.Context) {
	if s.draining.Load() {
		return
	}
	// The wall clock goes on while a machine sleeps.
	now := time.Now().Round(0)
	if now.Sub(s.last) > store.LeaseTime/2 {
		s.calm = now.Add(store.LeaseTime)
	}
	ctx, cancel := context.WithTimeout(ctx, 3*store.LeaseTime)
	defer cancel()
	err := s.Reap(ctx, now.After(s.calm))
	if err == nil {
		s.last = now
		err = errors.Join(s.wake(ctx), s.rescue(ctx), s.offer(ctx))
	}
	s.warn("sweep", err)
}

// wake queues the executions whose wait is over.
func (s *sweeper) wake(ctx context.Context) error {
	for id, at := range s.spawned {
		if time.Since(at) > time.Minute {
			delete(s.spawned, id)
		}
	}
	due, err := s.store.Due(ctx, s.host)
	for _, e := range due {
		// Whoever started a run by hand may be watching it, and has a moment to go first.
		if key := e.ID + e.Wake.String(); e.Host != "" && s.spawned[key].IsZero() && time.Since(e.Wake) > 2*sweepEvery {
			s.spawned[key] = time.Now()
			err = errors.Join(err, s.ResumeByHand(e.ID))
		} else if e.Host == "" {
			err = errors.Join(err, s.requeue(ctx, e))
		}
	}
	return err
}

// requeue queues an execution, unless someone has changed it since it was read.
func (s *sweeper) requeue(ctx context.Context, was store.Execution) error {
	_, err := s.change(ctx, was.ID, func(tx store.Tx, e *store.Execution) error {
		if e.Epoch != was.Epoch || e.Status != was.Status {
			return nil
		}
		return s.move(ctx, tx, e, store.Queued, "")
	})
	return err
}

func (s *sweeper) rescue(ctx context.Context) error {
	stranded, err := s.store.Stranded(ctx)
	for _, e := range stranded {
		err = errors.Join(err, s.requeue(ctx, e))
	}
	return err
}

// offer gives jobs to the queued executions that can have one, and takes on the queues of
// those that this worker suits.
func (s *sweeper) offer(ctx context.Context) error {
	lines, err := s.store.Lines(ctx)
	for _, line := range lines {
		if suits(s.Labels, split(line.Needs)) {
			err = errors.Join(err, s.queue.Take(line.Needs, s.Slots))
		}
		if !line.HasJob {
			err = errors.Join(err, s.store.Write(ctx, func(tx store.Tx) error { return s.dispatch(ctx, tx, line.Lane) }))
		}
	}
	return err
}
