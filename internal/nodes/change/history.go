package change

import (
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
)

// In the short form, a loop around the verify node sends the agent back, and the node keeps nothing
// between rounds. It is told in a parameter what has happened so far.

func historyParam() node.Param {
	return node.Param{
		Name: "history", Kind: node.Any,
		Doc: "For a loop that sends the agent back by itself, as the [short form](short-form.md) has: the node's `previous` item, " +
			"the items of all agents' `turns`, and the `round`. Every item then leaves by `done` at once, with any `feedback`.",
	}
}

// useHistory takes the earlier attempts and their cost from the parameter, if it is set.
func (v *verification) useHistory(history node.Args) {
	if history.Object == nil || v.review != nil {
		return
	}
	v.previous = previousAttempt{}
	// The count of attempts starts again if a change has passed, and a loop further out has sent it back.
	if previous := history.Nested("previous"); previous.Has("feedback") || history.Int("round") > 1 {
		v.previous = readAttempt(previous)
		v.previous.tree = previous.Nested("change").String("tree")
		v.previous.number = max(v.previous.number, history.Int("round")-1)
	}
	v.previous.cost = proof.NoCost()
	v.turn.cost = proof.NoCost()
	for _, turn := range history.Objects("turns") {
		v.turn.cost = v.turn.cost.Plus(readTurn(turn.Object).cost)
	}
}
