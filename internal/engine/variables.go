package engine

import (
	"cmp"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// A node from the short form has variables, such as steps.check. Each is found among the ancestors
// of the current item. So an item in a loop sees its own round, and one of several sees its own results.

// searchKey names a search for a variable that has reached a join.
type searchKey struct {
	variable *workflow.Variable
	from     Place
}

// variable returns nil if the node has none of that name.
func (n *planNode) variable(name string) *workflow.Variable {
	if n.Source == nil {
		return nil
	}
	return n.Source.Variables[name]
}

func (s *scope) Variable(name string, index int) any {
	return s.readVariable(name, index, func(item value.Item) value.Item { return item })
}

func (s *maskedScope) Variable(name string, index int) any {
	return s.readVariable(name, index, s.execution.masked)
}

// readVariable returns the value of a variable. It passes each item that it reads through view.
func (s *scope) readVariable(name string, index int, view func(value.Item) value.Item) any {
	v := s.node.variable(name)
	input, hasInput := s.step.Origin(index)
	if v == nil || !hasInput {
		return nil
	}
	if v.Every {
		return value.List(s.execution.everyAncestor(v, input), func(p Place) any { return view(p.Item()).JSON })
	}
	place := s.execution.latestAncestor(v, input)
	if place.Step == nil || isHiddenBy(v, place) {
		if v.IsStep {
			gaveNothing := v.Empty != nil && place.Step != nil && *v.Empty == place.output()
			return value.NewObject("skipped", !gaveNothing)
		}
		otherwise, _ := value.Parse(string(v.Otherwise)) // With none, it is null.
		return otherwise
	}
	var result any = view(place.Item()).JSON
	if v.Field != "" {
		result = asObject(result).Get(v.Field)
	}
	if v.IsStep {
		fields := asObject(result).Clone()
		fields.Set("skipped", false)
		return fields
	}
	return result
}

func isHiddenBy(v *workflow.Variable, place Place) bool {
	return slices.Contains(v.Unless, place.output())
}

func (p Place) output() workflow.Output { return workflow.Output{Node: p.Step.Node, Index: p.Output} }

// latestAncestor returns the latest item that gives or hides a variable, among an item and its
// ancestors. It returns the zero Place if there is none.
func (e *execution) latestAncestor(v *workflow.Variable, place Place) Place {
	for !slices.Contains(v.From, place.Step.Node) && !isHiddenBy(v, place) {
		parents := e.parentsOf(place)
		if len(parents) != 1 {
			return e.latestAmong(v, place, parents)
		}
		place = parents[0]
	}
	return place
}

// latestAmong is [execution.latestAncestor] for the parents of a joined item. It keeps its answer,
// since there may be thousands of them, and later steps ask again.
func (e *execution) latestAmong(v *workflow.Variable, joined Place, parents []Place) Place {
	key := searchKey{v, joined}
	if known, found := e.searches[key]; found {
		return known
	}
	var latest Place
	for _, parent := range parents {
		found := e.latestAncestor(v, parent)
		if found.Step != nil && (latest.Step == nil || found.Step.number > latest.Step.number) {
			latest = found
		}
	}
	e.searches[key] = latest
	return latest
}

// everyAncestor returns all the items that give a variable, among an item and its ancestors, oldest first.
func (e *execution) everyAncestor(v *workflow.Variable, start Place) []Place {
	var found []Place
	seen := map[Place]bool{}
	for pending := []Place{start}; len(pending) > 0; pending = pending[1:] {
		place := pending[0]
		if seen[place] {
			continue
		}
		seen[place] = true
		if slices.Contains(v.From, place.Step.Node) {
			found = append(found, place)
		}
		pending = append(pending, e.parentsOf(place)...)
	}
	slices.SortStableFunc(found, func(a, b Place) int { return cmp.Compare(a.Step.number, b.Step.number) })
	return found
}

// parentsOf returns the items that an item continues. Unless its node joins branches, that is only
// the first that it was made from, such as the winner among several candidates.
func (e *execution) parentsOf(place Place) []Place {
	origins := place.Item().From
	if len(origins) == 0 {
		origins = []int{0}
	}
	if len(origins) > 1 && !e.plan.nodes[place.Step.Node].typ.Joins {
		origins = origins[:1]
	}
	var parents []Place
	for _, index := range origins {
		if parent, ok := place.Step.Origin(index); ok {
			parents = append(parents, parent)
		}
	}
	return parents
}

// Trace implements [node.Tracer].
func (s *scope) Trace(index int, name string) (item value.Item, position int, found bool) {
	place, found := s.step.Origin(index)
	for found && place.Step.Node != name {
		parents := s.execution.parentsOf(place)
		if len(parents) == 0 {
			return value.Item{}, 0, false
		}
		place = parents[0]
	}
	if !found {
		return value.Item{}, 0, false
	}
	return place.Item(), place.Index, true
}

// variableOrigin returns the origin of untrusted data in what a reference to a variable may read.
func (v *taintView) variableOrigin(r expr.Reference) *taint.Origin {
	variable := v.node.variable(r.Name)
	if variable == nil || variable.IsStep && r.Field == "skipped" {
		return nil
	}
	field := cmp.Or(variable.Field, r.Field)
	if variable.Every {
		field = ""
	}
	for _, name := range variable.From {
		if o := v.nodeMarks[name].Of(field); o != nil {
			return o
		}
	}
	return nil
}
