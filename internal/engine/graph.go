package engine

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// allSenders lists the outputs that lead to any of the node's inputs.
func (n *planNode) allSenders() []sender { return slices.Concat(n.senders...) }

// allWires lists the wires that leave any of the node's outputs.
func (n *planNode) allWires() []workflow.Wire { return slices.Concat(n.wires...) }

// upstream lists the nodes from which a path leads to n, depth first.
func (n *planNode) upstream() []*planNode {
	var nodes []*planNode
	seen := map[*planNode]bool{n: true}
	var visit func(*planNode)
	visit = func(current *planNode) {
		for _, from := range current.allSenders() {
			if seen[from.node] {
				continue
			}
			seen[from.node] = true
			nodes = append(nodes, from.node)
			visit(from.node)
		}
	}
	visit(n)
	return nodes
}

// outputLeadingHere returns the output of the named node that has the shortest path to n, or 0 if
// none has one.
func (n *planNode) outputLeadingHere(name string) int {
	seen := map[*planNode]bool{n: true}
	for queue := []*planNode{n}; len(queue) > 0; queue = queue[1:] {
		for _, from := range queue[0].allSenders() {
			if from.node.Name == name {
				return from.output
			}
			if !seen[from.node] {
				seen[from.node] = true
				queue = append(queue, from.node)
			}
		}
	}
	return 0
}

// reachableFrom returns the nodes that may run in an execution with one of these starts.
func (p *Plan) reachableFrom(starts ...*planNode) map[*planNode]bool {
	reached := map[*planNode]bool{}
	for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if reached[n] {
			continue
		}
		reached[n] = true
		for _, wire := range n.allWires() {
			queue = append(queue, p.nodes[wire.To.Name])
		}
		if len(n.senders) > 1 && !p.workflow.DepthFirst {
			queue = append(queue, n.upstream()...) // see startIdleBranches
		}
	}
	return reached
}
