package engine

import (
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Trigger is a node at which an execution can start.
type Trigger struct {
	*workflow.Node
	Type *node.Type
	// Args has [node.Unknown] for what an expression gives.
	Args node.Args
}

// Triggers lists those that are not disabled, in the document's order. The plan must be
// free of fatal problems.
func (p *Plan) Triggers() (triggers []Trigger) {
	for n := range p.active {
		if n.isTrigger() {
			triggers = append(triggers, Trigger{n.Node, n.typ, n.binding.Constants()})
		}
	}
	return triggers
}
