package engine

import (
	"fmt"
	"slices"
)

// Placement says on which workers a step can run.
type Placement struct {
	// Needs lists, sorted, the labels that a worker needs to run the step.
	Needs []string
	// Group is not empty for a step that uses the worker's files. Steps that may share files have
	// the same group, and so must run on the same worker.
	Group string
	// Others lists the labels that all the steps of the group need together.
	Others []string
}

// findPlacements works out the placement of each node that cannot run just anywhere.
func (p *Plan) findPlacements() map[*planNode]Placement {
	placements := map[*planNode]Placement{}
	groupNeeds := map[string][]string{}
	for n := range p.runnable {
		if !n.hasSideEffects() && n.RunsOn == nil {
			continue
		}
		permissions := n.writtenPermissions()
		placement := Placement{Needs: sortedUnion(n.RunsOn, n.typ.Requires, permissions.Requires)}
		usesFiles := len(permissions.Reads) > 0 || len(permissions.Writes) > 0 || len(n.typ.Requires) > 0
		if usesFiles {
			placement.Group = fmt.Sprint(sortedUnion(n.RunsOn))
			groupNeeds[placement.Group] = sortedUnion(groupNeeds[placement.Group], placement.Needs)
		}
		placements[n] = placement
	}
	for n, placement := range placements {
		placement.Others = groupNeeds[placement.Group]
		placements[n] = placement
	}
	return placements
}

// NeedsLabels reports whether any step needs a worker with certain labels.
func (p *Plan) NeedsLabels() bool {
	for _, placement := range p.placements() {
		if len(placement.Needs) > 0 {
			return true
		}
	}
	return false
}

func sortedUnion(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
