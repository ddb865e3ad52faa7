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

// taintTracker follows untrusted data through a running step. It refuses what restricted mode or
// the rules for untrusted data forbid, and marks the items that the step gives. It implements
// [node.Inspector].
type taintTracker struct {
	taintView
	execution *execution
	step      *Step

	// permissions has those of each input item whose parameters have been evaluated.
	permissions map[int]node.Permissions
	// expected is for any other item. It is worked out when it is first needed.
	expected *node.Permissions
	// workMarks has the marks of what the node's work gave for each input item. Items share them.
	workMarks map[int]*taint.Marks
	// hasSource marks a node whose type only moves fields, but whose parameters make it bring data from
	// outside. A wait for a request is one.
	hasSource bool
}

func (e *execution) newTaintTracker(n *planNode, step *Step) *taintTracker {
	view := taintView{node: n, items: step.input, nodeMarks: e.nodeMarks, files: e.tree.untrustedFiles}
	for i := range step.input {
		view.inputMarks = view.inputMarks.Union(step.input[i].Marks)
	}
	t := &taintTracker{taintView: view, execution: e, step: step}
	if n.typ.Flow == node.Moves && n.typ.Permissions != nil && n.binding != nil {
		t.hasSource = n.typ.Permissions(n.binding.Constants()).Source != ""
	}
	return t
}

// isIdle reports that there is nothing to refuse or to mark, as in most steps of most runs.
func (t *taintTracker) isIdle() bool {
	flow := t.node.typ.Flow
	mayBringUntrustedData := flow == node.Undeclared || flow == node.Makes || t.hasSource
	return !mayBringUntrustedData && t.execution.tree.untrusted == nil && t.execution.Policy == nil
}

// Inspect implements [node.Inspector].
func (t *taintTracker) Inspect(index int, args node.Args) error {
	if t.isIdle() {
		return nil
	}
	permissions := t.node.binding.Permissions(args)
	if t.permissions == nil {
		t.permissions = map[int]node.Permissions{}
	}
	t.permissions[index] = permissions
	for _, need := range permissions.Needs {
		if err := t.execution.Policy.Check(need); err != nil {
			return fmt.Errorf("%s: %w", cmp.Or(need.Field, "type"), err)
		}
	}
	if refusals := t.refusals(index, permissions); refusals != nil {
		return guard.Refusef("%s: %s", refusals[0].Field, refusals[0].Message)
	}
	return nil
}

// noteNodeRead notes that a script has read a node's items. That is news only if the script's text
// does not name the node.
func (t *taintTracker) noteNodeRead(name string) {
	o := t.nodeMarks[name].Of("")
	if o == nil || t.unnamedRead != nil {
		return
	}
	namesNode := func(r expr.Reference) bool {
		return r.Kind == expr.ToAnything || r.Kind == expr.ToNode && r.Name == name
	}
	if !t.node.refersTo(namesNode) {
		t.unnamedRead = o
	}
}

// noteStateRead notes that a script has read stored data. source is where untrusted data in that
// came from, or "".
func (t *taintTracker) noteStateRead(source string) {
	if source != "" && t.state == nil {
		t.state = taint.From(source).Then(storedDataStop)
		t.execution.tree.untrusted = t.state
	}
}

func (t *taintTracker) permissionsOf(index int) node.Permissions {
	if permissions, ok := t.permissions[index]; ok {
		return permissions
	}
	if t.expected == nil {
		t.expected = new(t.expectedPermissions())
	}
	return *t.expected
}

// finish marks the step's items, and the files that it may have written.
func (t *taintTracker) finish(outputs node.Outputs) {
	if t.isIdle() || t.node.Disabled {
		return
	}
	t.markWrittenFiles()
	// The items of a sub-workflow already have their marks.
	fromSubworkflow := t.node.typ.Flow == node.Delegates && t.node.pins == nil
	for _, items := range outputs {
		for i := range items {
			if !fromSubworkflow || items[i].Failed {
				items[i].Marks = t.marksOf(items[i])
			}
		}
	}
	if all := t.execution.noteMarks(t.node, outputs); all != nil {
		t.execution.tree.untrusted = all.Of("")
	}
}

// noteMarks adds the marks of a step's items to those of its node, and returns the union.
func (e *execution) noteMarks(n *planNode, outputs node.Outputs) *taint.Marks {
	all := e.nodeMarks[n.Name]
	for _, items := range outputs {
		for i := range items {
			all = all.Union(items[i].Marks)
		}
	}
	if all != nil {
		e.nodeMarks[n.Name] = all
	}
	return all
}

func (t *taintTracker) markWrittenFiles() {
	indexes := slices.Sorted(maps.Keys(t.permissions))
	// It takes two passes, since an item that is retried can read what a later item has written.
	for range 2 {
		for _, index := range indexes {
			t.files = t.withWrittenFiles(t.files, index, t.permissions[index])
		}
	}
	tree := t.execution.tree
	tree.untrustedFiles = tree.untrustedFiles.Union(t.files)
	for _, index := range indexes {
		for _, path := range t.permissions[index].Writes {
			if !slices.Contains(tree.writablePaths, path) {
				tree.writablePaths = append(tree.writablePaths, path)
			}
		}
	}
}

// markAll marks the items that the step hands to a sub-workflow.
func (t *taintTracker) markAll(items []value.Item) {
	if t.isIdle() {
		return
	}
	for i := range items {
		items[i].Marks = t.marksOf(items[i])
	}
}

// outputItem is an item that the step gives, with what is needed to mark it.
type outputItem struct {
	value.Item
	// parents are the items that it was made from, as far as they are known.
	parents []value.Item
	// index is that of the one input item that it was made for, or anyItem.
	index       int
	permissions node.Permissions
}

func (t *taintTracker) describe(item value.Item) outputItem {
	out := outputItem{Item: item, index: anyItem, parents: make([]value.Item, 0, len(item.From))}
	for _, index := range item.From {
		if parent, ok := t.parent(index); ok {
			out.parents = append(out.parents, parent)
		}
	}
	if len(item.From) == 1 && t.node.typ.Flow != node.Mixes {
		out.index = item.From[0]
	}
	out.permissions = t.permissionsOf(out.index)
	return out
}

// parent returns the item that an index in [value.Item.From] names.
func (t *taintTracker) parent(index int) (value.Item, bool) {
	if place, ok := t.step.Origin(index); ok {
		return place.Item(), true
	}
	if index >= 0 && index < len(t.items) { // the first step's input has no place
		return t.items[index], true
	}
	return value.Item{}, false
}

// marksOf works out the marks of an item that the step gives.
func (t *taintTracker) marksOf(item value.Item) *taint.Marks {
	out := t.describe(item)
	if len(out.parents) == 1 && sameContent(out.parents[0], item) && t.node.typ.Role != node.Trigger {
		return out.parents[0].Marks
	}
	if t.node.typ.Flow == node.Delegates && item.Failed {
		// Its error is the sub-workflow's, which may quote any untrusted data.
		return t.markFields(out, taint.Mark(t.throughNode(t.execution.tree.untrusted), nil))
	}
	if t.movesFields() {
		return t.markFields(out, nil)
	}
	if len(item.From) > 1 && len(t.permissions) == 1 { // the node ran once, for all the items
		out.index = 0
		out.permissions = t.permissionsOf(0)
	}
	marks := t.workMarksOf(out)
	if item.Failed || out.permissions.Keeps {
		return t.markFields(out, marks)
	}
	return marks
}

func (t *taintTracker) movesFields() bool {
	return t.node.typ.Flow == node.Moves && !t.hasSource || t.node.typ.Flow == node.Delegates
}

func (t *taintTracker) workMarksOf(out outputItem) *taint.Marks {
	marks, known := t.workMarks[out.index]
	if known {
		return marks
	}
	if t.workMarks == nil {
		t.workMarks = map[int]*taint.Marks{}
	}
	marks = outputMarks(t.outputOrigin(out.index, out.permissions), out.permissions)
	t.workMarks[out.index] = marks
	return marks
}

// markFields marks, one field at a time, an item that may have fields of its parents. workMarks are
// for the fields that the node's work has made, and may be nil.
func (t *taintTracker) markFields(out outputItem, workMarks *taint.Marks) *taint.Marks {
	fields := map[string]*taint.Origin{}
	newFieldOrigin := t.newFieldOrigin(out)
	mark := func(name string, parentHasSame func(value.Item) bool) {
		if o := t.fieldOrigin(out, name, parentHasSame, cmp.Or(workMarks.Of(name), newFieldOrigin)); o != nil {
			fields[name] = o
		}
	}
	for name, v := range out.JSON.All() {
		mark(name, func(parent value.Item) bool {
			old, had := parent.JSON.Lookup(name)
			return had && reflect.DeepEqual(old, v)
		})
	}
	if len(out.Binary) > 0 {
		mark(taint.Files, func(parent value.Item) bool { return slices.Equal(parent.Binary, out.Binary) })
	}
	return taint.Mark(nil, fields)
}

// fieldOrigin returns the origin of one field. One that a parameter assigns is as trusted as that
// parameter, and one that a parent has too is as trusted as it is there. Any other has the origin ifNew.
func (t *taintTracker) fieldOrigin(out outputItem, name string, parentHasSame func(value.Item) bool, ifNew *taint.Origin) *taint.Origin {
	assigns := out.permissions.Assigns
	if parameters, assigned := assigns[name]; assigned && !out.Failed {
		return t.assignedOrigin(out.index, name, slices.Concat(parameters, assigns[node.AnyField]))
	}
	if i := slices.IndexFunc(out.parents, parentHasSame); i >= 0 {
		return out.parents[i].Marks.Of(name)
	}
	// A field that the node keeps, but has taken a part out of, is no more trusted than before.
	keepsFields := out.permissions.Keeps && t.node.typ.Flow == node.Moves
	if keepsFields && len(out.parents) == 1 && out.parents[0].JSON.Has(name) {
		return cmp.Or(ifNew, out.parents[0].Marks.Of(name))
	}
	return ifNew
}

// newFieldOrigin returns the origin of a field that neither a parameter nor a parent accounts for.
// Such a field may be made of anything that the node had.
func (t *taintTracker) newFieldOrigin(out outputItem) *taint.Origin {
	parameters, assignsAny := out.permissions.Assigns[node.AnyField]
	if assignsAny && !out.permissions.TakesInput && !out.Failed {
		return t.assignedOrigin(out.index, "", parameters)
	}
	if !t.movesFields() {
		return nil
	}
	o := cmp.Or(t.inputOrigin(out.index, out.permissions), t.itemMarks(out.index).Of(""))
	for _, parent := range out.parents {
		o = cmp.Or(o, parent.Marks.Of(""))
	}
	return t.throughNode(o)
}
