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

// isTrigger also counts a pinned node of an unknown type, if nothing leads to it.
func (n *planNode) isTrigger() bool {
	if n.Disabled {
		return false
	}
	return n.typ.Role == node.Trigger || !n.hasKnownType() && n.pins != nil && n.senders == nil
}

func (n *planNode) hasKnownType() bool { return n.typ.Name != "" }

func (n *planNode) hasWires() bool { return len(n.allWires()) > 0 }

// starts lists the nodes at which an execution may start, the likeliest first. Those are the
// triggers. If there are none but for failures, the one node that nothing leads to comes first.
func (p *Plan) starts() []*planNode {
	var triggers, roots []*planNode
	for _, n := range p.ordered {
		switch {
		case n.isTrigger():
			triggers = append(triggers, n)
		case n.senders == nil:
			roots = append(roots, n)
		}
	}
	hasRegularTrigger := slices.ContainsFunc(triggers, func(n *planNode) bool { return n.typ.Occasion != node.OnFailure })
	if !hasRegularTrigger && len(roots) == 1 && (triggers == nil || roots[0].hasWires()) {
		return append(roots, triggers...)
	}
	slices.SortStableFunc(triggers, func(a, b *planNode) int { return cmp.Compare(a.startRank(), b.startRank()) })
	return triggers
}

// startRank is lower for a trigger at which a local run is more likely meant to start.
func (n *planNode) startRank() int {
	const manual, pinned, unconnected = -2, -1, 100
	switch {
	case !n.hasWires(): // older exports have a start node whether they use it or not
		return unconnected + int(n.typ.Occasion)
	case n.hasKnownType() && n.typ.Occasion == node.ByHand:
		return manual
	case n.pins != nil:
		return pinned
	}
	return int(n.typ.Occasion)
}

// findStart chooses the plan's start, and warns of the nodes that no start leads to.
func (p *Plan) findStart(problems *workflow.Problems) {
	starts := p.starts()
	if len(starts) == 0 {
		roots := slices.DeleteFunc(slices.Clone(p.ordered), func(n *planNode) bool { return n.senders != nil })
		problems.Errorf("", "nodes", "%d nodes could start the workflow; give it one manualTrigger and connect that", len(roots))
		return
	}
	p.start = starts[0]
	reached := p.reachableFrom(starts...)
	for _, n := range p.ordered {
		if !reached[n] && !n.Disabled {
			problems.Warnf(n.Name, "", "nothing leads to it from %q, so it never runs", p.start.Name)
			n.binding = nil
		}
	}
}

// Start returns the name of the node at which the plan starts, and the occasion that its input
// stands for.
func (p *Plan) Start() (name string, occasion node.Occasion) {
	return p.start.Name, p.start.typ.Occasion
}

// Rivals lists the other triggers at which a run might just as well have been meant to start.
func (p *Plan) Rivals() []string {
	var names []string
	isManual := func(n *planNode) bool { return n.typ.Occasion == node.ByHand }
	for _, n := range p.starts() {
		if n == p.start || !n.hasWires() || n.typ.Occasion == node.OnFailure {
			continue
		}
		if isManual(n) || !isManual(p.start) {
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
			return p.startingAt(n), nil
		}
		names = append(names, n.Name)
	}
	if n := p.nodes[trigger]; n != nil && n.Disabled {
		return nil, fmt.Errorf("node %q is disabled", trigger)
	}
	return nil, fmt.Errorf("there is no trigger named %q%s", trigger, suggest.Hint(trigger, names))
}

func (p *Plan) startingAt(start *planNode) *Plan {
	other := *p
	other.start = start
	return &other
}

// startingOn returns the plan as it starts on the first of the occasions that it has a trigger for,
// or nil.
func (p *Plan) startingOn(occasions ...node.Occasion) *Plan {
	starts := p.starts()
	for _, occasion := range occasions {
		for _, n := range starts {
			if n.typ.Occasion == occasion {
				return p.startingAt(n)
			}
		}
	}
	return nil
}

// AsSubworkflow returns the plan as it starts when another workflow runs it.
func (p *Plan) AsSubworkflow() (*Plan, error) {
	if called := p.startingOn(node.OnCall, node.ByHand); called != nil {
		return called, nil
	}
	return nil, errors.New("it has no executeWorkflowTrigger to start at")
}

// AsErrorWorkflow returns the plan as it starts when an execution has failed.
func (p *Plan) AsErrorWorkflow() (*Plan, error) {
	if handler := p.startingOn(node.OnFailure); handler != nil {
		return handler, nil
	}
	return nil, errors.New("it has no errorTrigger to start at")
}

// Unpinned lists the nodes that have side effects and would run for real in a dry run.
func (p *Plan) Unpinned() []string {
	var names []string
	reached := p.reachableFrom(p.start)
	for n := range p.runnable {
		if reached[n] && n.hasSideEffects() {
			names = append(names, n.Name)
		}
	}
	return names
}

// Trigger is a node at which an execution can start.
type Trigger struct {
	*workflow.Node
	Type *node.Type
	// Args has [node.Unknown] for what an expression gives.
	Args node.Args
}

// Triggers lists the triggers that are not disabled, in the document's order. The plan must be free
// of fatal problems.
func (p *Plan) Triggers() []Trigger {
	var triggers []Trigger
	for n := range p.runnable {
		if n.isTrigger() {
			triggers = append(triggers, Trigger{Node: n.Node, Type: n.typ, Args: n.binding.Constants()})
		}
	}
	return triggers
}
