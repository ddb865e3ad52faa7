package app

import (
	"context"
	"errors"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/catalog"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Source says where a workflow is.
type Source struct {
	// File names the workflow in messages, and its folder is where those that it calls are found.
	File string
	// Document, if set, is taken for the file's content, and the file need not exist.
	Document any
	// Pinned uses the workflow's pinData in place of running those nodes.
	Pinned bool
}

// Workflow is a workflow that has been loaded, with all those that it is known to lead to. To run
// it, hand it to [Session.Request].
type Workflow struct {
	// Plan may be run only if Err is nil. It may be replaced by one that starts at another trigger.
	Plan     *engine.Plan
	Problems []Problem

	app     *App
	catalog *catalog.Catalog
	entries []*catalog.Entry
	pinned  bool
}

// Problem is something wrong with a workflow. It holds no secret.
type Problem struct {
	File, Text string
	// Warning marks one that stops no run.
	Warning bool
}

// Load reads and checks a workflow. No step will be able to change the files that it reads.
func (a *App) Load(source Source) *Workflow { return a.read(source).described() }

// read is [App.Load] without the Problems, which have to wait until the redactor knows the
// credentials.
func (a *App) read(source Source) *Workflow {
	workflows := a.newCatalog(source.Pinned)
	if source.Document != nil {
		workflows.Give(source.File, source.Document)
	}
	w := a.load(workflows, source.File)
	w.pinned = source.Pinned
	return w
}

func (a *App) load(workflows *catalog.Catalog, file string) *Workflow {
	w := &Workflow{app: a, catalog: workflows, entries: workflows.Load(file)}
	w.Plan = w.entries[0].Plan
	return w
}

func (w *Workflow) described() *Workflow {
	for _, e := range w.entries {
		w.Problems = append(w.Problems, w.describe(e, e.Problems, e.Optional)...)
	}
	return w
}

// Err returns the problems that keep the workflow from running, or nil.
func (w *Workflow) Err() error {
	var errs []error
	for _, p := range w.Problems {
		if !p.Warning {
			errs = append(errs, errors.New(p.File+": "+p.Text))
		}
	}
	return errors.Join(errs...)
}

// Scrutinize adds to Problems what a run would find only on coming to it: scripts that do not
// parse, credentials that are missing, and untrusted data where it may not go.
func (w *Workflow) Scrutinize(ctx context.Context) {
	foreseen := w.checkTaint()
	stored, err := w.app.ReadCredentials(ctx)
	if w.Problems = nil; err != nil {
		w.Problems = []Problem{{File: w.entries[0].Name, Text: err.Error()}}
	}
	for _, e := range w.entries {
		found := e.Problems
		if e.Plan != nil {
			found = slices.Concat(found, foreseen[e], e.Plan.CheckSyntax(ctx, w.app.Config.Expressions), e.Plan.CheckCredentials(stored))
		}
		w.Problems = append(w.Problems, w.describe(e, found, e.Optional)...)
	}
}

// CheckTaint returns what the rules for untrusted data have to say, as warnings: a run may not take
// the way that was foreseen. If it does, the step is refused.
func (w *Workflow) CheckTaint() (warnings []Problem) {
	foreseen := w.checkTaint()
	for _, e := range w.entries {
		warnings = append(warnings, w.describe(e, foreseen[e], true)...)
	}
	return warnings
}

func (w *Workflow) checkTaint() map[*catalog.Entry]workflow.Problems {
	entries := slices.DeleteFunc(slices.Clone(w.entries), func(e *catalog.Entry) bool { return e.Plan == nil || e.Problems.Fatal() })
	plans, found := make([]*engine.Plan, len(entries)), map[*catalog.Entry]workflow.Problems{}
	for i, e := range entries {
		plans[i] = e.Plan
	}
	for i, problems := range engine.CheckTaint(plans, w.catalog) {
		found[entries[i]] = problems
	}
	return found
}

// Describe words further problems of the workflow as its own are.
func (w *Workflow) Describe(problems workflow.Problems) []Problem {
	return w.describe(w.entries[0], problems, false)
}

func (w *Workflow) describe(e *catalog.Entry, problems workflow.Problems, harmless bool) (described []Problem) {
	for _, p := range problems {
		described = append(described, Problem{w.app.Redactor.Text(e.Name), w.app.Redactor.Text(p.String()), p.Warning || harmless})
	}
	return described
}
