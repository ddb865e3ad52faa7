// Package worker runs executions, one segment at a time. A segment is the steps that one process takes
// in a row under one lease. It ends when the execution ends, has to wait, or needs another worker.
//
// These rules hold whatever is killed, frozen or cut off:
//   - Every write of a segment is conditional on the execution's epoch, and taking an execution away
//     raises the epoch. So only one process at a time can record anything.
//   - A step with side effects begins only after such a write. A worker that cannot renew its leases
//     stops its steps before the leases run out.
//   - When a lease ends while such a step is open, nobody knows what the step has done. The execution
//     is then interrupted, unless the step is repeatable or the node allows a retry.
//     Any other execution is queued again.
//   - An execution and its job change in one transaction, and a sweep finds what a process dropped
//     between fetching a job and claiming it.
package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/queue"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
)

// Prepare returns the plan of a definition as it starts at a node, and the engine's options that do
// not depend on the execution. Of a definition that has been stored, it is given only the hash.
// The options must have a redactor even if it fails.
type Prepare func(ctx context.Context, d *store.Definition, startNode string) (*engine.Plan, engine.Options, error)

// Options is what a worker is made of.
type Options struct {
	Store   *store.Store
	Dir     config.Dir
	Prepare Prepare
	// Memory, if set, is the pool in which large executions wait for room.
	Memory *memory.Pool
	// SweepEvery is how often a serving worker looks for work that nobody else is there to do.
	// Requests to cancel are looked for four times as often. The default is a second.
	// The time of a lease is the store's, since all workers must agree on it.
	SweepEvery time.Duration
}

// Worker is this process, as the holder of leases. Until [Worker.Serve] it runs only what it is
// handed, and never opens the queue. It is safe for concurrent use.
type Worker struct {
	store      *store.Store
	dir        config.Dir
	prepare    Prepare
	memory     *memory.Pool
	sweepEvery time.Duration
	owner      *owner
	host       string

	// listener is nil unless Listen has been called.
	listener Listener

	// Serve sets these.
	config ServeConfig
	queue  *queue.Queue
	log    *slog.Logger
	// directSlots holds a token for each segment that has skipped the queue.
	directSlots chan struct{}
	// labelSlots has such a channel for each set of labels that a local execution has needed.
	labelSlots sync.Map
	// lastTurns has, for each set of labels, the workflow that got the last job.
	lastTurns sync.Map
	sweepNow  chan struct{}

	// announcing is held during a heartbeat, and guards withdrawn.
	announcing sync.Mutex
	withdrawn  bool

	draining atomic.Bool
	// halted ends when a drain has run out of time.
	halted context.Context
	halt   context.CancelCauseFunc

	mu       sync.Mutex
	segments map[string]*Segment // by the execution's id
	// directCounts says how many of the direct slots each workflow has.
	directCounts map[string]int

	// The background tasks run until stopTasks is called.
	tasks        sync.WaitGroup
	tasksContext context.Context
	stopTasks    context.CancelFunc
	watchOnce    sync.Once
}

// New returns a worker, which the caller must close.
func New(o Options) *Worker {
	host, _ := os.Hostname() // There is a default below.
	w := &Worker{
		store:        o.Store,
		dir:          o.Dir,
		prepare:      o.Prepare,
		memory:       o.Memory,
		sweepEvery:   cmp.Or(o.SweepEvery, time.Second),
		owner:        newOwner(o.Dir.Owners()),
		host:         cmp.Or(host, "localhost"),
		log:          slog.New(slog.DiscardHandler),
		segments:     map[string]*Segment{},
		directCounts: map[string]int{},
	}
	w.halted, w.halt = context.WithCancelCause(context.Background())
	w.tasksContext, w.stopTasks = context.WithCancel(context.Background())
	return w
}

// Close ends the worker, which must have no segments left.
func (w *Worker) Close() {
	w.stopTasks()
	w.tasks.Wait()
	w.owner.close()
}

// Host returns the name of this machine.
func (w *Worker) Host() string { return w.host }

// Running returns how many segments the worker has.
func (w *Worker) Running() int { return len(w.runningSegments()) }

func (w *Worker) runningSegments() []*Segment {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Values(w.segments))
}

// segment returns the running segment of an execution, or nil.
func (w *Worker) segment(id string) *Segment {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.segments[id]
}

// repeat calls f at intervals until the worker is closed. A value on early, which may be nil, calls it at once.
func (w *Worker) repeat(interval time.Duration, early <-chan struct{}, f func(context.Context)) {
	w.tasks.Go(func() {
		ticks := time.Tick(interval)
		for {
			select {
			case <-ticks:
			case <-early:
			case <-w.tasksContext.Done():
				return
			}
			f(w.tasksContext)
		}
	})
}

// warn logs the failure of a background task. It does nothing if err is nil.
func (w *Worker) warn(action string, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		w.log.Warn(action, "error", err)
	}
}
