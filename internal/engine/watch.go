package engine

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// watch holds a running step to restricted mode and to the rules for untrusted data,
// and marks the items that it gives. It implements [node.Inspector].
type watch struct {
	sight
	execution *execution
	step      *Step

	reaches map[int]node.Permissions // by input item
	sketch  *node.Permissions        // for an item whose parameters were never asked for
	made    map[int]*taint.Marks
}

func (e *execution) watch(n *planned, step *Step) *watch {
	w := &watch{sight: sight{node: n, items: step.input, nodes: e.marks, files: e.family.files}, execution: e, step: step}
	for i := range step.input {
		w.input = w.input.Union(step.input[i].Marks)
	}
	return w
}

// idle reports that there is nothing to refuse or to mark, as in most steps of most runs.
func (w *watch) idle() bool {
	flow := w.node.typ.Flow
	return w.execution.family.untrusted == nil && w.execution.Policy == nil && flow != node.Undeclared && flow != node.Makes
}

func (w *watch) Inspect(index int, args node.Args) error {
	if w.idle() {
		return nil
	}
	reach := w.node.binding.Permissions(args)
	if w.reaches == nil {
		w.reaches = map[int]node.Permissions{}
	}
	w.reaches[index] = reach
	for _, need := range reach.Needs {
		if err := w.execution.Policy.Check(need); err != nil {
			return fmt.Errorf("%s: %w", cmp.Or(need.Field, "type"), err)
		}
	}
	if refusals := w.refusals(index, reach); refusals != nil {
		return guard.Refusef("%s: %s", refusals[0].Field, refusals[0].Message)
	}
	return nil
}

// sawNode notes that a script has read a node's items.
func (w *watch) sawNode(name string) {
	o := w.nodes[name].Of("")
	if o != nil && w.stray == nil && !slices.ContainsFunc(w.node.binding.Uses(), func(u node.Use) bool {
		return slices.ContainsFunc(u.References, func(r expr.Reference) bool {
			return r.Kind == expr.ToAnything || r.Kind == expr.ToNode && r.Name == name
		})
	}) {
		w.stray = o
	}
}

// sawState notes that a script has read stored data, which came from the given source.
func (w *watch) sawState(source string) {
	if source != "" && w.state == nil {
		w.state = taint.From(source).Then("the workflow's stored data")
		w.execution.family.untrusted = w.state
	}
}

func (w *watch) permissionsOf(index int) node.Permissions {
	if reach, ok := w.reaches[index]; ok {
		return reach
	}
	if w.sketch == nil {
		w.sketch = new(w.reach())
	}
	return *w.sketch
}

// finish marks the step's items, and the files that it may have written.
func (w *watch) finish(outputs node.Outputs) {
	if w.idle() || w.node.Disabled {
		return
	}
	e := w.execution
	for range 2 { // what one item wrote, an earlier one's result cannot hold, but a retry's can
		for _, index := range slices.Sorted(maps.Keys(w.reaches)) {
			w.files = w.wrote(w.files, index, w.reaches[index])
		}
	}
	e.family.files = e.family.files.Union(w.files)
	for _, reach := range w.reaches {
		for _, path := range reach.Writes {
			if !slices.Contains(e.family.wrote, path) {
				e.family.wrote = append(e.family.wrote, path)
			}
		}
	}
	all := e.marks[w.node.Name]
	for _, items := range outputs {
		for i := range items {
			if w.node.typ.Flow != node.Delegates || items[i].Failed || w.node.pins != nil {
				items[i].Marks = w.marks(items[i])
			}
			all = all.Union(items[i].Marks)
		}
	}
	if all != nil {
		e.marks[w.node.Name], e.family.untrusted = all, all.Of("")
	}
}

// origins returns the items that one was made from. If that is not known, it may be any.
func (w *watch) origins(item value.Item) []value.Item {
	from := make([]value.Item, 0, len(item.From))
	for _, index := range item.From {
		if place, ok := w.step.Origin(index); ok {
			from = append(from, place.Item())
		} else if index >= 0 && index < len(w.items) {
			from = append(from, w.items[index])
		}
	}
	return from
}

func (w *watch) marks(item value.Item) *taint.Marks {
	flow, index, from := w.node.typ.Flow, -1, w.origins(item)
	if len(item.From) == 1 && flow != node.Mixes {
		index = item.From[0]
	}
	reach := w.permissionsOf(index)
	switch {
	case len(from) == 1 && from[0].JSON == item.JSON && slices.Equal(from[0].Binary, item.Binary) && w.node.typ.Role != node.Trigger:
		return from[0].Marks
	case flow == node.Delegates && item.Failed: // with a message from the other workflow
		return w.fieldByField(item, index, from, reach, taint.Mark(w.through(w.execution.family.untrusted), nil))
	case flow == node.Moves || flow == node.Delegates:
		return w.fieldByField(item, index, from, reach, nil)
	}
	if len(item.From) > 1 && len(w.reaches) == 1 { // it ran once, for all the items
		index, reach = 0, w.permissionsOf(0)
	}
	if _, known := w.made[index]; !known {
		if w.made == nil {
			w.made = map[int]*taint.Marks{}
		}
		w.made[index] = ownMarks(w.product(index, reach), reach)
	}
	if item.Failed || reach.Keeps {
		return w.fieldByField(item, index, from, reach, w.made[index])
	}
	return w.made[index]
}

// fieldByField marks an item that may have fields of those that it was made from. A field
// that is the same as one of theirs is as trusted as that. A new one has its mark in made,
// and else may be made of anything that the node had.
func (w *watch) fieldByField(item value.Item, index int, from []value.Item, reach node.Permissions, made *taint.Marks) *taint.Marks {
	var unplaced *taint.Origin
	if anyField, listed := reach.Assigns[node.AnyField]; listed && !reach.TakesInput && !item.Failed {
		unplaced = w.assigned(index, "", anyField)
	} else if flow := w.node.typ.Flow; flow == node.Moves || flow == node.Delegates {
		unplaced = w.through(cmp.Or(w.handed(index, reach), w.item(index).Of("")))
		for _, source := range from {
			unplaced = cmp.Or(unplaced, w.through(source.Marks.Of("")))
		}
	}
	fields := map[string]*taint.Origin{}
	mark := func(name string, same func(value.Item) bool) {
		var o *taint.Origin
		if parameters, listed := reach.Assigns[name]; listed && !item.Failed {
			o = w.assigned(index, name, slices.Concat(parameters, reach.Assigns[node.AnyField]))
		} else if i := slices.IndexFunc(from, same); i >= 0 {
			o = from[i].Marks.Of(name)
		} else if o = cmp.Or(made.Of(name), unplaced); reach.Keeps && w.node.typ.Flow == node.Moves && len(from) == 1 && from[0].JSON.Has(name) {
			o = cmp.Or(o, from[0].Marks.Of(name)) // with a part taken out
		}
		if o != nil {
			fields[name] = o
		}
	}
	for name, v := range item.JSON.All() {
		mark(name, func(source value.Item) bool {
			old, had := source.JSON.Lookup(name)
			return had && reflect.DeepEqual(old, v)
		})
	}
	if len(item.Binary) > 0 {
		mark(taint.Files, func(source value.Item) bool { return slices.Equal(source.Binary, item.Binary) })
	}
	return taint.Mark(nil, fields)
}

// hand marks the items that the step gives to a sub-workflow.
func (w *watch) hand(items []value.Item) {
	for i := range items {
		if !w.idle() {
			items[i].Marks = w.marks(items[i])
		}
	}
}
