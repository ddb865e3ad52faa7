package engine

import (
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Plan is a workflow whose nodes have been checked against their types. It can be run any number
// of times.
type Plan struct {
	// File is where the workflow came from. [Workflows] looks for its sub-workflows there.
	File string

	workflow *workflow.Workflow
	nodes    map[string]*planNode
	// ordered has all the nodes but the notes, in the document's order.
	ordered []*planNode
	start   *planNode
	// pinned is set for a dry run, in which nodes give their pinData.
	pinned bool

	placements func() map[*planNode]Placement
	// untrusted is what [Plan.Untrusted] returns.
	untrusted map[string]string
}

// planNode is a node with its type, its parameters and its wires.
type planNode struct {
	*workflow.Node
	typ *node.Type
	// position is its place in the document.
	position int
	// binding is nil for a node that never runs, such as a disabled one.
	binding *node.Binding
	// problems are those of the node's type and parameters, and defect is set if they keep only this
	// node from running.
	problems workflow.Problems
	defect   *node.Defect
	// ports is zero if the node is so wrong that its inputs and outputs cannot be told.
	ports node.Ports
	// wires has the wires that leave each output.
	wires [][]workflow.Wire
	// senders has, for each input up to the last that has a wire, the outputs that lead to it.
	senders [][]sender
	// pins, if not nil, are the items that the node gives without being run.
	pins []value.Item
}

// sender is the output at which a wire begins.
type sender struct {
	node   *planNode
	output int
}

// Workflow returns what the plan was made from, which must not be changed.
func (p *Plan) Workflow() *workflow.Workflow { return p.workflow }

// runnable yields the nodes that can run, in the document's order.
func (p *Plan) runnable(yield func(*planNode) bool) {
	for _, written := range p.workflow.Nodes {
		n := p.nodes[written.Name]
		if n.isRunnable() && !yield(n) {
			return
		}
	}
}

func (n *planNode) isRunnable() bool { return n.binding != nil && n.pins == nil }

// hasSideEffects reports whether running the node reaches outside the execution.
func (n *planNode) hasSideEffects() bool {
	if !n.isRunnable() || n.typ.Role != node.Step {
		return false
	}
	return n.typ.Effects || n.typ.Flow == node.Makes || n.typ.Flow == node.Undeclared
}

// outputCount includes the error output, which comes last.
func (n *planNode) outputCount() int {
	if n.OnError == workflow.ContinueErrorOutput {
		return n.ports.Outputs + 1
	}
	return n.ports.Outputs
}

func (n *planNode) isErrorOutput(output int) bool {
	return n.OnError == workflow.ContinueErrorOutput && output == n.ports.Outputs
}

// handlesErrors reports whether the node has an error output with a wire.
func (n *planNode) handlesErrors() bool {
	last := n.ports.Outputs
	return n.isErrorOutput(last) && last < len(n.wires) && len(n.wires[last]) > 0
}
