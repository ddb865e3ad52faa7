package app

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// ErrForeign is wrapped by the error for an execution that needs a node type of another program.
var ErrForeign = errors.New("only a program that has that type can go on with it")

// ownTypes lists the node types of the Go program that the workflow has, with that program's name.
func (w *Workflow) ownTypes() (names []string, program string) {
	for _, e := range w.entries {
		if e.Plan == nil || w.app.own == nil {
			continue
		}
		for _, n := range e.Plan.Workflow().Nodes {
			if w.app.own.Find(n.Type) != nil && !slices.Contains(names, n.Type) {
				names = append(names, n.Type)
			}
		}
	}
	if names != nil {
		program = Program()
	}
	return names, program
}

// Program returns the name of this program, or "" if it was started without one.
func Program() string {
	if len(os.Args) == 0 {
		return ""
	}
	return filepath.Base(os.Args[0])
}

// CheckTypes refuses a definition with a node type that this program lacks. A built-in type of
// the same name would not do.
func (s *Session) CheckTypes(d Definition) error {
	for _, name := range d.Own {
		if s.App.own.Find(name) == nil {
			return fmt.Errorf("the execution has the node type %q of the Go program %q, and %w", name, d.Program, ErrForeign)
		}
	}
	return nil
}
