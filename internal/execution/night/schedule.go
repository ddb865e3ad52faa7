package night

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/panics"
)

// lookEvery is how often a schedule looks whether a usage limit is over, or its worker is shutting down.
const lookEvery = 250 * time.Millisecond

// schedule starts tasks in their order, so many at a time. It starts none while a usage limit lasts.
type schedule struct {
	jobs int
	// until is the end of the night, or zero.
	until time.Time
	// queue has the indexes of the tasks that are still to start or to go on, in order.
	queue []int
	// do works on a task. It returns a [*node.Pause] if the task has to wait, and is then called again later.
	do func(ctx context.Context, index int) error
	// proceed fails if the step must end, as [node.Checkpoint.Proceed] does.
	proceed func() error

	running int
	// limit is the pause that ends last, of those that tasks have returned. It is nil if there is none.
	limit *node.Pause
}

type taskEnd struct {
	index int
	err   error
}

// errLimitOutlastsNight is for a usage limit that is not worth waiting for.
var errLimitOutlastsNight = errors.New("the usage limit lasts beyond the end of the night")

// run returns once no task is running. If all that are left have to wait, it returns their pause.
func (s *schedule) run(ctx context.Context) error {
	tasksContext, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	ends := make(chan taskEnd)
	ticks := time.Tick(lookEvery)
	var failure error
	for {
		if err := s.proceed(); err != nil {
			// Tasks that are with the workers go on without this step.
			leave(err)
		}
		if failure == nil && tasksContext.Err() == nil {
			s.startTasks(tasksContext, ends)
		}
		if s.running == 0 {
			return s.outcome(tasksContext, failure)
		}
		select {
		case end := <-ends:
			failure = errors.Join(failure, s.endTask(end))
		case <-ticks:
		}
	}
}

func (s *schedule) startTasks(ctx context.Context, ends chan<- taskEnd) {
	if s.limit != nil && time.Now().Before(s.limit.Until) {
		return
	}
	s.limit = nil
	for s.running < s.jobs && len(s.queue) > 0 {
		index := s.queue[0]
		s.queue = s.queue[1:]
		s.running++
		go func() {
			err := panics.Catch(func() error { return s.do(ctx, index) })
			ends <- taskEnd{index: index, err: err}
		}()
	}
}

// endTask puts a task that has to wait back in the queue, and returns any other error.
func (s *schedule) endTask(end taskEnd) error {
	s.running--
	pause, mustWait := errors.AsType[*node.Pause](end.err)
	if !mustWait {
		return end.err
	}
	place, _ := slices.BinarySearch(s.queue, end.index)
	s.queue = slices.Insert(s.queue, place, end.index)
	if s.limit == nil || pause.Until.After(s.limit.Until) {
		s.limit = pause
	}
	return nil
}

func (s *schedule) outcome(ctx context.Context, failure error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case failure != nil:
		return failure
	case len(s.queue) == 0:
		return nil
	case !s.until.IsZero() && !s.limit.Until.Before(s.until):
		return errLimitOutlastsNight
	}
	return s.limit
}

// doTasks returns nil once every task is done.
func (r *run) doTasks(ctx context.Context) error {
	s := &schedule{jobs: r.plan.Jobs, until: r.outline.Until, do: r.doTask, proceed: r.call.Checkpoint.Proceed}
	if r.plan.InOrder {
		s.jobs = 1
	}
	for i, p := range r.progress {
		if !p.Done {
			s.queue = append(s.queue, i)
		}
	}
	err := s.run(ctx)
	if !errors.Is(err, errLimitOutlastsNight) {
		return err
	}
	why := fmt.Sprintf("%s: the usage limit lasts until %s", node.NightIsOver, s.limit.Until.In(s.until.Location()).Format("Mon 15:04"))
	if err := r.Executions.CancelTasks(ctx, r.call.Execution, why); err != nil {
		return err
	}
	for _, index := range s.queue {
		if err := r.giveUpTask(ctx, index, why); err != nil {
			return err
		}
	}
	return nil
}
