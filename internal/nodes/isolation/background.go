package isolation

import (
	"context"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/panics"
)

// backgroundDelay keeps work from being begun beside a turn that ends at once.
const backgroundDelay = 3 * time.Second

// backgroundWork is what an execution may as well do while it waits for an agent.
type backgroundWork struct {
	mu   sync.Mutex
	jobs []func(context.Context)
}

type backgroundKey struct{}

// PlanBackgroundWork leaves a job for the time in which the execution's next agent works. It may
// be cancelled halfway or never run, so it must only prepare what a later step would otherwise do.
func PlanBackgroundWork(call *node.Call, job func(context.Context)) {
	work := node.Keep(call.Shared, backgroundKey{}, &backgroundWork{})
	work.mu.Lock()
	defer work.mu.Unlock()
	work.jobs = append(work.jobs, job)
}

// StartBackgroundWork runs the planned jobs, one at a time. The caller must call stop, which
// cancels what is left and returns once that has ended.
func StartBackgroundWork(ctx context.Context, call *node.Call) (stop func()) {
	work := node.Keep(call.Shared, backgroundKey{}, &backgroundWork{})
	work.mu.Lock()
	jobs := work.jobs
	work.jobs = nil
	work.mu.Unlock()
	if len(jobs) == 0 {
		return func() {}
	}

	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(backgroundDelay):
		}
		for _, job := range jobs {
			err := panics.Catch(func() error {
				job(ctx)
				return nil
			})
			if err != nil {
				call.Warn("%v", err)
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
