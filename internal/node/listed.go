package node

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// checkListed refuses each field that a node lists as an expression, and that would stay text.
func (b *Binding) checkListed(n *workflow.Node, problems *workflow.Problems) {
	for _, field := range n.Expressions {
		if !slices.ContainsFunc(b.slots, func(s *slot) bool { return s.field == field }) {
			problems.Errorf(n.Name, field, "it is given as an expression, but is never evaluated")
		}
	}
}
