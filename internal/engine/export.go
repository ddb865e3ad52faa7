package engine

import (
	"errors"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// n8n runs a workflow with a faulty node in it, and fails only if it gets there. This file does the same
// for the nodes that come from n8n.

// failOnArrival replaces the node's type by one that does nothing but fail.
func (n *planNode) failOnArrival(defect *node.Defect) {
	n.defect = defect
	n.ports.Inputs = max(1, n.ports.Inputs)
	n.ports.Outputs = max(1, n.ports.Outputs)
	n.typ = n.typ.Failing(defect.Err, n.ports)
	n.binding = node.Bind(n.typ, &workflow.Node{Name: n.Name}, new(workflow.Problems))
	clear(n.Credentials)
}

// standInForMissing makes the end of a wire that leads to no node fail.
func (n *planNode) standInForMissing() {
	n.typ = &node.Type{Name: "missing"}
	n.failOnArrival(&node.Defect{Err: errors.New("a wire leads here, but the workflow has no node of this name")})
}

// FailCall makes a node fail whose sub-workflow is not there. It must be called before the plan is first run.
func (p *Plan) FailCall(call Call, err error) {
	p.nodes[call.Node].failOnArrival(&node.Defect{Err: err, StopsStart: true})
}

// excuseIdleNodes turns the errors of nodes that can never run into warnings. People leave such nodes on
// n8n's canvas while they try something else.
func (p *Plan) excuseIdleNodes() {
	starts := p.starts()
	if starts == nil {
		return
	}
	for _, n := range p.ordered {
		if n.Serves != nil || n.mayBeTrigger() && n.hasWires() {
			starts = append(starts, n)
		}
	}
	mayRun := p.reachableFrom(starts...)
	for _, n := range p.ordered {
		if mayRun[n] || !n.FromN8n {
			continue
		}
		n.binding = nil
		for i := range n.problems {
			n.problems[i].Warning = true
		}
	}
}

// nearestVersion returns the newest of the versions that is not above the wanted one, or else the oldest.
func nearestVersion(versions []float64, wanted float64) float64 {
	nearest := slices.Min(versions)
	for _, version := range versions {
		if version <= wanted {
			nearest = max(nearest, version)
		}
	}
	return nearest
}

// foreseeFailure returns the error of a node that lacks a required text or its sub-workflow, if no branch lies
// between it and the start. The steps before the node would be paid for in vain.
func (p *Plan) foreseeFailure() error {
	seen := map[*planNode]bool{}
	for queue := []*planNode{p.start}; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if seen[n] {
			continue
		}
		seen[n] = true
		if n.defect != nil && n.defect.StopsStart && n.isRunnable() && n.OnError == workflow.Stop {
			return &stepError{n, n.defect.Err}
		}
		if n.outputCount() > 1 || len(n.wires) == 0 {
			continue
		}
		for _, wire := range n.wires[0] {
			queue = append(queue, p.nodes[wire.To.Name])
		}
	}
	return nil
}
