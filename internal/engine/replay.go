package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// An execution is resumed by running it again from its start. The order of its steps
// depends only on what they gave, so each has the same key as before, and those that the
// journal has finished are taken from there.

// replay puts a recorded step in the place of one that was about to start.
func (e *execution) replay(n *planned, fresh, past *Step) error {
	if past.Node != n.Name {
		return node.Permanent(fmt.Errorf("the journal has node %q in its place, so the execution cannot be resumed; has a sub-workflow changed?", past.Node))
	}
	past.Caller, past.input, past.wired = e.caller, fresh.input, fresh.wired
	past.Redactor = fresh.Redactor
	past.Redactor.Give(past.Secrets...)
	e.noteWords(past)
	e.children += past.children
	e.states[n.Name] = cmp.Or(past.state, e.states[n.Name]).Clone()
	if past.custom != nil {
		e.family.custom.changed[e.customKey()] = *past.custom
	}
	e.family.untrusted, e.family.files = cmp.Or(past.untrusted, e.family.untrusted), e.family.files.Union(past.files)
	for _, item := range slices.Concat(past.Outputs...) {
		if item.Marks != nil {
			e.marks[n.Name] = e.marks[n.Name].Union(item.Marks)
		}
	}
	if e.Wrote != nil {
		for _, path := range past.wrote {
			e.Wrote(path)
		}
	}
	e.remember(past)
	if past.Error == "" {
		return nil
	}
	if past.refused {
		return guard.Refuse(errors.New(past.Error))
	}
	return &node.Failure{Err: errors.New(past.Error), Permanent: past.permanent}
}

func (e *execution) customKey() [2]string { return [2]string{e.ID, string(expr.CustomData)} }

// trace returns a function that gives what has changed since.
func (e *execution) trace(n *planned) func() traces {
	f := e.family
	custom, children, untrusted, files, wrote := f.custom.changed[e.customKey()], e.children, f.untrusted, len(f.files), len(f.wrote)
	return func() traces {
		t := traces{state: e.states[n.Name].Clone(), children: e.children - children, files: f.files[files:]}
		if now := f.custom.changed[e.customKey()]; now != custom {
			t.custom = &now
		}
		if f.untrusted != untrusted {
			t.untrusted = f.untrusted
		}
		t.wrote = append(t.wrote, f.wrote[wrote:]...)
		return t
	}
}

// acts reports whether running the node reaches outside.
func (n *planned) acts() bool {
	return n.binding != nil && n.pins == nil && n.typ.Role == node.Step && (n.typ.Effects || n.typ.Flow == node.Makes || n.typ.Flow == node.Undeclared)
}
