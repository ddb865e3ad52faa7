package node

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// ContinuesAfter reports whether a failure becomes an item, rather than the end of the execution.
// A pause or a [Fatal] error never does, and a guard's refusal only if an error output will handle it.
func (c *Call) ContinuesAfter(ctx context.Context, err error) bool {
	if c.Node.OnError == workflow.Stop || ctx.Err() != nil || IsPause(err) || IsFatal(err) {
		return false
	}
	return c.HandlesErrors || !guard.IsRefusal(err)
}

// Each calls f for every input item. If that fails for an item and the node continues after errors,
// Each calls failed and goes on with the next item.
func (c *Call) Each(ctx context.Context, f func(index int, args Args) error, failed func(index int, err error)) error {
	for i := range c.Input {
		args, err := c.Args(ctx, i)
		if err == nil {
			err = f(i, args)
		}
		c.argsMemory.Release()
		if err == nil {
			continue
		}
		if !c.ContinuesAfter(ctx, err) {
			return c.itemError(i, err)
		}
		// A node that only computes may drop a failed item, as a filter does. So after a refusal it
		// fails as a whole, and the engine sends its items to the error output.
		if guard.IsRefusal(err) && !c.HasSideEffects {
			return c.itemError(i, err)
		}
		failed(i, err)
	}
	return nil
}

// Map is [Call.Each] for a node with one output, which turns each item into any number of others.
// It sets their origin.
func (c *Call) Map(ctx context.Context, f func(index int, args Args) ([]value.Item, error)) (Outputs, error) {
	items := make([]value.Item, 0, len(c.Input))
	mapItem := func(i int, args Args) error {
		results, err := c.counted(ctx, i, len(c.Input), func() ([]value.Item, error) { return f(i, args) })
		items = appendResults(items, results, i)
		return err
	}
	addError := func(i int, err error) { items = append(items, ErrorItem(i, err)) }
	err := c.Each(ctx, mapItem, addError)
	return Outputs{items}, err
}

// counted is [Call.checkpointed] within the execution's memory. A result may have been paid for, so it is
// never refused. If it is too much, the next item is.
func (c *Call) counted(ctx context.Context, index, count int, work func() ([]value.Item, error)) ([]value.Item, error) {
	if err := c.Memory.Check(); err != nil {
		return nil, err
	}
	items, err := c.checkpointed(ctx, index, count, work)
	var size int64
	for _, item := range items {
		size += item.Size(c.Memory.Limit() - size)
	}
	c.Memory.Add(size)
	return items, err
}

// checkpointed does the work for one of count items and stores its result, unless an earlier
// attempt of the step has done so.
func (c *Call) checkpointed(ctx context.Context, index, count int, work func() ([]value.Item, error)) ([]value.Item, error) {
	if !c.HasSideEffects {
		return work()
	}
	if items, done := c.Checkpoint.Done(index); done {
		return items, nil
	}
	if err := c.Checkpoint.Proceed(); err != nil {
		return nil, err
	}
	items, err := work()
	if err != nil {
		if !c.ContinuesAfter(ctx, err) {
			return items, err
		}
		// The failure is this item's result. It may have been paid for, so it is stored too.
		items = []value.Item{ErrorItem(index, err)}
	}
	// The step's own record will hold the result of an only item. And what a command gives when a
	// cancel kills it must not count as its result.
	if count == 1 || ctx.Err() != nil {
		return items, nil
	}
	return items, c.Checkpoint.Finish(context.WithoutCancel(ctx), index, items)
}

// appendResults adds the results of the input item with the given index, and sets their origin.
func appendResults(items, results []value.Item, index int) []value.Item {
	for _, item := range results {
		item.From = []int{index}
		items = append(items, item)
	}
	return items
}

// itemError names the item in an error, if the step has several.
func (c *Call) itemError(index int, err error) error {
	if len(c.Input) == 1 {
		return err
	}
	return fmt.Errorf("item %d: %w", index, err)
}

// MaxFurtherOrigins bounds how many origins the results of a sub-workflow have besides one each. If each
// of many items descended from each of many, they would take quadratic time and room.
const MaxFurtherOrigins = 250_000

// Indexes returns count indexes from first on. They are the origin of an item that was made from
// all those items.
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

// Passed returns input items as output items. The first of them has the index first in the input.
func Passed(input []value.Item, first int) []value.Item {
	items := make([]value.Item, len(input))
	for i, item := range input {
		items[i] = item.Passed(first + i)
	}
	return items
}
