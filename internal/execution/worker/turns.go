package worker

import (
	"context"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// This file shares a worker among workflows, so that a busy one cannot keep the others from running.

// claimInTurn takes the lease on the execution whose turn it is to use a job.
func (w *Worker) claimInTurn(ctx context.Context, job int64) (lease *store.Lease, err error) {
	err = w.store.Write(ctx, func(tx store.Tx) error {
		holder, err := tx.LockByJob(ctx, job)
		if err != nil {
			return err
		}
		labels := strings.Join(holder.Needs, ",")
		last, _ := w.lastTurns.LoadOrStore(labels, "")
		next, err := tx.GiveWay(ctx, holder, last.(string))
		if err != nil {
			return err
		}
		w.lastTurns.Store(labels, next.Workflow)
		lease, err = tx.Claim(ctx, next, w.owner.id, w.config.Name)
		return err
	})
	return lease, err
}

// tryDirectSlot takes a slot for a segment that skips the queue. A workflow gets one only while it has
// fewer than are free, so some are always left for another.
func (w *Worker) tryDirectSlot(workflow string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	free := cap(w.directSlots) - len(w.directSlots)
	if w.draining.Load() || w.directCounts[workflow] >= free {
		return false
	}
	select {
	case w.directSlots <- struct{}{}:
		w.directCounts[workflow]++
		return true
	default:
		return false
	}
}

func (w *Worker) freeDirectSlot(workflow string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.directCounts[workflow]--
	if w.directCounts[workflow] == 0 {
		delete(w.directCounts, workflow)
	}
	<-w.directSlots
}

// isLarge reports whether an input is so large that its execution must wait for room in memory.
func isLarge(input []value.Item) bool {
	const large = 1 << 20
	var size int64
	return slices.ContainsFunc(input, func(item value.Item) bool {
		size += item.Size(large)
		return size >= large
	})
}

// awaitMemory waits until there is room to load a stored execution. If that fails, so does loading it.
func (s *Segment) awaitMemory() (release func()) {
	// A night limits its own tasks, and may be holding the room that they would wait for.
	if s.lease.Night != "" {
		return func() {}
	}
	journalBytes, _ := s.worker.store.JournalBytes(s.ctx, s.id)
	release, err := s.worker.memory.Admit(s.ctx, journalBytes)
	if err != nil {
		return func() {}
	}
	return release
}
