package engine

import (
	"fmt"
	"slices"
)

// Placement says where a step can run.
type Placement struct {
	// Needs lists the labels of a worker that can run it, in order.
	Needs []string
	// Group is not empty for a step that uses the worker's files, and is the same for those
	// that may share them. Others lists what all of those need.
	Group  string
	Others []string
}

// place works out the placement of each node that has one.
func (p *Plan) place() map[*planned]Placement {
	placements, others := map[*planned]Placement{}, map[string][]string{}
	for n := range p.active {
		if !n.acts() && n.RunsOn == nil {
			continue
		}
		reach := (&sight{node: n}).reach()
		at := Placement{Needs: union(n.RunsOn, n.typ.Requires, reach.Requires)}
		if len(reach.Reads)+len(reach.Writes)+len(n.typ.Requires) > 0 {
			at.Group = fmt.Sprint(union(n.RunsOn))
			others[at.Group] = union(others[at.Group], at.Needs)
		}
		placements[n] = at
	}
	for n, at := range placements {
		at.Others = others[at.Group]
		placements[n] = at
	}
	return placements
}

// NeedsLabels reports whether any step asks something of its worker.
func (p *Plan) NeedsLabels() bool {
	for _, at := range p.placements() {
		if len(at.Needs) > 0 {
			return true
		}
	}
	return false
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
