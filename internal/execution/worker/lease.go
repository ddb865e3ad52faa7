package worker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

// renewEvery is how often leases are renewed: every 2 of their 10 seconds, by default.
func (w *Worker) renewEvery() time.Duration { return w.store.LeaseTime() / 5 }

// giveUpAfter is how long a segment goes on without a renewal. The rest of the lease is the time
// that its steps have to die in.
func (w *Worker) giveUpAfter() time.Duration { return w.store.LeaseTime() * 7 / 10 }

// watchLeases starts the tasks that look after the running segments. They are separate, because a
// database that hangs must not keep the last of them from noticing.
func (w *Worker) watchLeases() {
	w.repeat(w.renewEvery(), nil, w.renewLeases)
	w.repeat(w.sweepEvery/4, nil, w.stopCancelled)
	w.repeat(w.sweepEvery/4, nil, func(context.Context) {
		for _, s := range w.runningSegments() {
			s.stopIfLeaseIsStale()
		}
	})
}

func (w *Worker) renewLeases(ctx context.Context) {
	var segments []*Segment
	var ids []string
	for _, s := range w.runningSegments() {
		if s.renewedAt.Load() != nil {
			segments = append(segments, s)
			ids = append(ids, s.id)
		}
	}
	if len(ids) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, w.giveUpAfter())
	defer cancel()
	askedAt := time.Now()
	held, err := w.store.Renew(ctx, w.owner.id, ids)
	if err != nil {
		w.warn("renew the leases", err)
		return
	}
	for _, s := range segments {
		if slices.Contains(held, s.id) {
			s.renewedAt.Store(&askedAt)
		} else {
			s.Abandon(store.ErrLeaseLost) // This does nothing to a segment that has just ended.
		}
	}
}

// stopCancelled stops the segments that another process has asked to cancel.
func (w *Worker) stopCancelled(ctx context.Context) {
	if w.Running() == 0 {
		return
	}
	ids, _ := w.store.CancelRequests(ctx, w.owner.id) // Renewing reports an outage.
	for _, id := range ids {
		w.cancelSegment(id)
	}
}

// cancelSegment cancels an execution, if this worker is running it.
func (w *Worker) cancelSegment(id string) {
	if s := w.segment(id); s != nil {
		s.stop(context.Canceled)
	}
}

// stopIfLeaseIsStale stops the segment if its lease may be about to run out. With SQLite there is no
// need: all processes are on one machine, where the others can see that this one is alive.
func (s *Segment) stopIfLeaseIsStale() {
	renewedAt := s.renewedAt.Load()
	if renewedAt == nil || !s.worker.store.Shared() {
		return
	}
	if limit := s.worker.giveUpAfter(); time.Since(*renewedAt) > limit {
		s.Abandon(fmt.Errorf("the worker was out of touch with the database for %v", limit))
	}
}
