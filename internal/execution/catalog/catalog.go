// Package catalog finds and loads the workflows of one run: the one that was asked
// for, its sub-workflows and its error workflows.
//
// A file is read once, and from then on no step can change it. Whatever can be
// found beforehand is read before the first step runs.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// Loader makes a plan of a document. Every workflow passes through it.
type Loader func(document any) (*engine.Plan, workflow.Problems)

// Guard stands between steps and the host's files.
type Guard interface {
	// Protect keeps later steps from changing a file.
	Protect(path string)
	// Admit returns the real path of a file that a step may have.
	Admit(path string, write bool) (string, error)
}

// Catalog implements [engine.Workflows]. It belongs to one goroutine at a time.
type Catalog struct {
	// Confined makes a path that leads out of its workflow's folder one that the guard
	// must admit, even if it is written out.
	Confined bool

	loader   Loader
	guard    Guard
	loaded   map[origin]*Entry
	named    map[mention]origin
	folders  map[string]*folder
	given    map[string]any  // documents that are not to be read from their files
	searched map[string]bool // the folders in which an expression chooses a workflow
}

// origin is a file, or the JSON text of a workflow that is inside one.
type origin struct{ file, inline string }

// mention is how a file names another.
type mention struct{ file, id, path string }

// Entry is a workflow that has been read.
type Entry struct {
	// Name says where it is, for a person.
	Name string
	// Plan may be run only if no problem is fatal. It is nil if the file could not
	// be read.
	Plan     *engine.Plan
	Problems workflow.Problems
	// Optional marks what only a failure would run, and so stops no run.
	Optional bool

	content any
}

// New returns an empty catalog.
func New(loader Loader, guard Guard) *Catalog {
	return &Catalog{
		loader: loader, guard: guard, loaded: map[origin]*Entry{}, named: map[mention]origin{}, folders: map[string]*folder{},
		given: map[string]any{}, searched: map[string]bool{},
	}
}

// Load reads a workflow file, which comes first in the result, and the workflows
// that it is known to lead to.
func (c *Catalog) Load(file string) []*Entry {
	path, err := filepath.Abs(file)
	if err != nil {
		return []*Entry{{Name: file, Problems: workflow.Problems{{Message: err.Error()}}}}
	}
	root := c.entry(origin{file: path}, nil)
	root.Name = file
	entries, seen := []*Entry{root}, map[*Entry]bool{root: true}
	add := func(e *Entry, optional bool) {
		if e != nil && !seen[e] {
			seen[e], e.Optional, entries = true, optional, append(entries, e)
		}
	}
	// All that must load comes before any error workflow, which may be the same file.
	for called, handled := 0, 0; handled < len(entries); {
		if called < len(entries) {
			from := entries[called]
			for _, e := range c.subworkflows(from) {
				add(e, from.Optional)
			}
			called++
		} else {
			add(c.errorWorkflow(entries[handled]), true)
			handled++
		}
	}
	return entries
}

func (c *Catalog) subworkflows(from *Entry) (entries []*Entry) {
	if from.Plan == nil {
		return nil
	}
	for _, call := range from.Plan.Calls() {
		if call.Ref.ID == node.Unknown {
			// It could be any of them, and must not be one that a step makes.
			c.searched[c.folder(from.Plan).dir] = true
			for file := range c.folder(from.Plan).contents {
				c.guard.Protect(file)
			}
		}
		if !call.Known() {
			continue
		}
		e, err := c.find(from.Plan, call.Ref, false)
		if err == nil {
			if entries = append(entries, e); call.Ref.Document != nil {
				e.Name = fmt.Sprintf("%s: in node %q", from.Name, call.Node)
			}
			if !e.Problems.Fatal() {
				_, err = e.Plan.AsSubworkflow()
			}
		}
		if err != nil {
			from.Problems.Errorf(call.Node, "its sub-workflow", "%v", err)
		}
	}
	return entries
}

func (c *Catalog) errorWorkflow(from *Entry) *Entry {
	if from.Plan == nil || from.Plan.ErrorWorkflow() == "" {
		return nil
	}
	e, err := c.find(from.Plan, node.WorkflowRef{ID: from.Plan.ErrorWorkflow()}, false)
	if err == nil && !e.Problems.Fatal() {
		_, err = e.Plan.AsErrorWorkflow()
	}
	if err != nil {
		from.Problems.Warnf("", "settings.errorWorkflow", "a failure will run nothing: %v", err)
	}
	return e
}

// Open implements [engine.Workflows].
func (c *Catalog) Open(from *engine.Plan, ref node.WorkflowRef) (*engine.Plan, error) {
	e, err := c.find(from, ref, true)
	if err != nil {
		return nil, node.Permanent(err)
	}
	var errs []error
	for _, p := range e.Problems {
		if !p.Warning {
			errs = append(errs, fmt.Errorf("%s: %s", e.Name, p))
		}
	}
	if errs != nil && c.Confined { // restricted mode makes its refusals when it loads a workflow
		return nil, guard.Refuse(errors.Join(errs...))
	}
	if errs != nil {
		return nil, node.Permanent(errors.Join(errs...))
	}
	return e.Plan, nil
}

// find resolves a reference. Late means that steps have run, and that one may have
// chosen the path.
func (c *Catalog) find(from *engine.Plan, ref node.WorkflowRef, late bool) (_ *Entry, err error) {
	if ref.Document != nil {
		return c.entry(origin{from.File, value.JSON(ref.Document)}, ref.Document), nil
	}
	key := mention{from.File, ref.ID, ref.Path}
	at, known := c.named[key]
	switch {
	case known:
	case ref.ID != "":
		at.file, err = c.folder(from).find(ref.ID)
	default:
		if at.file, err = locate(filepath.Dir(from.File), ref.Path); err == nil && (late || c.Confined && !inside(filepath.Dir(from.File), at.file)) {
			if _, err = c.guard.Admit(at.file, false); err != nil {
				err = fmt.Errorf("%s: %w", ref.Path, err)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	c.named[key] = at
	return c.entry(at, nil), nil
}

func inside(dir, file string) bool {
	dir, dirErr := filepath.EvalSymlinks(dir)
	file, fileErr := filepath.EvalSymlinks(file)
	return dirErr == nil && fileErr == nil && taint.Within(dir, file)
}

// locate looks for a relative path beside the workflow that names it, and where n8n
// would: in the current folder.
func locate(dir, path string) (found string, err error) {
	candidates := []string{path}
	if !filepath.IsAbs(path) {
		candidates = []string{filepath.Join(dir, path), path}
	}
	var first os.FileInfo
	for _, candidate := range candidates {
		switch info, statErr := os.Stat(candidate); {
		case statErr != nil:
			err = cmp.Or(err, errors.Unwrap(statErr))
		case !info.Mode().IsRegular():
			return "", fmt.Errorf("%s is not a regular file", candidate)
		case first == nil:
			first, found = info, candidate
		case !os.SameFile(first, info):
			return "", fmt.Errorf("%s is both in %s and in the current folder; give the whole path", path, dir)
		}
	}
	if first == nil {
		return "", fmt.Errorf("%s: %w", candidates[0], err)
	}
	return filepath.Abs(found)
}

// entry loads a workflow, unless that has been done.
func (c *Catalog) entry(at origin, content any) *Entry {
	if e := c.loaded[at]; e != nil {
		return e
	}
	e := &Entry{Name: "the sub-workflow"}
	c.loaded[at] = e
	if at.inline == "" {
		e.Name = at.file
		if info, err := os.Stat(at.file); err == nil && info.Mode().IsRegular() { // a pipe cannot be changed for next time
			c.guard.Protect(at.file)
		}
		var err error
		if content = c.given[at.file]; content == nil {
			content, err = document.ReadFile(at.file)
		}
		if e.content = content; err != nil {
			e.Problems.Errorf("", "", "%v", err)
			return e
		}
	}
	e.Plan, e.Problems = c.loader(content)
	e.Plan.File = at.file
	return e
}
