package change

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The verify node runs once for each round of attempts, and keeps two things in its state
// between rounds. "workspaces" has the last attempt of each workspace that was sent back to its
// agent. "held" has the items that are done, and are waiting for the others.

// previousAttempt is what the last round has left of a workspace.
type previousAttempt struct {
	// number is 0 if there was none.
	number int
	tree   string
	cost   proof.Cost
	// opinion is what a reviewer has said of that tree, or nil.
	opinion *proof.Opinion
}

func readPreviousAttempt(state *value.Object, workspaceID string) previousAttempt {
	saved := node.Args{Object: state}.Nested("workspaces").Nested(workspaceID)
	if saved.Object == nil {
		return previousAttempt{cost: proof.NoCost()}
	}
	attempt := readAttempt(saved)
	attempt.tree = saved.String("tree")
	return attempt
}

// readAttempt reads an item that the node has given, or what it has saved of one.
func readAttempt(item node.Args) previousAttempt {
	return previousAttempt{number: item.Int("attempts"), cost: readTotalCost(item), opinion: readOpinion(item.Nested("opinion"))}
}

// savedAttempt returns the fields of an item that [readPreviousAttempt] will need.
func savedAttempt(item node.Args) *value.Object {
	saved := value.NewObject("tree", item.Nested("change").Get("tree"))
	for _, name := range []string{"attempts", "total_cost_usd", "total_tokens", "opinion"} {
		saved.Set(name, item.Get(name))
	}
	return saved
}

// route sends the items that have feedback back to the agent. It holds the others until there
// are none of those, so that what follows the node runs once and has every item.
func route(call *node.Call, items []value.Item) node.Outputs {
	var done, again []value.Item
	attempts := &value.Object{}
	for _, item := range items {
		fields := node.Args{Object: item.JSON}
		if item.Failed || !fields.Has("feedback") {
			done = append(done, item)
			continue
		}
		again = append(again, item)
		attempts.Set(fields.String("workspace"), savedAttempt(fields))
	}
	call.State.Set("workspaces", attempts)
	if len(again) > 0 {
		hold(call, done)
		return node.Outputs{nil, again}
	}
	return node.Outputs{append(releaseHeld(call), done...), nil}
}

func hold(call *node.Call, items []value.Item) {
	held := slices.Clone(node.Args{Object: call.State}.List("held"))
	for _, item := range items {
		saved := value.NewObject("run", value.Int(call.Run), "index", value.Int(item.From[0]), "failed", item.Failed, "json", item.JSON)
		held = append(held, saved)
	}
	call.State.Set("held", held)
}

// releaseHeld returns the items of earlier rounds, each paired with the input that it came from.
func releaseHeld(call *node.Call) []value.Item {
	var items []value.Item
	for _, held := range (node.Args{Object: call.State}).Objects("held") {
		_, firstInput := call.Recall(held.Int("run"))
		from := []int{firstInput + held.Int("index")}
		items = append(items, value.Item{JSON: held.Nested("json").Object, From: from, Failed: held.Bool("failed")})
	}
	call.State.Delete("held")
	return items
}
