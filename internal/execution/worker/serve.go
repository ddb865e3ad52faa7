package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/queue"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

const (
	// unlabelledSlots is how many segments that need no label run at a time from the queue.
	unlabelledSlots = 64
	// maxDirect is how many more run without the queue. One workflow gets at most half of them.
	maxDirect = 128
)

// ServeConfig is how a worker serves.
type ServeConfig struct {
	// Name must stay the same across restarts, since executions come back to it for their files.
	// The default is the host's name.
	Name string
	// Labels are the worker's agents, and whatever else the operator says that it has.
	Labels []string
	// Slots is how many segments run at a time for each set of labels.
	Slots int
	// Backlog is how many executions of one workflow may be queued.
	Backlog int
	// ResumeLocal starts a process that resumes a local execution, and does not wait for it.
	ResumeLocal func(id string) error
	// Prune is called at the start and every few seconds, to apply the retention if that is due.
	Prune func(context.Context) error
	// Alert, if set, is called by each sweep, to start the error workflows of interrupted executions.
	Alert func(context.Context) error
	// OnGone, if set, is told when the state folder or the database has been taken away. The worker can
	// then record nothing more, and should be drained.
	OnGone func(error)
	Log    *slog.Logger
}

// Serve starts to take jobs from the queue, and to sweep. The caller must drain the worker.
func (w *Worker) Serve(ctx context.Context, c ServeConfig) error {
	c.Name = cmp.Or(c.Name, w.host)
	c.Labels = append(slices.Clone(c.Labels), nameLabel(c.Name))
	w.config = c
	w.log = c.Log
	w.directSlots = make(chan struct{}, maxDirect)
	w.sweepNow = make(chan struct{}, 1)
	if err := w.owner.register(); err != nil {
		return err
	}
	if w.dir.SharesDatabase() {
		if err := w.store.RegisterWorkerKey(ctx); err != nil {
			return err
		}
	}
	jobs, err := queue.Open(ctx, w.store, c.Log, unlabelledSlots, w.runJob)
	if err != nil {
		return err
	}
	w.queue = jobs
	if err := jobs.Start(ctx); err != nil {
		return err
	}
	w.heartbeat(ctx)
	w.repeat(w.renewEvery(), nil, w.heartbeat)
	w.repeat(w.sweepEvery, w.sweepNow, newSweeper(w).sweep)
	w.repeat(w.sweepEvery, nil, (&diskWatcher{Worker: w}).look)
	atOnce := make(chan struct{}, 1)
	atOnce <- struct{}{}
	w.repeat(10*w.sweepEvery, atOnce, func(ctx context.Context) { w.warn("apply the retention", c.Prune(ctx)) })
	w.SweepSoon()
	return nil
}

// Serving reports whether [Worker.Serve] has been called.
func (w *Worker) Serving() bool { return w.queue != nil }

// Describe returns a serving worker as others see it.
func (w *Worker) Describe() execution.Worker {
	return execution.Worker{Name: w.config.Name, Labels: w.config.Labels, Running: w.Running(), Draining: w.draining.Load()}
}

// SweepSoon has a serving worker look at once for what has become due. It does nothing to any other.
func (w *Worker) SweepSoon() {
	select {
	case w.sweepNow <- struct{}{}:
	default:
	}
}

func (w *Worker) heartbeat(ctx context.Context) {
	w.announcing.Lock()
	defer w.announcing.Unlock()
	if !w.withdrawn {
		ctx, cancel := context.WithTimeout(ctx, w.store.LeaseTime())
		defer cancel()
		w.warn("announce the worker", w.store.Heartbeat(ctx, w.owner.id, w.Describe()))
	}
}

// runJob runs a segment in the slot of a job. If it cannot claim one, a sweep will find that the job
// has ended and queue its execution again.
func (w *Worker) runJob(job int64) {
	w.awaitRoomForJob()
	if w.draining.Load() {
		return
	}
	ctx := context.Background()
	lease, err := w.claimInTurn(ctx, job)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		w.warn("claim an execution", err)
	}
	if err != nil {
		return
	}
	s := w.newSegment(ctx, lease)
	s.endMemoryTurn = s.awaitMemory()
	defer s.endMemoryTurn()
	s.load(w.prepare, nil, nil)
	s.run()
}

// Drain lets the running steps finish, and hands their executions back to the queue. When ctx ends,
// it stops the steps that are left, whose executions are then interrupted.
func (w *Worker) Drain(ctx context.Context) {
	w.draining.Store(true)
	unhook := context.AfterFunc(ctx, w.abandonAll)
	defer unhook()
	w.heartbeat(ctx)
	w.warn("stop the queue", w.queue.Stop(context.WithoutCancel(ctx)))
	// Taking every slot waits for the segments that have skipped the queue, and lets no more start.
	for range maxDirect {
		w.directSlots <- struct{}{}
	}
	w.withdraw(context.WithoutCancel(ctx))
}

// withdraw takes the worker off the list, for good.
func (w *Worker) withdraw(ctx context.Context) {
	w.announcing.Lock()
	defer w.announcing.Unlock()
	w.withdrawn = true
	ctx, cancel := context.WithTimeout(ctx, w.store.LeaseTime())
	defer cancel()
	w.warn("withdraw the worker", w.store.RemoveWorker(ctx, w.owner.id))
}

func (w *Worker) abandonAll() {
	why := errors.New("its worker was shut down")
	for _, s := range w.runningSegments() {
		s.Abandon(why)
	}
	w.halt(abandonedError{why})
}
