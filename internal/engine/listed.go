package engine

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// The short form compiles to the order "listed". The next step is always that of the first node in
// the document that items are waiting for, and it gets all of them at once. So the two ways around a
// skipped step meet again at the next one, and what follows a loop waits until no item goes round any more.

// deliverInListedOrder adds an output's items to those that are waiting for a node.
func (q *stepQueue) deliverInListedOrder(d delivery) {
	byPosition := func(j *join, position int) int { return j.node.position - position }
	i, isWaiting := slices.BinarySearchFunc(q.joins, d.to.position, byPosition)
	if !isWaiting {
		q.joins = slices.Insert(q.joins, i, &join{node: d.to, arrived: make([][]Source, len(d.to.senders))})
	}
	q.joins[i].arrived[d.input] = append(q.joins[i].arrived[d.input], d.source)
}

// nextInListedOrder takes the first node that items are waiting for.
func (q *stepQueue) nextInListedOrder() (next readyStep, ok bool) {
	if len(q.joins) == 0 {
		return readyStep{}, false
	}
	first := q.joins[0]
	if first.node.runsInParallel() {
		return q.nextAmongParallel(), true
	}
	q.joins = q.joins[1:]
	return readyStep{node: first.node, gathered: first.arrived}, true
}

// receiveGathered is [Step.receive] for a step that may have several sources at each input.
func (s *Step) receiveGathered(ready readyStep) [][]value.Item {
	inputs := make([][]value.Item, max(len(ready.gathered), ready.node.ports.Inputs))
	for i, sources := range ready.gathered {
		for _, source := range sources {
			inputs[i] = append(inputs[i], source.Items()...)
			s.addSource(source)
		}
	}
	s.inputSources = len(s.Sources)
	s.input = slices.Concat(inputs...)
	return inputs
}
