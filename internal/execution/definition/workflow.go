package definition

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Workflow is a workflow that has been loaded, with all those that it is known to lead to.
type Workflow struct {
	// Plan may be run only if Err is nil. It may be replaced by one that starts at another trigger.
	Plan     *engine.Plan
	Problems []Problem

	loader  *Loader
	source  Source
	catalog *catalog
	// entries begins with the workflow itself.
	entries []*entry
}

// Problem is something wrong with a workflow, in words. It holds no secret.
type Problem struct {
	File, Text string
	// Warning marks a problem that stops no run.
	Warning bool
}

// Name returns the workflow's own name, or else that of its file.
func (w *Workflow) Name() string { return cmp.Or(w.Plan.Workflow().Name, filepath.Base(w.Plan.File)) }

// Calls names the sub-workflows and the error workflows that the workflow is known to lead to. One that is a file has its path.
func (w *Workflow) Calls() []string {
	var names []string
	for _, e := range w.entries[1:] {
		names = append(names, e.name)
	}
	return names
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

// Validate adds to Problems what a run would find only on coming to it: scripts that do not parse,
// credentials that are missing, and untrusted data where it may not go.
func (w *Workflow) Validate(ctx context.Context) {
	w.Problems = nil
	credentials, err := w.loader.Credentials(ctx)
	if err != nil {
		w.Problems = []Problem{{File: w.entries[0].name, Text: err.Error()}}
	}
	tainted := w.taintProblems()
	for _, e := range w.entries {
		found := e.problems
		if e.plan != nil {
			found = slices.Concat(found, tainted[e], w.lateProblems(ctx, e, credentials))
		}
		w.Problems = append(w.Problems, w.describe(e, found, e.optional)...)
	}
}

// ValidateForServer returns all that is wrong with a workflow that a server is to keep in service.
// Untrusted data gives only warnings, as it does for a run. An error is not the workflow's fault.
func (w *Workflow) ValidateForServer(ctx context.Context) (workflow.Problems, error) {
	credentials, err := w.loader.Credentials(ctx)
	if err != nil {
		return nil, err
	}
	tainted := w.taintProblems()
	var problems workflow.Problems
	for i, e := range w.entries {
		found := slices.Clone(e.problems)
		if e.plan != nil {
			found = append(found, w.lateProblems(ctx, e, credentials)...)
		}
		for _, p := range tainted[e] {
			p.Warning = true
			found = append(found, p)
		}
		for _, p := range e.locate(found) {
			p.Warning = p.Warning || e.optional
			if i > 0 { // Its node and field are those of another file.
				p = workflow.Problem{Message: filepath.Base(e.name) + ": " + p.String(), Warning: p.Warning}
			}
			p.Message = w.loader.Engine.Redactor.Text(p.Message)
			problems = append(problems, p)
		}
	}
	return problems, nil
}

// lateProblems finds scripts that do not parse and credentials that are missing.
func (w *Workflow) lateProblems(ctx context.Context, e *entry, credentials engine.Credentials) workflow.Problems {
	if e.isShortForm {
		return e.plan.CheckCredentials(credentials)
	}
	return slices.Concat(e.plan.CheckSyntax(ctx, w.loader.Engine.Expressions), e.plan.CheckCredentials(credentials))
}

// TaintWarnings returns what the rules for untrusted data have to say. They are warnings, because a
// run may not take the path in question. If it does, the step is refused.
func (w *Workflow) TaintWarnings() (warnings []Problem) {
	tainted := w.taintProblems()
	for _, e := range w.entries {
		warnings = append(warnings, w.describe(e, tainted[e], true)...)
	}
	return warnings
}

func (w *Workflow) taintProblems() map[*entry]workflow.Problems {
	var planned []*entry
	var plans []*engine.Plan
	for _, e := range w.entries {
		if e.plan != nil {
			planned = append(planned, e)
			plans = append(plans, e.plan)
		}
	}
	found := map[*entry]workflow.Problems{}
	for i, problems := range engine.CheckTaint(plans, w.catalog) {
		found[planned[i]] = problems
	}
	return found
}

// Describe words further problems of the workflow in the same way as its own.
func (w *Workflow) Describe(problems workflow.Problems) []Problem {
	return w.describe(w.entries[0], problems, false)
}

func (w *Workflow) describe(e *entry, problems workflow.Problems, asWarnings bool) (described []Problem) {
	redactor := w.loader.Engine.Redactor
	for _, p := range e.locate(problems) {
		described = append(described, Problem{
			File:    redactor.Text(e.name),
			Text:    redactor.Text(p.String()),
			Warning: p.Warning || asWarnings,
		})
	}
	return described
}
