package worker

import (
	"context"
	"log/slog"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/panics"
)

// Listener is told of what has happened to the executions of this process, once that is stored. It is
// called in the background, and the worker waits for it when it is closed.
type Listener interface {
	// Asked is for a new approval.
	Asked(ctx context.Context, e execution.Execution, a execution.Approval) error
	// Stopped is for an execution that has ended, has been interrupted or has begun to wait.
	Stopped(ctx context.Context, e execution.Execution) error
}

// Listen sets the listener. It must be called before any execution runs.
func (w *Worker) Listen(l Listener) { w.listener = l }

func (w *Worker) tellListener(tell func(context.Context) error) {
	if w.listener == nil {
		return
	}
	log := slog.Default()
	if w.Serving() {
		log = w.log
	}
	w.tasks.Go(func() {
		if err := panics.Catch(func() error { return tell(context.Background()) }); err != nil {
			log.Warn("a notice was not sent", "error", err)
		}
	})
}

// announceStop tells the listener of an execution, unless that is running or about to run.
func (w *Worker) announceStop(e execution.Execution) {
	if !e.Status.Active() {
		w.tellListener(func(ctx context.Context) error { return w.listener.Stopped(ctx, e) })
	}
}

// Asked implements [journal.Segment].
func (s *Segment) Asked(row store.Row, a execution.Approval) {
	w := s.worker
	w.tellListener(func(ctx context.Context) error { return w.listener.Asked(ctx, row.Execution, a) })
}
