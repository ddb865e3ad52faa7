package engine

import (
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// An execution keeps every step with its items, and so does its journal, from which a later segment
// loads them all. So each step counts against the execution's memory until the execution ends, even
// one of a sub-workflow.

// stepBytes is about what a step takes besides its items.
const stepBytes = 1 << 10

// outputSize is the measure of a step's items.
type outputSize struct {
	items int
	// whole is the size of all the items, and added is that without the content which the step has only passed on.
	whole, added int64
}

// holdOutputs counts the items that a step gives against the limits, and fails if they are too much.
func (e *execution) holdOutputs(step *Step, outputs node.Outputs) error {
	// Such a step may have been paid for, so its result is kept. If that is too much, the next step fails.
	if step.HasSideEffects {
		e.holdAnyway(step, outputs)
		return nil
	}
	size := step.measure(outputs, e.memory.Limit())
	if err := e.memory.CheckItems(size.items); err != nil {
		return err
	}
	// Items that share their content take little room, but not once a script or a response has them all as text.
	if err := e.memory.CheckSize(size.whole); err != nil {
		return err
	}
	return e.memory.Take(size.added)
}

func (e *execution) holdAnyway(step *Step, outputs node.Outputs) {
	e.memory.Add(step.measure(outputs, e.memory.Limit()).added)
}

// measure returns the size of a step's items, which is exact up to limit. It notes the size of each,
// so that a step which passes one on need not measure it again.
func (s *Step) measure(outputs node.Outputs, limit int64) (total outputSize) {
	s.sizes = make([][]int64, len(outputs))
	for output, items := range outputs {
		s.sizes[output] = make([]int64, len(items))
		total.items += len(items)
		for i, item := range items {
			size, passedOn := s.knownSize(item)
			if passedOn {
				total.added += value.ItemBytes
			} else {
				size = item.Size(limit - total.whole)
				total.added += size
			}
			s.sizes[output][i] = size
			total.whole += size
		}
	}
	s.NewBytes = total.added
	return total
}

// knownSize returns the size of an item that the step has passed on from an earlier one.
func (s *Step) knownSize(item value.Item) (size int64, passedOn bool) {
	if len(item.From) != 1 {
		return 0, false
	}
	place, ok := s.Origin(item.From[0])
	if !ok || !sameContent(place.Item(), item) {
		return 0, false
	}
	return place.Step.sizes[place.Output][place.Index], true
}
