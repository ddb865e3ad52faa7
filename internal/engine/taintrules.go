package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Untrusted data is followed by what expressions name, and not by what they do with it: an
// expression is untrusted if anything that it refers to is. So the one set of rules in this file
// serves both a step that is running (tainttrack.go) and the check before a run (taintcheck.go).
// Choices are not followed: an If on untrusted data marks nothing.

// anyItem stands for an item's index where the answer must hold for all of the input.
const anyItem = -1

// storedDataStop is the stop on a [taint.Origin] for data that a workflow has remembered.
const storedDataStop = "the workflow's stored data"

// taintView has the marks of all the data that one node can read.
type taintView struct {
	node *planNode
	// items is the input. It is nil before a run, when only inputMarks is known.
	items []value.Item
	// inputMarks is the union of the marks of all the input items.
	inputMarks *taint.Marks
	// nodeMarks has the same for the items of each other node, by its name.
	nodeMarks map[string]*taint.Marks
	files     taint.Places
	// state is the origin of untrusted data in what the workflow remembers.
	state *taint.Origin
	// unnamedRead is the origin of untrusted data that a script has read by a name that it computed.
	unnamedRead *taint.Origin
}

func (v *taintView) itemMarks(index int) *taint.Marks {
	if index >= 0 && index < len(v.items) {
		return v.items[index].Marks
	}
	return v.inputMarks
}

// Origin implements [node.Inspector].
func (v *taintView) Origin(references []expr.Reference, index int) *taint.Origin {
	for _, reference := range references {
		if o := v.referenceOrigin(reference, index); o != nil {
			return o
		}
	}
	return v.unnamedRead
}

func (v *taintView) referenceOrigin(r expr.Reference, index int) *taint.Origin {
	switch r.Kind {
	case expr.ToItem:
		return v.itemMarks(index).Of(r.Field)
	case expr.ToInput:
		return v.inputMarks.Of(r.Field)
	case expr.ToNode:
		return v.nodeMarks[r.Name].Of(r.Field)
	case expr.ToVariable:
		return v.variableOrigin(r)
	case expr.ToState:
		return v.state
	case expr.ToAnything:
		return v.anyOrigin()
	}
	return nil
}

// anyOrigin returns the origin of any untrusted data that an expression could reach.
func (v *taintView) anyOrigin() *taint.Origin {
	o := cmp.Or(v.inputMarks.Of(""), v.state)
	for _, name := range slices.Sorted(maps.Keys(v.nodeMarks)) {
		o = cmp.Or(o, v.nodeMarks[name].Of(""))
	}
	return o
}

// untrustedParameter returns the first of the named parameters that reads untrusted data, and the
// origin of that. With none named, it looks at all.
func (v *taintView) untrustedParameter(index int, parameters ...string) (field string, o *taint.Origin) {
	if v.node.binding == nil {
		return "", nil
	}
	for _, use := range v.node.binding.Uses() {
		if parameters != nil && !slices.ContainsFunc(parameters, use.Overlaps) {
			continue
		}
		if o := v.Origin(use.References, index); o != nil {
			return use.Field, o
		}
	}
	return "", nil
}

// inputOrigin returns the origin of untrusted data that reaches the node's work, through a parameter
// or as its input.
func (v *taintView) inputOrigin(index int, permissions node.Permissions) *taint.Origin {
	_, o := v.untrustedParameter(index)
	if permissions.TakesInput || v.node.typ.Flow == node.Mixes {
		return cmp.Or(o, v.inputMarks.Of(""))
	}
	return o
}

// outputOrigin returns the origin of what the node's work gives.
func (v *taintView) outputOrigin(index int, permissions node.Permissions) *taint.Origin {
	if permissions.Source != "" {
		return taint.From(permissions.Source + " " + strconv.Quote(v.node.Name))
	}
	return v.throughNode(cmp.Or(v.inputOrigin(index, permissions), v.files.Of(permissions.Reads)))
}

// throughNode adds the node to the route of untrusted data.
func (v *taintView) throughNode(o *taint.Origin) *taint.Origin {
	if o == nil {
		return nil
	}
	return o.Then(strconv.Quote(v.node.Name))
}

// assignedOrigin returns the origin of a field that the given parameters assign.
func (v *taintView) assignedOrigin(index int, field string, parameters []string) *taint.Origin {
	_, o := v.untrustedParameter(index, parameters...)
	if slices.Contains(parameters, node.Kept) {
		o = cmp.Or(o, v.itemMarks(index).Of(field))
	}
	return v.throughNode(o)
}

// withWrittenFiles returns files, and the places where the node's work may write untrusted data.
func (v *taintView) withWrittenFiles(files taint.Places, index int, permissions node.Permissions) taint.Places {
	for _, path := range permissions.Writes {
		files = files.With(path, v.outputOrigin(index, permissions).Then("the files in "+path))
	}
	return files
}

// refusals lists each parameter that has untrusted data and must not.
func (v *taintView) refusals(index int, permissions node.Permissions) workflow.Problems {
	if v.node.binding.Trusting() {
		return nil
	}
	const message = "untrusted data cannot be %s. It comes from %s. %s; " +
		"or, if the workflow has checked it, set %s: true among this node's parameters"
	var problems workflow.Problems
	for _, parameter := range slices.Sorted(maps.Keys(permissions.Guards)) {
		field, o := v.untrustedParameter(index, parameter)
		if parameter == node.Kept {
			field, o = "its input", v.inputMarks.Of("")
		}
		if o == nil {
			continue
		}
		wording := permissions.Guards[parameter]
		route := o.Then(fmt.Sprintf("%s of %q", field, v.node.Name))
		problems.Errorf(v.node.Name, field, message, wording.As, route, wording.Instead, node.TrustInput)
	}
	return problems
}

// outputMarks returns marks that give every field the origin, except the node's own fields.
func outputMarks(o *taint.Origin, permissions node.Permissions) *taint.Marks {
	fields := map[string]*taint.Origin{}
	for _, name := range permissions.Own {
		fields[name] = nil
	}
	return taint.Mark(o, fields)
}

// expectedPermissions returns what the node may touch, as far as can be told before its expressions
// are evaluated. A node that has only pinned data stands for one whose items come from outside.
func (v *taintView) expectedPermissions() node.Permissions {
	if binding := v.node.binding; binding != nil {
		origin := func(references []expr.Reference) *taint.Origin { return v.Origin(references, anyItem) }
		return binding.Permissions(binding.Sketch(origin))
	}
	if v.node.pins != nil {
		return node.Permissions{Source: "the pinned data of"}
	}
	return node.Permissions{}
}

// writtenPermissions returns what the node may touch if it gets no untrusted data.
func (n *planNode) writtenPermissions() node.Permissions {
	return (&taintView{node: n}).expectedPermissions()
}

// refersTo reports whether one of the node's expressions or scripts has a reference that matches.
func (n *planNode) refersTo(matches func(expr.Reference) bool) bool {
	if n.binding == nil {
		return false
	}
	return slices.ContainsFunc(n.binding.Uses(), func(use node.Use) bool { return slices.ContainsFunc(use.References, matches) })
}
