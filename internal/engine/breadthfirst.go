package engine

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// These rules are only for n8n's older, breadth-first order of execution. They are surprising, but
// exported workflows depend on them.

// startIdleBranches is called when a join begins to wait, because arrived has come to one of its
// inputs. It starts, with an empty item, each other branch that leads to the join and has not begun.
// That includes the side of an If that was not taken.
func (e *execution) startIdleBranches(waiting *planNode, arrived Source) {
	first := e.plan.nodes[arrived.Step.Node]
	run := arrived.Step.Run
	for _, from := range waiting.allSenders() {
		n := from.node
		if n == first || e.isReady(n) || e.hasRun(n) {
			continue
		}
		if n.directlyFollows(first) && e.wasSentItems(n, run) {
			continue
		}
		head := e.idleBranchHead(n, first)
		if head == nil || e.wasSentItems(head, run) {
			continue
		}
		if len(arrived.Items()) > 0 || !slices.Contains(head.upstream(), first) {
			e.queue.ready = append(e.queue.ready, readyStep{node: head})
		}
	}
}

// idleBranchHead returns the earliest node that has not run on the branch that ends with n. It
// returns nil if that branch is about to run anyway.
func (e *execution) idleBranchHead(n, first *planNode) *planNode {
	head := n
	for _, earlier := range n.upstream() {
		if earlier.directlyFollows(first) || e.isReady(earlier) {
			return nil
		}
		if e.hasRun(earlier) {
			break
		}
		head = earlier
	}
	return head
}

func (n *planNode) directlyFollows(other *planNode) bool {
	return slices.ContainsFunc(n.allSenders(), func(from sender) bool { return from.node == other })
}

func (e *execution) isReady(n *planNode) bool {
	return slices.ContainsFunc(e.queue.ready, func(step readyStep) bool { return step.node == n })
}

func (e *execution) hasRun(n *planNode) bool { return e.history[n.Name] != nil }

// wasSentItems reports whether the given run of a node before n has items for n's first input.
func (e *execution) wasSentItems(n *planNode, run int) bool {
	if n.senders == nil {
		return false
	}
	return slices.ContainsFunc(n.senders[0], func(from sender) bool {
		runs := e.history[from.node.Name]
		return run < len(runs) && from.output < len(runs[run].Outputs) && len(runs[run].Outputs[from.output]) > 0
	})
}

// lacksFirstInput reports whether a join must not run, because its first input has no items. Items
// that come back through a loop let it run all the same.
func (e *execution) lacksFirstInput(n *planNode, inputs [][]value.Item) bool {
	if e.plan.workflow.DepthFirst || len(inputs[0]) > 0 {
		return false
	}
	closesLoop := func(from sender) bool { return from.node == n || slices.Contains(from.node.upstream(), n) }
	for input, senders := range n.senders {
		if len(inputs[input]) > 0 && slices.ContainsFunc(senders, closesLoop) {
			return false
		}
	}
	return true
}
