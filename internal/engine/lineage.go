package engine

import (
	"fmt"
	"slices"
	"sort"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Source is an output of a step, as the input of another.
type Source struct {
	Step   *Step
	Output int
	// First is the index by which the other step counts the first of the items.
	First int
}

// Items returns what the output holds. The zero Source holds nothing.
func (s Source) Items() []value.Item {
	if s.Step == nil {
		return nil
	}
	return s.Step.Outputs[s.Output]
}

// receive notes where the step's items came from, and returns them by input.
func (s *Step) receive(a arrival) [][]value.Item {
	inputs := make([][]value.Item, max(1, len(a.sources), a.node.ports.Inputs))
	if a.sources == nil {
		if inputs[0] = a.given; a.given == nil {
			inputs[0] = []value.Item{{JSON: &value.Object{}}}
		}
	}
	for i, source := range a.sources {
		if inputs[i] = source.Items(); len(inputs[i]) > 0 {
			s.draw(source)
		}
	}
	if s.input, s.wired = inputs[0], len(s.Sources); len(inputs) > 1 {
		s.input = slices.Concat(inputs...)
	}
	return inputs
}

// counted returns how many items the step can name as origins.
func (s *Step) counted() int {
	if last := len(s.Sources) - 1; last >= 0 {
		return s.Sources[last].First + len(s.Sources[last].Items())
	}
	return len(s.input)
}

func (s *Step) draw(source Source) {
	source.First = s.counted()
	s.Sources = append(s.Sources, source)
}

// recall lets the step name the input of an earlier one as origins.
func (s *Step) recall(earlier *Step) (input []value.Item, first int) {
	first = s.counted()
	for _, source := range earlier.Sources[:earlier.wired] {
		s.draw(source)
	}
	return earlier.input, first
}

// Place is where an item was given.
type Place struct {
	Step          *Step
	Output, Index int
}

// Item returns the item itself.
func (p Place) Item() value.Item { return p.Step.Outputs[p.Output][p.Index] }

// Origin finds the item that an index in [value.Item.From] names, among the items
// that the step gave. It reports false for the workflow's own input, and for an
// index that a script made up.
func (s *Step) Origin(index int) (Place, bool) {
	i := sort.Search(len(s.Sources), func(i int) bool { return s.Sources[i].First > index }) - 1
	if i < 0 || index >= s.counted() {
		return Place{}, false
	}
	return Place{s.Sources[i].Step, s.Sources[i].Output, index - s.Sources[i].First}, true
}

// trace follows the given origins back, on every way, as far as the first step
// that is wanted. It returns the items that it finds there, up to limit, and a
// step at which a way was lost, if any was.
func (s *Step) trace(origins []int, wanted func(*Step) bool, limit int) (found []Place, lost *Step) {
	var seen map[Place]bool // needed only once ways have parted
	var ahead []Place
	follow := func(step *Step, origins []int) {
		if len(origins) == 0 && step.Sources != nil {
			lost = step
		} else if len(origins) > 1 && seen == nil {
			seen = map[Place]bool{}
		}
		for _, index := range origins {
			switch place, ok := step.Origin(index); {
			case !ok && step.Sources != nil:
				lost = step
			case ok && !seen[place]:
				if ahead = append(ahead, place); seen != nil {
					seen[place] = true
				}
			}
		}
	}
	for follow(s, origins); len(ahead) > 0 && len(found) < limit; {
		place := ahead[len(ahead)-1]
		if ahead = ahead[:len(ahead)-1]; wanted(place.Step) {
			found = append(found, place)
		} else {
			follow(place.Step, place.Item().From)
		}
	}
	return found, lost
}

// ancestor returns the one item of the named node that an input item came from.
func (s *Step) ancestor(name string, index int) (value.Item, error) {
	switch found, lost := s.trace([]int{index}, func(step *Step) bool { return step.Node == name }, 2); {
	case len(found) == 1:
		return found[0].Item(), nil
	case len(found) > 1:
		return value.Item{}, fmt.Errorf("this item came from several items of %q; use .first() or .all()", name)
	case lost != nil:
		return value.Item{}, fmt.Errorf("node %q did not say which input item this one came from (pairedItem), so it cannot be traced to %q; use .first() or .all()", lost.Node, name)
	}
	return value.Item{}, fmt.Errorf("this item did not come through %q; use .first() or .all()", name)
}
