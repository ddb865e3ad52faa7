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

// Untrusted data is followed by what scripts name, not by what they do with it: an
// expression is untrusted if anything that it refers to is. So one set of rules, in this
// file, serves a step that is running (watch.go) and one that is only foreseen
// (checkTaint.go). Choices are not followed: an If on untrusted data marks nothing.

// sight is what a node can see, as marks.
type sight struct {
	node  *planned
	items []value.Item // nil where the input is only foreseen
	input *taint.Marks // of all the items together
	nodes map[string]*taint.Marks
	files taint.Places
	state *taint.Origin
	// stray is of what a script has read without naming it.
	stray *taint.Origin
}

func (s *sight) item(index int) *taint.Marks {
	if index >= 0 && index < len(s.items) {
		return s.items[index].Marks
	}
	return s.input
}

// Origin implements a half of [node.Inspector].
func (s *sight) Origin(references []expr.Reference, index int) (o *taint.Origin) {
	for _, r := range references {
		o = cmp.Or(o, s.read(r, index))
	}
	return cmp.Or(o, s.stray)
}

func (s *sight) read(r expr.Reference, index int) (o *taint.Origin) {
	switch r.Kind {
	case expr.ToItem:
		o = s.item(index).Of(r.Field)
	case expr.ToInput:
		o = s.input.Of(r.Field)
	case expr.ToNode:
		o = s.nodes[r.Name].Of(r.Field)
	case expr.ToState:
		o = s.state
	case expr.ToAnything:
		o = cmp.Or(s.input.Of(""), s.state)
		for _, name := range slices.Sorted(maps.Keys(s.nodes)) {
			o = cmp.Or(o, s.nodes[name].Of(""))
		}
	}
	return o
}

// given returns the first untrusted use among the named parameters, or with none named
// among all.
func (s *sight) given(index int, parameters ...string) (field string, o *taint.Origin) {
	if s.node.binding == nil {
		return "", nil
	}
	for _, use := range s.node.binding.Uses() {
		if parameters != nil && !slices.ContainsFunc(parameters, use.Overlaps) {
			continue
		}
		if o = s.Origin(use.References, index); o != nil {
			return use.Field, o
		}
	}
	return "", nil
}

// handed returns the origin of untrusted data that the node's work is handed.
func (s *sight) handed(index int, reach node.Permissions) *taint.Origin {
	_, o := s.given(index)
	if reach.TakesInput || s.node.typ.Flow == node.Mixes {
		o = cmp.Or(o, s.input.Of(""))
	}
	return o
}

// product returns the origin of what the node's work gives.
func (s *sight) product(index int, reach node.Permissions) *taint.Origin {
	if reach.Source != "" {
		return taint.From(reach.Source + " " + strconv.Quote(s.node.Name))
	}
	return s.through(cmp.Or(s.handed(index, reach), s.files.Of(reach.Reads)))
}

func (s *sight) through(o *taint.Origin) *taint.Origin {
	if o == nil {
		return nil
	}
	return o.Then(strconv.Quote(s.node.Name))
}

// assigned returns the origin of a field that the node's parameters give.
func (s *sight) assigned(index int, field string, parameters []string) *taint.Origin {
	_, o := s.given(index, parameters...)
	if slices.Contains(parameters, node.Kept) {
		o = cmp.Or(o, s.item(index).Of(field))
	}
	return s.through(o)
}

// wrote returns the places with those that the node's work may have written.
func (s *sight) wrote(files taint.Places, index int, reach node.Permissions) taint.Places {
	for _, path := range reach.Writes {
		files = files.With(path, s.product(index, reach).Then("the files in "+path))
	}
	return files
}

// refusals lists each parameter that has untrusted data and must not.
func (s *sight) refusals(index int, reach node.Permissions) (problems workflow.Problems) {
	if s.node.binding.Trusting() {
		return nil
	}
	for _, parameter := range slices.Sorted(maps.Keys(reach.Guards)) {
		field, o := s.given(index, parameter)
		if parameter == node.Kept {
			field, o = "its input", s.input.Of("")
		}
		if guard := reach.Guards[parameter]; o != nil {
			problems.Errorf(s.node.Name, field, "untrusted data cannot be %s. It comes from %s. %s; or, if the workflow has checked it, set %s: true among this node's parameters",
				guard.As, o.Then(fmt.Sprintf("%s of %q", field, s.node.Name)), guard.Instead, node.TrustInput)
		}
	}
	return problems
}

// ownMarks returns marks under which all is of the given origin but the node's own fields.
func ownMarks(o *taint.Origin, reach node.Permissions) *taint.Marks {
	fields := map[string]*taint.Origin{}
	for _, name := range reach.Own {
		fields[name] = nil
	}
	return taint.Mark(o, fields)
}

// reach returns what a node may touch, as far as can be told before it runs. One that
// is only pinned stands for a node whose items come from outside.
func (s *sight) reach() node.Permissions {
	if b := s.node.binding; b != nil {
		return b.Permissions(b.Sketch(func(r []expr.Reference) *taint.Origin { return s.Origin(r, -1) }))
	} else if s.node.pins != nil {
		return node.Permissions{Source: "the pinned data of"}
	}
	return node.Permissions{}
}
