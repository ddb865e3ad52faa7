package nightherd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// A Workflow has been checked, and can be run any number of times, also at once.
type Workflow struct {
	runner *Runner
	loaded *definition.Workflow
	// For a graph: the file that it stands in for, and the [Node.wording] of each node.
	file    string
	wording map[string][]string
	// alone is set for a single agent or command, whose caller knows of no graph and no node.
	alone bool
}

// Load reads and checks a workflow file, in n8n's JSON or in YAML, and the files that it calls.
// The error lists all their problems. What becomes of the files afterwards makes no difference.
func (r *Runner) Load(ctx context.Context, file string) (*Workflow, error) {
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	if _, err := r.loader.Credentials(ctx); err != nil { // to keep new secrets out of the problems
		return nil, err
	}
	loaded := r.loader.Load(definition.Source{File: file})
	if err := loaded.Err(); err != nil {
		return nil, err
	}
	loaded.Problems = append(loaded.Problems, loaded.TaintWarnings()...)
	return &Workflow{runner: r, loaded: loaded}, nil
}

// Build checks a graph as `nightherd validate` does a file. The error lists all its problems.
// The graph is copied, and may be changed afterwards.
func (r *Runner) Build(ctx context.Context, g Graph) (*Workflow, error) {
	return r.build(ctx, g, false)
}

func (r *Runner) build(ctx context.Context, g Graph, alone bool) (*Workflow, error) {
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	stored, err := r.loader.Credentials(ctx)
	if err != nil {
		return nil, err
	}
	g.Name = cmp.Or(g.Name, "unnamed")
	// It stands in for a file of the current folder, where the workflows that it calls are found.
	file := fmt.Sprintf("graph %q", strings.ReplaceAll(g.Name, "/", "-"))
	w := &Workflow{runner: r, file: file, wording: map[string][]string{}, alone: alone}
	for _, n := range g.Nodes {
		w.wording[n.name()] = n.wording
	}
	document, errs := g.document(stored)
	for i, err := range errs {
		errs[i] = errors.New(w.describe(file, err.Error()))
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	w.loaded = r.loader.Load(definition.Source{File: file, Document: document})
	w.loaded.Validate(ctx)
	for _, p := range w.loaded.Problems {
		if !p.Warning {
			errs = append(errs, errors.New(w.describe(p.File, p.Text)))
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return w, nil
}

// describe words a problem of a file, which may be the one that the graph stands in for.
func (w *Workflow) describe(file, problem string) string {
	if w.alone {
		return w.reword(problem)
	} else if file == w.file {
		problem = w.reword(problem)
	}
	return file + ": " + problem
}

// reword puts a message about a node in the terms in which that was written.
func (w *Workflow) reword(message string) string {
	for name, wording := range w.wording {
		about := fmt.Sprintf("node %q: ", name)
		if rest, found := strings.CutPrefix(message, about); found {
			if w.alone {
				about = ""
			}
			return about + strings.NewReplacer(wording...).Replace(rest)
		}
	}
	return message
}

// Warnings lists what is probably a mistake in the workflow, but stops no run.
func (w *Workflow) Warnings() []string {
	var warnings []string
	for _, p := range w.loaded.Problems {
		warnings = append(warnings, w.describe(p.File, p.Text))
	}
	return warnings
}

// Run runs the workflow until it ends or has to wait. When Run returns, none of its steps is
// left running.
//
// The input is encoded as by encoding/json. A struct or map is the first item, a slice of them
// the first items, and an untyped nil one empty item. It is trusted, unless the workflow starts at
// a webhook; then it is the request's body. Of several triggers, a manual one is preferred.
//
// The error is nil only if the execution has succeeded. It matches [ErrWaiting], or that of the
// context if this has cancelled the execution, or the one with which a [NodeType] has failed.
// There is an execution even then, unless nothing was started.
func (w *Workflow) Run(ctx context.Context, input any) (*Execution, error) {
	return w.run(ctx, input, service.Options{})
}

func (w *Workflow) run(ctx context.Context, input any, options service.Options) (*Execution, error) {
	ctx, leave, err := w.runner.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	s := w.runner.executions
	items, err := w.items(input)
	if err != nil {
		return nil, err
	}
	request, err := s.NewRequest(ctx, execution.FromGoProgram, w.loaded, items)
	if err != nil {
		return nil, err
	}
	request.ID = service.NewID()
	options.Observe = observer(ctx, request.ID)
	if err := s.PruneIfDue(ctx); err != nil {
		warn(options.Observe, err)
	}
	outcome, err := s.Run(ctx, request, options)
	if err != nil {
		return &Execution{ID: request.ID}, err
	}
	if outcome.Status == execution.Waiting && options.OnWait != nil && ctx.Err() != nil {
		return &Execution{ID: request.ID}, waitStopped(ctx, request.ID)
	}
	outcome.Detail = w.reword(outcome.Detail)
	return w.runner.conclude(ctx, outcome)
}

func (w *Workflow) items(input any) ([]value.Item, error) {
	content, err := encode("input", input)
	if content == nil && err == nil && reflect.ValueOf(input).Kind() == reflect.Slice {
		content = []any{} // a list of no tasks must not have an agent do one
	} else if content == nil || err != nil {
		return nil, err
	}
	_, occasion := w.loaded.Plan.Start()
	items, err := occasion.Items(content)
	if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	return items, nil
}
