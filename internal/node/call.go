package node

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/blob"
	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// maxWarnings is how many different warnings one step gives.
const maxWarnings = 20

// Call is one step: a node, run on its input. The engine builds it.
type Call struct {
	Node    *workflow.Node
	Binding *Binding
	// Input holds the items of all the node's inputs, one input after the other.
	// It is what the indexes in [value.Item.From] count.
	Input []value.Item
	// Inputs holds the same items, for each input.
	Inputs [][]value.Item

	// Run counts the node's earlier steps, and State is what they have left for
	// this one. Scripts see it as the node's context.
	Run   int
	State *value.Object
	// Recall returns the input of an earlier run, and the index by which
	// [value.Item.From] names the first of those items in this one.
	Recall func(run int) (input []value.Item, first int)
	// RunWorkflow runs another workflow on input, and returns what its last node
	// gave. The origins of those items are indexes into input. Each
	// item of input must have its own origin set.
	RunWorkflow func(ctx context.Context, ref WorkflowRef, input []value.Item) (Outputs, error)
	// Zone is the workflow's time zone.
	Zone *time.Location

	Evaluator *expr.Evaluator
	Scope     expr.Scope
	Inspector Inspector
	Ledger    Ledger

	// Dir is where the step may keep files. It is not created beforehand.
	Dir string
	// ExecutionDir is the folder that it has in common with every step of the execution,
	// those of sub-workflows included.
	ExecutionDir string
	// Blobs holds the content of binary data.
	Blobs blob.Store
	// Shared is the same for every step of the execution.
	Shared *Shared
	// Report takes events, from any goroutine.
	Report func(Event)

	mu     sync.Mutex
	warned map[string]bool
}

// Event is something that happened, for whoever is watching.
type Event struct {
	Kind EventKind
	Node string
	Item int // the index of the input item, for Activity
	Text string

	Tokens   int64         // used so far by the item, for Activity
	Items    int           // received or given, for Started and Finished
	Duration time.Duration // for Finished and Failed
}

// EventKind says what an event is about.
type EventKind int

// The kinds of event.
const (
	Started EventKind = iota
	Finished
	Failed
	Activity // what the step is doing now
	Log      // a line that a script printed
	Warning
)

// Args returns the parameters for the input item with the given index. It must
// not be called concurrently.
func (c *Call) Args(ctx context.Context, index int) (Args, error) {
	return c.Binding.resolve(ctx, c, index)
}

// Warn reports something that does not fail the step, once.
func (c *Call) Warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.warned == nil {
		c.warned = map[string]bool{}
	}
	if !c.warned[text] && len(c.warned) < maxWarnings {
		c.warned[text] = true
		c.Report(Event{Kind: Warning, Text: text})
	}
}

// Continues reports whether an item's failure becomes an item, rather than the
// end of the execution.
func (c *Call) Continues(ctx context.Context) bool {
	return c.Node.OnError != workflow.Stop && ctx.Err() == nil
}

// Each calls f for every input item. If f fails and the node continues, failed is
// told instead.
func (c *Call) Each(ctx context.Context, f func(index int, args Args) error, failed func(index int, err error)) error {
	for i := range c.Input {
		args, err := c.Args(ctx, i)
		if err == nil {
			err = f(i, args)
		}
		if err == nil {
			continue
		}
		if !c.Continues(ctx) {
			return c.itemError(i, err)
		}
		failed(i, err)
	}
	return nil
}

// Map is Each for a node with one output, which turns each item into some. It sets
// their origin.
func (c *Call) Map(ctx context.Context, f func(index int, args Args) ([]value.Item, error)) (Outputs, error) {
	items := make([]value.Item, 0, len(c.Input))
	err := c.Each(ctx, func(i int, args Args) error {
		made, err := f(i, args)
		for _, item := range made {
			items = append(items, item.Passed(i))
		}
		return err
	}, func(i int, err error) { items = append(items, ErrorItem(i, err)) })
	return Outputs{items}, err
}

func (c *Call) itemError(index int, err error) error {
	if len(c.Input) == 1 {
		return err
	}
	return fmt.Errorf("item %d: %w", index, err)
}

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
// other starts, but those under way may finish: they are paid for.
func (c *Call) WorkItems(ctx context.Context, count, concurrency int, prepare func(index int, args Args) (ItemsTask, error)) (Outputs, error) {
	tasks, errs, made := make([]ItemsTask, count), make([]error, count), make([][]value.Item, count)
	for i := range count {
		args, err := c.Args(ctx, i)
		if err == nil {
			tasks[i], err = prepare(i, args)
		}
		if errs[i] = err; err != nil && !c.Continues(ctx) {
			return nil, c.itemError(i, err)
		}
	}

	starting, stopStarting := context.WithCancel(ctx)
	defer stopStarting()
	var running sync.WaitGroup
	slots := make(chan struct{}, concurrency)
	for i, task := range tasks {
		if errs[i] != nil {
			continue
		}
		if slots <- struct{}{}; starting.Err() != nil {
			break
		}
		running.Go(func() {
			defer func() { <-slots }()
			errs[i] = c.Retry(starting, func(try int) (err error) {
				made[i], err = task(ctx, filepath.Join(c.Dir, fmt.Sprintf("item%d-try%d", i, try)))
				return err
			})
			if errs[i] != nil && !c.Continues(ctx) {
				stopStarting()
			}
		})
	}
	running.Wait()

	if i := slices.IndexFunc(errs, IsUnsettled); i >= 0 && !c.Continues(ctx) {
		return nil, c.itemError(i, errs[i])
	} else if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	items := make([]value.Item, 0, count)
	for i, err := range errs {
		switch {
		case err == nil:
			for _, item := range made[i] {
				items = append(items, item.Passed(i))
			}
		case c.Continues(ctx):
			items = append(items, ErrorItem(i, err))
		default:
			return nil, c.itemError(i, err)
		}
	}
	return Outputs{items}, nil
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

// Indexes returns count indexes from first on, as the origin of an item that was
// made from all those items.
func Indexes(first, count int) []int {
	indexes := make([]int, count)
	for i := range indexes {
		indexes[i] = first + i
	}
	return indexes
}

// PassOn is the Run of a node that gives its input unchanged.
func PassOn(_ context.Context, call *Call) (Outputs, error) {
	return Outputs{Passed(call.Input, 0)}, nil
}

// Passed returns a stretch of the input, from the index first on, as output items.
func Passed(input []value.Item, first int) []value.Item {
	items := make([]value.Item, len(input))
	for i, item := range input {
		items[i] = item.Passed(first + i)
	}
	return items
}
