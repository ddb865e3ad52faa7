package engine

import (
	"cmp"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// n8n has two orders of execution, and a workflow's settings choose one. The newer, "v1", is depth
// first: it follows one branch to its end before it begins the next. The older, "v0", is breadth
// first, and has further rules, which are in breadthfirst.go.

// readyStep is a node that can run, with its input.
type readyStep struct {
	node *planNode
	// sources has what has arrived at each input, or the zero Source where nothing has.
	sources []Source
	// items is the input of a node that starts with no sources. Nil means one empty item.
	items []value.Item

	// In the listed order, gathered takes the place of sources, and has all that has arrived at each input.
	gathered [][]Source
	// together, if set, has steps that run at the same time, and all other fields are unset. Each of
	// those is given its member when it starts.
	together []readyStep
	member   *member
}

// stepQueue is what is left to do.
type stepQueue struct {
	ready []readyStep
	// joins are in the order in which they began to wait.
	joins []*join
}

// join is a node with wires to several inputs, which has items on some and waits for the others.
type join struct {
	node *planNode
	// arrived has, for each input, what has arrived there and has not been used yet.
	arrived [][]Source
}

func (j *join) lacks(input int) bool { return len(j.arrived[input]) == 0 }

func (j *join) isComplete() bool {
	return !slices.ContainsFunc(j.arrived, func(sources []Source) bool { return len(sources) == 0 })
}

// joinOf returns nil if the node is not waiting.
func (q *stepQueue) joinOf(n *planNode) *join {
	for _, j := range q.joins {
		if j.node == n {
			return j
		}
	}
	return nil
}

// take removes what arrived first at each of a join's inputs, and returns the step for that.
func (q *stepQueue) take(j *join) readyStep {
	sources := make([]Source, len(j.arrived))
	left := 0
	for input, arrived := range j.arrived {
		if len(arrived) > 0 {
			sources[input] = arrived[0]
			j.arrived[input] = arrived[1:]
			left += len(arrived) - 1
		}
	}
	if left == 0 {
		q.joins = slices.DeleteFunc(q.joins, func(other *join) bool { return other == j })
	}
	return readyStep{node: j.node, sources: sources}
}

// pop removes the newest step that is ready, or the oldest.
func (q *stepQueue) pop(newest bool) readyStep {
	if newest {
		last := len(q.ready) - 1
		next := q.ready[last]
		q.ready = q.ready[:last]
		return next
	}
	next := q.ready[0]
	q.ready = q.ready[1:]
	return next
}

// nextStep chooses the next step. Only when no other is left does a join run without some of its
// inputs.
func (e *execution) nextStep() (next readyStep, ok bool) {
	if e.plan.workflow.InListedOrder {
		return e.queue.nextInListedOrder()
	}
	if len(e.queue.ready) > 0 {
		return e.queue.pop(e.plan.workflow.DepthFirst), true
	}
	for {
		i := slices.IndexFunc(e.queue.joins, e.mayRunIncomplete)
		if i < 0 {
			return readyStep{}, false
		}
		next = e.queue.take(e.queue.joins[i])
		if slices.ContainsFunc(next.sources, func(s Source) bool { return len(s.Items()) > 0 }) {
			return next, true
		}
	}
}

// mayRunIncomplete reports whether a join may run with the inputs that it has.
func (e *execution) mayRunIncomplete(j *join) bool {
	if e.plan.workflow.DepthFirst && j.node.ports.NeedsBoth && (j.lacks(0) || j.lacks(1)) {
		return false
	}
	// A join further up may yet send something.
	return !slices.ContainsFunc(j.node.upstream(), func(n *planNode) bool { return e.queue.joinOf(n) != nil })
}

// delivery is a step's output on its way to an input of another node.
type delivery struct {
	to     *planNode
	input  int
	source Source
}

// sendOutputs sends a step's items along the wires. An output with no items ends its branch. In the
// breadth-first order it is still delivered, unless it leads to a first input.
func (e *execution) sendOutputs(n *planNode, step *Step) {
	var deliveries []delivery
	depthFirst := e.plan.workflow.DepthFirst
	for output, items := range step.Outputs[:min(len(step.Outputs), len(n.wires))] {
		source := Source{Step: step, Output: output}
		for _, wire := range n.wires[output] {
			if len(items) > 0 || wire.Input > 0 && !depthFirst {
				deliveries = append(deliveries, delivery{e.plan.nodes[wire.To.Name], wire.Input, source})
			}
		}
	}
	if depthFirst {
		// The node that is highest on the canvas runs first, then the leftmost, whichever output
		// leads to it. The last to be delivered is the first to run.
		slices.SortStableFunc(deliveries, func(a, b delivery) int {
			return cmp.Or(cmp.Compare(a.to.Y, b.to.Y), cmp.Compare(a.to.X, b.to.X))
		})
		slices.Reverse(deliveries)
	}
	for _, d := range deliveries {
		e.deliver(d)
	}
}

func (e *execution) deliver(d delivery) {
	q := &e.queue
	if e.plan.workflow.InListedOrder {
		q.deliverInListedOrder(d)
		return
	}
	if len(d.to.senders) == 1 {
		q.ready = append(q.ready, readyStep{node: d.to, sources: []Source{d.source}})
		return
	}
	j := q.joinOf(d.to)
	isNew := j == nil
	if isNew {
		j = &join{node: d.to, arrived: make([][]Source, len(d.to.senders))}
		q.joins = append(q.joins, j)
	}
	j.arrived[d.input] = append(j.arrived[d.input], d.source)
	if j.isComplete() {
		q.ready = append(q.ready, q.take(j))
		return
	}
	if isNew && !e.plan.workflow.DepthFirst {
		e.startIdleBranches(d.to, d.source)
	}
}
