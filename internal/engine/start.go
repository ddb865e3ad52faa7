package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// isTrigger counts a pinned node of a type that we lack, if nothing leads to it.
func (n *planned) isTrigger() bool {
	return !n.Disabled && (n.typ.Role == node.Trigger || n.typ.Name == "" && n.pins != nil && n.feeds == nil)
}

func (n *planned) leadsOn() bool { return len(slices.Concat(n.wires...)) > 0 }

// starts lists the nodes at which an execution may start, the likeliest first:
// the triggers, and the one node that nothing leads to if there is no trigger but
// for failures.
func (p *Plan) starts() []*planned {
	var starts, roots []*planned
	for _, n := range p.steps {
		if n.isTrigger() {
			starts = append(starts, n)
		} else if n.feeds == nil {
			roots = append(roots, n)
		}
	}
	if len(roots) == 1 && (starts == nil || roots[0].leadsOn()) && !slices.ContainsFunc(starts, func(n *planned) bool { return n.typ.Occasion != node.OnFailure }) {
		return append(roots, starts...)
	}
	rank := func(n *planned) int {
		switch {
		case !n.leadsOn(): // older exports have a start node whether they use it or not
			return 100 + int(n.typ.Occasion)
		case n.typ.Name != "" && n.typ.Occasion == node.ByHand:
			return -2
		case n.pins != nil:
			return -1
		}
		return int(n.typ.Occasion)
	}
	slices.SortStableFunc(starts, func(a, b *planned) int { return cmp.Compare(rank(a), rank(b)) })
	return starts
}

func (p *Plan) findStart(problems *workflow.Problems) {
	starts := p.starts()
	if len(starts) == 0 {
		roots := slices.DeleteFunc(slices.Clone(p.steps), func(n *planned) bool { return n.feeds != nil })
		problems.Errorf("", "nodes", "%d nodes could start the workflow; give it one manualTrigger and connect that", len(roots))
		return
	}
	p.start = starts[0]
	reached := p.reach(starts...)
	for _, n := range p.steps {
		if !reached[n] && !n.Disabled {
			problems.Warnf(n.Name, "", "nothing leads to it from %q, so it never runs", p.start.Name)
			n.binding = nil
		}
	}
}

// reach returns the nodes that may run in an execution with one of these starts.
func (p *Plan) reach(starts ...*planned) map[*planned]bool {
	reached := map[*planned]bool{}
	for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if reached[n] {
			continue
		}
		reached[n] = true
		for _, wire := range slices.Concat(n.wires...) {
			queue = append(queue, p.nodes[wire.To.Name])
		}
		if len(n.feeds) > 1 && !p.workflow.DepthFirst {
			queue = append(queue, n.upstream()...) // see execution.pull
		}
	}
	return reached
}

func (p *Plan) from(start *planned) *Plan {
	other := *p
	other.start = start
	return &other
}

// Start returns the name of the node at which the plan starts, and what that
// takes its input for.
func (p *Plan) Start() (name string, occasion node.Occasion) {
	return p.start.Name, p.start.typ.Occasion
}

// Rivals lists the other triggers that a run might just as well have been meant
// to start at.
func (p *Plan) Rivals() (names []string) {
	byHand := func(n *planned) bool { return n.typ.Occasion == node.ByHand }
	for _, n := range p.starts() {
		if n != p.start && n.leadsOn() && n.typ.Occasion != node.OnFailure && (byHand(n) || !byHand(p.start)) {
			names = append(names, n.Name)
		}
	}
	return names
}

// From returns the plan as it starts at the named trigger.
func (p *Plan) From(trigger string) (*Plan, error) {
	var names []string
	for _, n := range p.starts() {
		if n.Name == trigger {
			return p.from(n), nil
		}
		names = append(names, n.Name)
	}
	if n := p.nodes[trigger]; n != nil && n.Disabled {
		return nil, fmt.Errorf("node %q is disabled", trigger)
	}
	return nil, fmt.Errorf("there is no trigger named %q%s", trigger, suggest.Hint(trigger, names))
}

// on returns the plan as it starts on the first of the occasions that it has a
// trigger for, or nil.
func (p *Plan) on(occasions ...node.Occasion) *Plan {
	starts := p.starts()
	for _, occasion := range occasions {
		if i := slices.IndexFunc(starts, func(n *planned) bool { return n.typ.Occasion == occasion }); i >= 0 {
			return p.from(starts[i])
		}
	}
	return nil
}

// AsSubworkflow returns the plan as it starts when another workflow runs it.
func (p *Plan) AsSubworkflow() (*Plan, error) {
	if called := p.on(node.OnCall, node.ByHand); called != nil {
		return called, nil
	}
	return nil, errors.New("it has no executeWorkflowTrigger to start at")
}

// AsErrorWorkflow returns the plan as it starts when an execution has failed.
func (p *Plan) AsErrorWorkflow() (*Plan, error) {
	if handler := p.on(node.OnFailure); handler != nil {
		return handler, nil
	}
	return nil, errors.New("it has no errorTrigger to start at")
}

// Unpinned lists the nodes that reach outside and would run for real.
func (p *Plan) Unpinned() (names []string) {
	reached := p.reach(p.start)
	for n := range p.active {
		if reached[n] && n.acts() {
			names = append(names, n.Name)
		}
	}
	return names
}
