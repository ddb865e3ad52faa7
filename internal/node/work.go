package node

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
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
		return func(ctx context.Context, dir string) ([]value.Item, error) {
			json, err := task(ctx, dir)
			return []value.Item{{JSON: json}}, err
		}, err
	})
}

// WorkItems runs a task for each of the first count input items, up to concurrency
// at a time, and gives their results in order, with their origin set.
//
// Every task is prepared before any starts, so a bad expression for the last
// item costs nothing. Each is retried on its own. When one fails for good, no
// other starts, but those under way may finish: they are paid for. So it is when one
// pauses. Those that an earlier attempt of the step finished are not run again.
func (c *Call) WorkItems(ctx context.Context, count, concurrency int, prepare func(index int, args Args) (ItemsTask, error)) (Outputs, error) {
	tasks, errs, made := make([]ItemsTask, count), make([]error, count), make([][]value.Item, count)
	for i := range count {
		args, err := c.Args(ctx, i)
		var done bool
		if made[i], done = c.Checkpoint.Done(i); done {
			continue
		} else if err == nil {
			tasks[i], err = prepare(i, args)
		}
		if errs[i] = err; err != nil && !c.ContinuesAfter(ctx, err) {
			return nil, c.itemError(i, err)
		}
	}

	starting, stopStarting := context.WithCancel(ctx)
	defer stopStarting()
	var running sync.WaitGroup
	slots := make(chan struct{}, concurrency)
	for i, task := range tasks {
		if errs[i] != nil || task == nil {
			continue
		}
		if slots <- struct{}{}; starting.Err() != nil {
			break
		}
		running.Go(func() {
			defer func() { <-slots }()
			made[i], errs[i] = c.once(ctx, i, count, func() (items []value.Item, err error) {
				err = c.Retry(starting, func(try int) (err error) {
					items, err = task(ctx, c.itemDir(i, try))
					return err
				})
				return items, err
			})
			if errs[i] != nil {
				stopStarting()
			}
		})
	}
	running.Wait()

	if i := slices.IndexFunc(errs, IsUnsettled); i >= 0 && !c.ContinuesAfter(ctx, errs[i]) {
		return nil, c.itemError(i, errs[i])
	} else if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	items := make([]value.Item, 0, count)
	var pause error
	for i, err := range errs {
		switch {
		case err == nil:
			items = appendMade(items, made[i], i)
		case IsPause(err):
			pause = sooner(pause, err)
		case c.ContinuesAfter(ctx, err):
			items = append(items, ErrorItem(i, err))
		default:
			return nil, c.itemError(i, err)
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
