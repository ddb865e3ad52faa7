package worker

import (
	"context"
	"errors"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// RunGuest is [Worker.Run] for one step of another engine's. Its stage holds what is never stored,
// so it stays in this process and cannot be resumed. On a worker that is serving it first waits for
// a place among the guests that need the same, and a drain waits for it.
func (w *Worker) RunGuest(ctx context.Context, r Request, needs string, stage Stage, observe func(node.Event)) Outcome {
	if w.queue != nil {
		places := []chan struct{}{w.inline}
		if needs != "" {
			own, _ := w.guests.LoadOrStore(needs, make(chan struct{}, w.Slots))
			places = []chan struct{}{own.(chan struct{}), w.inline}
		}
		for _, place := range places {
			if w.draining.Load() {
				return Outcome{Err: errors.New("the server is shutting down, and has not begun the step")}
			}
			select {
			case place <- struct{}{}:
				defer func() { <-place }()
			case <-ctx.Done():
				return Outcome{Err: context.Cause(ctx)}
			}
		}
	}
	r.Mode = store.StepMode
	return w.runByHand(ctx, r, stage, observe)
}
