package node

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Task is the work for one item. The files that it keeps go in dir, which is new
// for each try and is not created beforehand.
type Task func(ctx context.Context, dir string) (*value.Object, error)

// ItemsTask is a [Task] that gives any number of items, which may have files.
type ItemsTask func(ctx context.Context, dir string) ([]value.Item, error)

// Work is [Call.WorkItems] for tasks that give one item.
func (c *Call) Work(ctx context.Context, count, concurrency int, prepare func(index int, args Args) (Task, error)) (Outputs, error) {
	return c.WorkItems(ctx, count, concurrency, func(index int, args Args) (ItemsTask, error) {
		task, err := prepare(index, args)
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context, dir string) ([]value.Item, error) {
			json, err := task(ctx, dir)
			return []value.Item{{JSON: json}}, err
		}, nil
	})
}

// PrepareFunc returns the task for the input item with the given index. It must have no side effects.
type PrepareFunc func(index int, args Args) (ItemsTask, error)

// WorkItems runs a task for each of the first count input items, up to concurrency at a time. It
// gives their results in order, with their origin set.
//
// Every task is prepared before any starts, so a bad expression for the last item costs nothing.
// Each task is retried on its own. When one fails for good or pauses, no other starts, but those
// under way may finish, since they are paid for. A task that an earlier attempt of the step has
// finished is not run again.
func (c *Call) WorkItems(ctx context.Context, count, concurrency int, prepare PrepareFunc) (Outputs, error) {
	jobs := make([]job, count)
	for i := range jobs {
		jobs[i] = c.prepareJob(ctx, i, prepare)
		if err := jobs[i].err; err != nil && !c.ContinuesAfter(ctx, err) {
			return nil, c.itemError(i, err)
		}
	}
	if c.WhileOthersRun == nil {
		c.runJobs(ctx, jobs, concurrency)
	} else {
		c.WhileOthersRun(func() { c.runJobs(ctx, jobs, concurrency) })
	}
	return c.collectResults(ctx, jobs)
}

// job is the work for one input item, and its outcome.
type job struct {
	// task is nil if there is nothing to run: the item is finished, or could not be prepared.
	task    ItemsTask
	results []value.Item
	err     error
}

func (c *Call) prepareJob(ctx context.Context, index int, prepare PrepareFunc) job {
	// The parameters are evaluated for a finished item too, since the engine learns from them which
	// of its results are untrusted.
	args, err := c.Args(ctx, index)
	if results, done := c.Checkpoint.Done(index); done {
		return job{results: results}
	}
	if err != nil {
		return job{err: err}
	}
	task, err := prepare(index, args)
	if err != nil {
		return job{err: err}
	}
	return job{task: task}
}

// runJobs runs the tasks and fills in their outcomes.
func (c *Call) runJobs(ctx context.Context, jobs []job, concurrency int) {
	starting, stopStarting := context.WithCancel(ctx)
	defer stopStarting()
	var running sync.WaitGroup
	slots := make(chan struct{}, concurrency)
	for i := range jobs {
		j := &jobs[i]
		if j.task == nil {
			continue
		}
		slots <- struct{}{}
		if starting.Err() != nil {
			break
		}
		withRetries := func() (results []value.Item, err error) {
			err = c.Retry(starting, func(try int) (err error) {
				defer CatchPanic(&err)
				results, err = j.task(ctx, c.itemDir(i, try))
				return err
			})
			return results, err
		}
		running.Go(func() {
			defer func() { <-slots }()
			j.results, j.err = c.counted(ctx, i, len(jobs), withRetries)
			if j.err != nil {
				stopStarting()
			}
		})
	}
	running.Wait()
}

// collectResults returns the items of all the jobs, or the error or pause that ends the step.
func (c *Call) collectResults(ctx context.Context, jobs []job) (Outputs, error) {
	for i, j := range jobs {
		if IsUnsettled(j.err) && !c.ContinuesAfter(ctx, j.err) {
			return nil, c.itemError(i, j.err)
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	items := make([]value.Item, 0, len(jobs))
	var pause error
	for i, j := range jobs {
		switch {
		case j.err == nil:
			items = appendResults(items, j.results, i)
		case IsPause(j.err):
			pause = sooner(pause, j.err)
		case c.ContinuesAfter(ctx, j.err):
			items = append(items, ErrorItem(i, j.err))
		default:
			return nil, c.itemError(i, j.err)
		}
	}
	return Outputs{items}, pause
}

func (c *Call) itemDir(index, try int) string {
	name := fmt.Sprintf("item%d-try%d", index, try)
	if c.Attempt > 1 {
		name += fmt.Sprint("-attempt", c.Attempt)
	}
	return filepath.Join(c.Dir, name)
}

// Retry calls f, with tries counted from 1, as often as the node allows. It does
// not start another try once ctx has ended.
func (c *Call) Retry(ctx context.Context, f func(try int) error) error {
	for try := 1; ; try++ {
		err := f(try)
		if err == nil || try >= c.Node.Tries || IsPermanent(err) || ctx.Err() != nil {
			return err
		}
		c.Report(Event{Kind: Warning, Text: fmt.Sprintf("try %d of %d failed: %v", try, c.Node.Tries, err)})
		select {
		case <-time.After(c.Node.BetweenTries):
		case <-ctx.Done():
			return err
		}
	}
}
