package engine

import (
	"cmp"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// arrival is a node with the items for one step.
type arrival struct {
	node    *planned
	sources []Source     // by input; zero where nothing came
	given   []value.Item // for a node that starts with no sources; nil is one empty item
}

// agenda is what is left to do.
type agenda struct {
	ready   []arrival
	waiting []*junction // in the order that they began to wait
}

// junction is a node with wires to several inputs, of which some have items.
type junction struct {
	node   *planned
	queues [][]Source // by input
}

// take removes what came first to each input.
func (a *agenda) take(j *junction) arrival {
	sources, left := make([]Source, len(j.queues)), 0
	for i, queue := range j.queues {
		if len(queue) > 0 {
			sources[i], j.queues[i] = queue[0], queue[1:]
			left += len(queue) - 1
		}
	}
	if left == 0 {
		a.waiting = slices.DeleteFunc(a.waiting, func(other *junction) bool { return other == j })
	}
	return arrival{node: j.node, sources: sources}
}

func (a *agenda) junction(n *planned) *junction {
	if i := slices.IndexFunc(a.waiting, func(j *junction) bool { return j.node == n }); i >= 0 {
		return a.waiting[i]
	}
	return nil
}

// next chooses the next step. Only when no other is left does a junction make do
// without some of its inputs.
func (e *execution) next() (next arrival, ok bool) {
	switch last := len(e.ready) - 1; {
	case last >= 0 && e.plan.workflow.DepthFirst:
		next, e.ready = e.ready[last], e.ready[:last]
		return next, true
	case last >= 0:
		next, e.ready = e.ready[0], e.ready[1:]
		return next, true
	}
	for {
		i := slices.IndexFunc(e.waiting, e.makesDo)
		if i < 0 {
			return arrival{}, false
		}
		next = e.take(e.waiting[i])
		if slices.ContainsFunc(next.sources, func(s Source) bool { return len(s.Items()) > 0 }) {
			return next, true
		}
	}
}

func (e *execution) makesDo(j *junction) bool {
	if e.plan.workflow.DepthFirst && j.node.ports.NeedsBoth && (len(j.queues[0]) == 0 || len(j.queues[1]) == 0) {
		return false
	}
	// A junction further up may yet send something.
	return !slices.ContainsFunc(j.node.upstream(), func(n *planned) bool { return e.junction(n) != nil })
}

// follow sends a step's items along the wires. An output with no items ends its
// branch, though in the old order a later input is told of it.
func (e *execution) follow(n *planned, step *Step) {
	type delivery struct {
		to     *planned
		input  int
		source Source
	}
	var deliveries []delivery
	depthFirst := e.plan.workflow.DepthFirst
	for output, items := range step.Outputs[:min(len(step.Outputs), len(n.wires))] {
		for _, wire := range n.wires[output] {
			if len(items) > 0 || wire.Input > 0 && !depthFirst {
				deliveries = append(deliveries, delivery{e.plan.nodes[wire.To.Name], wire.Input, Source{Step: step, Output: output}})
			}
		}
	}
	if depthFirst {
		// Highest on the canvas first, then leftmost, whichever the output.
		slices.SortStableFunc(deliveries, func(a, b delivery) int {
			return cmp.Or(cmp.Compare(a.to.Y, b.to.Y), cmp.Compare(a.to.X, b.to.X))
		})
		slices.Reverse(deliveries)
	}
	for _, d := range deliveries {
		e.deliver(d.to, d.input, d.source)
	}
}

func (e *execution) deliver(to *planned, input int, source Source) {
	if len(to.feeds) == 1 {
		e.ready = append(e.ready, arrival{node: to, sources: []Source{source}})
		return
	}
	j := e.junction(to)
	fresh := j == nil
	if fresh {
		j = &junction{to, make([][]Source, len(to.feeds))}
		e.waiting = append(e.waiting, j)
	}
	j.queues[input] = append(j.queues[input], source)
	if !slices.ContainsFunc(j.queues, func(queue []Source) bool { return len(queue) == 0 }) {
		e.ready = append(e.ready, e.take(j))
	} else if fresh && !e.plan.workflow.DepthFirst {
		e.pull(to, source)
	}
}

// pull is a habit of the old order. A junction that begins to wait starts, with an
// empty item, each branch that leads to it and shows no sign of life: even the side
// of an If that was not taken.
func (e *execution) pull(to *planned, came Source) {
	sender := e.plan.nodes[came.Step.Node]
	follows := func(n *planned) bool {
		return slices.ContainsFunc(slices.Concat(n.feeds...), func(f feed) bool { return f.node == sender })
	}
	due := func(n *planned) bool {
		return slices.ContainsFunc(e.ready, func(a arrival) bool { return a.node == n })
	}
	fed := func(n *planned) bool {
		return n.feeds != nil && slices.ContainsFunc(n.feeds[0], func(f feed) bool {
			runs, run := e.history[f.node.Name], came.Step.Run
			return run < len(runs) && f.output < len(runs[run].Outputs) && len(runs[run].Outputs[f.output]) > 0
		})
	}
	for _, f := range slices.Concat(to.feeds...) {
		head := f.node
		if head == sender || due(head) || e.history[head.Name] != nil || follows(head) && fed(head) {
			continue
		}
		for _, n := range head.upstream() {
			if follows(n) || due(n) {
				head = nil
			}
			if head == nil || e.history[n.Name] != nil {
				break
			}
			head = n
		}
		if head != nil && !fed(head) && (len(came.Items()) > 0 || !slices.Contains(head.upstream(), sender)) {
			e.ready = append(e.ready, arrival{node: head})
		}
	}
}

// starved reports whether the old order keeps a junction from running, for want
// of items on its first input. It makes an exception for the way back of a loop.
func (e *execution) starved(n *planned, inputs [][]value.Item) bool {
	if e.plan.workflow.DepthFirst || len(inputs[0]) > 0 {
		return false
	}
	for i, feeds := range n.feeds {
		loops := func(f feed) bool { return f.node == n || slices.Contains(f.node.upstream(), n) }
		if len(inputs[i]) > 0 && slices.ContainsFunc(feeds, loops) {
			return false
		}
	}
	return true
}
