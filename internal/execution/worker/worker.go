// Package worker runs executions, a leg at a time. A leg is the steps that one process takes
// in a row, under a lease.
//
// These hold whatever is killed, frozen or cut off:
//   - Every write of a leg is conditional on its epoch, and taking an execution away raises
//     the epoch. So only one process at a time can record anything.
//   - A step that reaches outside begins only after such a write. A worker that cannot renew
//     its leases stops its steps before they run out.
//   - When a lease ends with such a step open, nobody knows what the step has done. The
//     execution is interrupted, unless the node allows a retry. Any other is queued again.
//   - An execution and its job change in one transaction, and a sweep finds what a process
//     dropped between fetching a job and claiming it.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/queue"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/home"
)

const (
	watchEvery = 250 * time.Millisecond // for requests to cancel
	renewEvery = 2 * time.Second
	// patience is how long legs go on without a renewal. It leaves their steps time to die.
	patience = store.LeaseTime - 3*time.Second
)

// Stage returns the plan of a definition as it starts at a node, and the options for running
// it that do not depend on the execution. Of a stored definition it is given only the hash. The
// options have a redactor even if it fails.
type Stage func(ctx context.Context, d *store.Definition, start string) (*engine.Plan, engine.Options, error)

// Worker is this process, as the owner of leases. Until [Worker.Serve] it runs only what it is
// handed, and never starts the queue.
type Worker struct {
	store *store.Store
	home  home.Dir
	stage Stage
	owner *owner
	host  string

	// These are set by Serve.
	Config
	queue    *queue.Queue
	log      *slog.Logger
	inline   chan struct{} // a place for each leg that skips the queue
	guests   sync.Map      // by what they need, a place for each that may run
	nudged   chan struct{}
	draining atomic.Bool

	mu      sync.Mutex
	legs    map[string]*Leg
	keeping sync.Once
	tasks   sync.WaitGroup
	life    context.Context
	end     context.CancelFunc
}

// New returns a worker, which the caller must close.
func New(s *store.Store, dir home.Dir, stage Stage) *Worker {
	w := &Worker{store: s, home: dir, stage: stage, owner: newOwner(dir.Owners()), legs: map[string]*Leg{}, log: slog.New(slog.DiscardHandler)}
	if w.host, _ = os.Hostname(); w.host == "" {
		w.host = "localhost"
	}
	w.life, w.end = context.WithCancel(context.Background())
	return w
}

// Close ends the worker, which must have no legs left.
func (w *Worker) Close() {
	w.end()
	w.tasks.Wait()
	w.owner.leave()
}

// every calls f at intervals, and whenever now gives, until the worker is closed.
func (w *Worker) every(interval time.Duration, now <-chan struct{}, f func(context.Context)) {
	w.tasks.Go(func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
			case <-now:
			case <-w.life.Done():
				return
			}
			f(w.life)
		}
	})
}

func (w *Worker) active() []*Leg {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Values(w.legs))
}

func (w *Worker) leg(id string) *Leg {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.legs[id]
}

// Running returns how many legs the worker has.
func (w *Worker) Running() int { return len(w.active()) }

// keep starts to look after the leases. These are three tasks, since a database that hangs
// must not keep the last from noticing.
func (w *Worker) keep() {
	w.every(renewEvery, nil, w.renew)
	w.every(watchEvery, nil, func(ctx context.Context) {
		if w.Running() == 0 {
			return
		}
		ids, _ := w.store.ToCancel(ctx, w.owner.id) // renewing reports an outage
		for _, id := range ids {
			w.Interrupt(id)
		}
	})
	w.every(watchEvery, nil, func(context.Context) {
		for _, leg := range w.active() {
			_ = leg.checkLease() // it stops the leg
		}
	})
}

// Interrupt cancels an execution, if this worker is running it.
func (w *Worker) Interrupt(id string) {
	if leg := w.leg(id); leg != nil {
		leg.stop(context.Canceled)
	}
}

func (w *Worker) renew(ctx context.Context) {
	legs := slices.DeleteFunc(w.active(), func(leg *Leg) bool { return leg.renewed.Load() == nil })
	if len(legs) == 0 {
		return
	}
	ids := make([]string, len(legs))
	for i, leg := range legs {
		ids[i] = leg.ID
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	asked := time.Now()
	held, err := w.store.Renew(ctx, w.owner.id, ids)
	if err != nil {
		w.warn("renew the leases", err)
		return
	}
	for _, leg := range legs {
		if slices.Contains(held, leg.ID) {
			leg.renewed.Store(&asked)
		} else {
			leg.stop(abandonment{store.ErrLeaseLost}) // if it has just ended, that does nothing
		}
	}
}

func (w *Worker) warn(action string, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		w.log.Warn(action, "error", err)
	}
}
