package worker

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/queue"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/home"
)

const (
	sweepEvery = time.Second
	// plainSlots is how many legs that need no label run at a time: that many from the queue, and
	// as many again that skip it.
	plainSlots = 64
)

// Config is how a worker serves.
type Config struct {
	// Name must stay the same across restarts, since executions come back to it for their files.
	Name string
	// Labels are its agents and what the operator says of it.
	Labels []string
	// Slots is how many legs run at a time for each set of labels.
	Slots int
	// Backlog is how many executions of one workflow may be queued.
	Backlog   int
	Retention home.Retention
	// ResumeByHand starts a process that resumes a run by hand, and does not wait for it.
	ResumeByHand func(id string) error
}

// Serve starts to take legs from the queue, and to sweep. The caller must drain the worker.
func (w *Worker) Serve(ctx context.Context, c Config, log *slog.Logger) error {
	if c.Name == "" {
		c.Name = w.host
	}
	c.Labels = append(slices.Clone(c.Labels), ownLabel(c.Name))
	w.Config, w.log, w.inline, w.nudged = c, log, make(chan struct{}, plainSlots), make(chan struct{}, 1)
	if err := w.owner.arrive(); err != nil {
		return err
	}
	if w.home.SharesDatabase() {
		if err := w.store.RegisterWorkerKey(ctx); err != nil {
			return err
		}
	}
	unlock, err := w.home.LockMigrations(ctx)
	if err != nil {
		return err
	}
	started := make(chan struct{})
	w.queue, err = queue.Start(ctx, w.store, log, plainSlots, func(job queue.Job) {
		<-started
		w.work(job)
	})
	close(started)
	if unlock(); err != nil {
		return err
	}
	w.announce(ctx)
	w.every(renewEvery, nil, w.announce)
	s := &sweeper{Worker: w, last: time.Now(), spawned: map[string]time.Time{}}
	w.every(sweepEvery, w.nudged, s.sweep)
	w.every(time.Minute, nil, func(ctx context.Context) { w.warn("apply the retention", w.PruneIfDue(ctx, c.Retention)) })
	w.Nudge()
	return nil
}

// Nudge has a worker that is serving look at once for what has become due.
func (w *Worker) Nudge() {
	select {
	case w.nudged <- struct{}{}:
	default:
	}
}

func (w *Worker) announce(ctx context.Context) {
	if !w.draining.Load() {
		w.warn("announce the worker", w.store.Announce(ctx, store.Worker{Owner: w.owner.id, Name: w.Name, Labels: w.Labels, Running: w.Running()}))
	}
}

// work runs the leg of a job. If it cannot claim it, the sweep will find that the job has ended.
func (w *Worker) work(job queue.Job) {
	var lease *store.Lease
	ctx := context.Background()
	_, err := w.change(ctx, job.Execution, func(tx store.Tx, e *store.Execution) (err error) {
		if e.Status == store.Queued && e.Epoch == job.Epoch && !w.draining.Load() {
			lease, err = tx.Claim(ctx, *e, w.owner.id, w.Name)
		}
		return err
	})
	if err == nil && lease != nil {
		run, _ := w.newLeg(ctx, lease).prepare(nil, nil) // running reports it
		run()
	} else if !errors.Is(err, store.ErrNotFound) {
		w.warn("claim an execution", err)
	}
}

// Drain lets the steps that are running finish, and hands their executions back to the queue.
// When ctx ends, it stops those that are left, which are then interrupted.
func (w *Worker) Drain(ctx context.Context) {
	w.draining.Store(true)
	defer context.AfterFunc(ctx, func() {
		for _, leg := range w.active() {
			leg.stop(abandonment{errors.New("its worker was shut down")})
		}
	})()
	w.warn("stop the queue", w.queue.Stop(context.WithoutCancel(ctx)))
	for range plainSlots { // with these, nothing more can start
		w.inline <- struct{}{}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), store.LeaseTime)
	defer cancel()
	w.warn("withdraw the worker", w.store.Withdraw(ctx, w.owner.id))
}
