package httprequest

import (
	"context"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// concurrency is how many items have a request under way at a time.
const concurrency = 32

// step is one run of the node.
type step struct {
	call    *node.Call
	client  *outbound.Client
	version float64

	// evaluating is held while an expression of paging is evaluated, since items page concurrently.
	evaluating sync.Mutex
}

func (s *step) run(ctx context.Context) (node.Outputs, error) {
	queue := newStartQueue(ctx)
	defer queue.cancel()
	lastErrors := make([]error, len(s.call.Input))
	outputs, err := s.call.WorkItems(ctx, len(s.call.Input), concurrency, func(index int, args node.Args) (node.ItemsTask, error) {
		j, err := s.newJob(index, args)
		if err != nil {
			return nil, err
		}
		awaitTurn := queue.add(s.pauseBefore(index, args))
		tries := 0
		return func(ctx context.Context, _ string) ([]value.Item, error) {
			tries++
			if tries == 1 {
				if err := awaitTurn(); err != nil {
					return nil, node.Permanent(err)
				}
			}
			items, err := j.fetch(ctx)
			lastErrors[index] = err
			if err != nil && s.failsStep(ctx, err, tries) {
				queue.cancel() // The items whose batch has not begun are not sent.
			}
			return items, err
		}, nil
	})
	if err != nil {
		return nil, err
	}
	s.describeFailures(outputs[0], lastErrors)
	return outputs, nil
}

// failsStep reports whether an item's error ends the whole step.
func (s *step) failsStep(ctx context.Context, err error, tries int) bool {
	isLastTry := tries >= s.call.Node.Tries || node.IsPermanent(err)
	return isLastTry && !s.call.ContinuesAfter(ctx, err)
}

// hasOptionGroup reports whether the workflow names a group of options, even an empty one. That is
// what turns batching and paging on. The arguments cannot tell, because they have the defaults.
func (s *step) hasOptionGroup(outer, inner string) bool {
	_, found := value.Path{"options", outer, inner}.Get(s.call.Node.Parameters)
	return found
}

// pauseBefore returns how long an item waits after the one before it has started. Only the first
// item of a batch waits at all.
func (s *step) pauseBefore(index int, args node.Args) time.Duration {
	batch := args.Nested("options").Nested("batching").Nested("batch")
	startsNewBatch := index > 0 && index%max(1, batch.Int("batchSize")) == 0
	if !startsNewBatch || !s.hasOptionGroup("batching", "batch") {
		return 0
	}
	return milliseconds(batch.Float("batchInterval"))
}

func milliseconds(n float64) time.Duration { return time.Duration(n * float64(time.Millisecond)) }

// startQueue lets concurrent tasks start in the order in which they were added.
type startQueue struct {
	ctx context.Context
	// cancel fails every task that is still waiting for its turn.
	cancel context.CancelFunc
	// lastStarted is closed when the task that was added last has started.
	lastStarted chan struct{}
}

func newStartQueue(ctx context.Context) *startQueue {
	ctx, cancel := context.WithCancel(ctx)
	noTask := make(chan struct{})
	close(noTask)
	return &startQueue{ctx: ctx, cancel: cancel, lastStarted: noTask}
}

// add returns a function for a task to call once. It waits until the task before has started, and
// then for the pause.
func (q *startQueue) add(pause time.Duration) (awaitTurn func() error) {
	previousStarted := q.lastStarted
	started := make(chan struct{})
	q.lastStarted = started
	return func() error {
		defer close(started)
		select {
		case <-previousStarted:
		case <-q.ctx.Done():
		}
		return outbound.Sleep(q.ctx, pause)
	}
}
