package definition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/short"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// catalog finds and loads the workflows of one execution: the one that was asked for, its
// sub-workflows and its error workflows. It implements [engine.Workflows], for one goroutine at a time.
//
// A file is read once, and from then on no step can change it. Whatever can be found beforehand is
// read before the first step runs.
type catalog struct {
	loader *Loader
	pinned bool

	loaded map[location]*entry
	// resolved has the file that each reference has been found to mean, or "" for an id that no workflow had.
	resolved map[reference]string
	folders  map[string]*folder
	// given has the documents that are not to be read from their files, by path.
	given map[string]any
	// searched marks the folders in which an expression chooses a workflow.
	searched map[string]bool
}

// location is a file or, if inline is set, the JSON text of a workflow that is inside that file.
type location struct{ file, inline string }

// reference is how one file names another: by an id or by a path.
type reference struct{ from, id, path string }

// entry is a workflow that has been read.
type entry struct {
	// name says where it is, for a person.
	name    string
	content any
	// plan may be run only if no problem is fatal. It is nil if the file could not be read.
	plan     *engine.Plan
	problems workflow.Problems
	// optional marks a workflow that only a failure would run. Its problems stop no run.
	optional bool
	// isShortForm means that content has been compiled, and that problems has the errors of syntax already.
	isShortForm bool
}

// locate words problems in the terms of the user's file.
func (e *entry) locate(problems workflow.Problems) workflow.Problems {
	if e.plan == nil {
		return problems
	}
	return e.plan.Workflow().Locate(problems)
}

func (l *Loader) newCatalog(pinned bool) *catalog {
	return &catalog{
		loader:   l,
		pinned:   pinned,
		loaded:   map[location]*entry{},
		resolved: map[reference]string{},
		folders:  map[string]*folder{},
		given:    map[string]any{},
		searched: map[string]bool{},
	}
}

// clone returns a catalog for another goroutine. What that goes on to read is its own.
func (c *catalog) clone() *catalog {
	other := *c
	other.loaded = maps.Clone(c.loaded)
	other.resolved = maps.Clone(c.resolved)
	other.folders = maps.Clone(c.folders)
	return &other
}

// setFile says what a file holds, so that it is not read.
func (c *catalog) setFile(file string, content any) {
	if path, err := filepath.Abs(file); err == nil { // Loading reports the error.
		c.given[path] = content
	}
}

// setFolder says what the workflows of a folder are, by their file names, so that it is not read.
func (c *catalog) setFolder(dir string, documents map[string]any) {
	f := newFolder(dir, c.loader)
	for _, name := range slices.Sorted(maps.Keys(documents)) {
		path := filepath.Join(dir, name)
		c.given[path] = documents[name]
		f.add(path, documents[name])
	}
	c.folders[dir] = f
}

// folderOf returns the folder that a plan's file is in.
func (c *catalog) folderOf(plan *engine.Plan) *folder {
	dir := filepath.Dir(plan.File)
	if c.folders[dir] == nil {
		c.folders[dir] = readFolder(dir, c.loader)
	}
	return c.folders[dir]
}

// load reads a workflow file, which comes first in the result, and the workflows that it is known to lead to.
func (c *catalog) load(file string) []*entry {
	path, err := filepath.Abs(file)
	if err != nil {
		return []*entry{{name: file, problems: workflow.Problems{{Message: err.Error()}}}}
	}
	root := c.loadFile(path)
	root.name = file
	entries := []*entry{root}
	seen := map[*entry]bool{root: true}
	add := func(e *entry, optional bool) {
		if e != nil && !seen[e] {
			seen[e] = true
			e.optional = optional
			entries = append(entries, e)
		}
	}
	// Sub-workflows are followed before any error workflow. A file that is both must load, and so
	// must not be marked as optional.
	nextCaller := 0
	for i := 0; i < len(entries); i++ { //nolint:intrange // The list grows meanwhile.
		for ; nextCaller < len(entries); nextCaller++ {
			caller := entries[nextCaller]
			for _, sub := range c.subworkflows(caller) {
				add(sub, caller.optional)
			}
		}
		add(c.errorWorkflow(entries[i]), true)
	}
	return entries
}

// subworkflows loads those that a workflow names outright. What is wrong with a call becomes the caller's problem.
func (c *catalog) subworkflows(caller *entry) (entries []*entry) {
	if caller.plan == nil {
		return nil
	}
	for _, call := range caller.plan.Calls() {
		if call.Ref.ID == node.Unknown {
			c.keepWholeFolder(c.folderOf(caller.plan))
		}
		if !call.Known() {
			continue
		}
		sub, err := c.find(caller.plan, call.Ref, false)
		if _, isAbsent := errors.AsType[absentError](err); isAbsent && call.FromN8n {
			c.failCall(caller, call, err)
			continue
		}
		if err != nil {
			caller.problems.Errorf(call.Node, "its sub-workflow", "%v", err)
			continue
		}
		entries = append(entries, sub)
		if call.Ref.Document != nil {
			sub.name = fmt.Sprintf("%s: in node %q", caller.name, call.Node)
		}
		if sub.problems.Fatal() {
			continue
		}
		called, err := sub.plan.AsSubworkflow()
		if err != nil {
			caller.problems.Errorf(call.Node, "its sub-workflow", "%v", err)
			continue
		}
		caller.problems = append(caller.problems, caller.plan.CheckCall(call, called)...)
	}
	return entries
}

// failCall is for an export that names a workflow which is not there. As in n8n, only a run that gets to the
// node fails. The execution remembers that, so a file that a step writes meanwhile is never taken for the workflow.
func (c *catalog) failCall(caller *entry, call engine.Call, err error) {
	c.resolved[reference{from: caller.plan.File, id: call.Ref.ID}] = ""
	caller.plan.FailCall(call, err)
	caller.problems.WarnFailing(call.Node, "its sub-workflow", err.Error())
}

// keepWholeFolder is for an id that an expression gives. That could be any workflow of the folder,
// and must not be one that a step has made or changed.
func (c *catalog) keepWholeFolder(f *folder) {
	c.searched[f.dir] = true
	for file := range f.contents {
		c.loader.Files.Protect(file)
	}
}

// errorWorkflow loads the workflow that another's failure runs, or returns nil.
func (c *catalog) errorWorkflow(of *entry) *entry {
	if of.plan == nil || of.plan.ErrorWorkflow() == "" {
		return nil
	}
	handler, err := c.find(of.plan, node.WorkflowRef{ID: of.plan.ErrorWorkflow()}, false)
	if err == nil && !handler.problems.Fatal() {
		_, err = handler.plan.AsErrorWorkflow()
	}
	if err != nil {
		of.problems.Warnf("", "settings.errorWorkflow", "a failure will run nothing: %v", err)
	}
	return handler
}

// Open implements [engine.Workflows].
func (c *catalog) Open(from *engine.Plan, ref node.WorkflowRef) (*engine.Plan, error) {
	e, err := c.find(from, ref, true)
	if err != nil {
		return nil, node.Permanent(err)
	}
	var errs []error
	for _, p := range e.locate(e.problems) {
		if !p.Warning {
			errs = append(errs, fmt.Errorf("%s: %s", e.name, p))
		}
	}
	if errs == nil {
		return e.plan, nil
	}
	if c.loader.Access.Restricted { // Restricted mode makes its refusals when it loads a workflow.
		return nil, guard.Refuse(errors.Join(errs...))
	}
	return nil, node.Permanent(errors.Join(errs...))
}

// find loads the workflow that a reference means. With stepsHaveRun, a step may have chosen the path.
func (c *catalog) find(from *engine.Plan, ref node.WorkflowRef, stepsHaveRun bool) (*entry, error) {
	if ref.Document != nil {
		return c.loadInline(from.File, ref.Document), nil
	}
	key := reference{from: from.File, id: ref.ID, path: ref.Path}
	file, known := c.resolved[key]
	if known && file == "" {
		return nil, absentError{dir: filepath.Dir(from.File), id: ref.ID}
	}
	if known {
		return c.loadFile(file), nil
	}
	file, err := c.resolve(from, ref, stepsHaveRun)
	if err != nil {
		return nil, err
	}
	c.resolved[key] = file
	return c.loadFile(file), nil
}

// resolve returns the file that an id or a path means. A path must be one that a step may read if a
// step may have chosen it, or if it leads out of a restricted workflow's folder.
func (c *catalog) resolve(from *engine.Plan, ref node.WorkflowRef, stepsHaveRun bool) (string, error) {
	if ref.ID != "" {
		return c.folderOf(from).find(ref.ID)
	}
	dir := filepath.Dir(from.File)
	file, err := locate(dir, ref.Path)
	if err != nil {
		return "", err
	}
	if stepsHaveRun || c.loader.Access.Restricted && !isInside(dir, file) {
		if _, err := c.loader.Files.Admit(file, false); err != nil {
			return "", fmt.Errorf("%s: %w", ref.Path, err)
		}
	}
	return file, nil
}

func isInside(dir, file string) bool {
	dir, dirErr := filepath.EvalSymlinks(dir)
	file, fileErr := filepath.EvalSymlinks(file)
	return dirErr == nil && fileErr == nil && taint.Within(dir, file)
}

// locate looks for a relative path beside the workflow that names it, and also where n8n would: in the current folder.
func locate(dir, path string) (string, error) {
	candidates := []string{path}
	if !filepath.IsAbs(path) {
		candidates = []string{filepath.Join(dir, path), path}
	}
	var found string
	var foundInfo os.FileInfo
	var firstErr error
	for _, candidate := range candidates {
		info, err := os.Stat(candidate)
		switch {
		case err != nil:
			firstErr = cmp.Or(firstErr, errors.Unwrap(err))
		case !info.Mode().IsRegular():
			return "", fmt.Errorf("%s is not a regular file", candidate)
		case found == "":
			found, foundInfo = candidate, info
		case !os.SameFile(foundInfo, info):
			return "", fmt.Errorf("%s is both in %s and in the current folder; give the whole path", path, dir)
		}
	}
	if found == "" {
		return "", fmt.Errorf("%s: %w", candidates[0], firstErr)
	}
	return filepath.Abs(found)
}

// loadFile loads the workflow at an absolute path, unless that has been done.
func (c *catalog) loadFile(path string) *entry {
	at := location{file: path}
	if e := c.loaded[at]; e != nil {
		return e
	}
	e := &entry{name: path, content: c.given[path]}
	c.loaded[at] = e
	// Anything else, such as a pipe, has no content that a step could change for the next run.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		c.loader.Files.Protect(path)
	}
	if e.content == nil {
		content, warnings, err := document.ReadWorkflowFile(path)
		if err != nil {
			e.problems.Errorf("", "", "%v", err)
			return e
		}
		for _, warning := range warnings {
			e.problems.Warnf("", "", "%s", warning)
		}
		e.content = content
	}
	c.makePlan(e, path)
	return e
}

// loadInline loads a workflow that is written out inside a file, unless that has been done.
func (c *catalog) loadInline(file string, content any) *entry {
	at := location{file: file, inline: value.JSON(content)}
	if c.loaded[at] == nil {
		c.loaded[at] = &entry{name: "the sub-workflow", content: content}
		c.makePlan(c.loaded[at], file)
	}
	return c.loaded[at]
}

func (c *catalog) makePlan(e *entry, file string) {
	// From here on the content is the graph, which is also what an execution freezes. It then goes on
	// with the same nodes, even in a release that compiles the short form differently.
	e.isShortForm = short.Is(e.content)
	graph, stepProblems := short.Compile(e.content, c.loader.Types)
	e.content = graph
	plan, problems := c.loader.plan(graph, c.pinned)
	plan.File = file
	e.plan = plan
	if e.isShortForm {
		problems = append(problems, plan.CheckSyntax(context.Background(), c.loader.Engine.Expressions)...)
		problems = short.JoinProblems(stepProblems, plan.Workflow().Locate(problems))
	}
	e.problems = append(e.problems, problems...)
}
