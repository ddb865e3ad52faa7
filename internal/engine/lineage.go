package engine

import (
	"fmt"
	"slices"
	"sort"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Each item says which of its step's input items it was made from, by their indexes in
// [value.Item.From]. Following those from step to step gives the item's ancestors, which is how
// $('Node').item finds its answer.

// Source is an output of one step, as the input of another.
type Source struct {
	Step   *Step
	Output int
	// First is the index by which the receiving step counts the first of the items.
	First int
}

// Items returns what the output holds. The zero Source holds nothing.
func (s Source) Items() []value.Item {
	if s.Step == nil {
		return nil
	}
	return s.Step.Outputs[s.Output]
}

// receive notes where the step's items came from, and returns them for each input.
func (s *Step) receive(ready readyStep) [][]value.Item {
	if ready.gathered != nil {
		return s.receiveGathered(ready)
	}
	// A node from n8n may have wires to inputs that it lacks.
	if ready.node.hasKnownPorts() {
		ready.sources = ready.sources[:min(len(ready.sources), ready.node.ports.Inputs)]
	}
	inputs := make([][]value.Item, max(1, len(ready.sources), ready.node.ports.Inputs))
	if ready.sources == nil {
		inputs[0] = ready.items
		if ready.items == nil {
			inputs[0] = []value.Item{{JSON: &value.Object{}}}
		}
	}
	for i, source := range ready.sources {
		inputs[i] = source.Items()
		if len(inputs[i]) > 0 {
			s.addSource(source)
		}
	}
	s.inputSources = len(s.Sources)
	s.input = inputs[0]
	if len(inputs) > 1 {
		s.input = slices.Concat(inputs...)
	}
	return inputs
}

// originCount returns how many items the step can name as origins.
func (s *Step) originCount() int {
	if len(s.Sources) == 0 {
		return len(s.input)
	}
	last := s.Sources[len(s.Sources)-1]
	return last.First + len(last.Items())
}

func (s *Step) addSource(source Source) {
	source.First = s.originCount()
	s.Sources = append(s.Sources, source)
}

// recall implements [node.Call.Recall]. It lets the step name the input of an earlier one as origins.
func (s *Step) recall(earlier *Step) (input []value.Item, first int) {
	first = s.originCount()
	for _, source := range earlier.Sources[:earlier.inputSources] {
		s.addSource(source)
	}
	return earlier.input, first
}

// Place is where among the outputs of a step an item is.
type Place struct {
	Step          *Step
	Output, Index int
}

// Item returns the item itself.
func (p Place) Item() value.Item { return p.Step.Outputs[p.Output][p.Index] }

// Origin finds the item that an index in the [value.Item.From] of one of the step's items names. It
// reports false for the workflow's own input, and for an index that a script made up.
func (s *Step) Origin(index int) (Place, bool) {
	i := sort.Search(len(s.Sources), func(i int) bool { return s.Sources[i].First > index }) - 1
	if i < 0 || index >= s.originCount() {
		return Place{}, false
	}
	source := s.Sources[i]
	return Place{Step: source.Step, Output: source.Output, Index: index - source.First}, true
}

// find follows origins of a step back, each as far as the first step that is wanted. It returns up to
// limit items that it finds in such steps.
func (a *ancestorSearch) find(s *Step, origins []int, wanted func(*Step) bool, limit int) (found []Place) {
	a.follow(s, origins)
	for len(a.pending) > 0 && len(found) < limit {
		last := len(a.pending) - 1
		place := a.pending[last]
		a.pending = a.pending[:last]
		a.visited++
		if wanted(place.Step) {
			found = append(found, place)
		} else {
			a.follow(place.Step, place.Item().From)
		}
	}
	return found
}

// ancestorKey names the item of a node that one of a step's input items came from.
type ancestorKey struct {
	node  string
	index int
}

type ancestorSearch struct {
	// node, if set, is the node whose steps are wanted. The search then uses what earlier ones have found.
	node    string
	pending []Place
	visited int
	// seen is made only once an item has had several origins. Until then, no place can come twice.
	seen map[Place]bool
	// brokenAt is a step at which a chain of origins broke off, if any did.
	brokenAt *Step
}

// follow adds the items that a step names as origins to those that are still to be visited.
func (a *ancestorSearch) follow(step *Step, origins []int) {
	if step.Sources == nil { // it is the first step
		return
	}
	if len(origins) == 0 {
		a.brokenAt = step
	}
	if len(origins) > 1 && a.seen == nil {
		a.seen = map[Place]bool{}
	}
	for _, index := range origins {
		place, ok := step.Origin(index)
		if !ok {
			a.brokenAt = step
			continue
		}
		if known, found := step.farAncestors[ancestorKey{a.node, index}]; found {
			place = known
		}
		if a.seen[place] {
			continue
		}
		a.pending = append(a.pending, place)
		if a.seen != nil {
			a.seen[place] = true
		}
	}
}

// ancestor returns the one item of the named node that an input item came from.
func (s *Step) ancestor(name string, index int) (value.Item, error) {
	const advice = "use .first() or .all()"
	search := ancestorSearch{node: name}
	found := search.find(s, []int{index}, func(step *Step) bool { return step.Node == name }, 2)
	switch {
	case len(found) == 1:
		s.noteIfFar(ancestorKey{name, index}, found[0], search.visited)
		return found[0].Item(), nil
	case len(found) > 1:
		return value.Item{}, fmt.Errorf("this item came from several items of %q; %s", name, advice)
	case search.brokenAt != nil:
		const message = "node %q did not say which input item this one came from (pairedItem), so it cannot be traced to %q; %s"
		return value.Item{}, fmt.Errorf(message, search.brokenAt.Node, name, advice)
	}
	return value.Item{}, fmt.Errorf("this item did not come through %q; %s", name, advice)
}

// noteIfFar remembers an ancestor that took long to find. An item that goes round a cycle has more
// ancestors on each pass, and going through them all each time would take quadratic time.
func (s *Step) noteIfFar(key ancestorKey, ancestor Place, visited int) {
	const far = 32
	if visited < far {
		return
	}
	if s.farAncestors == nil {
		s.farAncestors = map[ancestorKey]Place{}
	}
	s.farAncestors[key] = ancestor
}
