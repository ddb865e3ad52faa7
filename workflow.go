package nightherd

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/worker"
)

// A Workflow has been checked, and can be run any number of times, also at once.
type Workflow struct {
	runner *Runner
	loaded *app.Workflow
}

// Load reads and checks a workflow file, in n8n's JSON or in YAML, and the files that it calls.
// The error lists all their problems. What becomes of the files afterwards makes no difference.
func (r *Runner) Load(ctx context.Context, file string) (*Workflow, error) {
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	if _, err := r.session.App.ReadCredentials(ctx); err != nil { // to keep new secrets out of the problems
		return nil, err
	}
	loaded := r.session.App.Load(app.Source{File: file})
	if err := loaded.Err(); err != nil {
		return nil, err
	}
	loaded.Problems = append(loaded.Problems, loaded.Foresee()...)
	return &Workflow{r, loaded}, nil
}

// Build checks a graph as `nightherd validate` does a file. The error lists all its problems.
// The graph is copied, and may be changed afterwards.
func (r *Runner) Build(ctx context.Context, g Graph) (*Workflow, error) {
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	stored, err := r.session.App.ReadCredentials(ctx)
	if err != nil {
		return nil, err
	}
	g.Name = cmp.Or(g.Name, "unnamed")
	// It stands in for a file of the current folder, where the workflows that it calls are found.
	file := fmt.Sprintf("graph %q", strings.ReplaceAll(g.Name, "/", "-"))
	document, err := g.document(stored)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	loaded := r.session.App.Load(app.Source{File: file, Document: document})
	loaded.Scrutinize(ctx)
	if err := loaded.Err(); err != nil {
		return nil, err
	}
	return &Workflow{r, loaded}, nil
}

// Warnings lists what is probably a mistake in the workflow, but stops no run.
func (w *Workflow) Warnings() []string {
	var warnings []string
	for _, p := range w.loaded.Problems {
		warnings = append(warnings, p.File+": "+p.Text)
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
	ctx, leave, err := w.runner.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	s := w.runner.session
	items, err := w.items(input)
	if err != nil {
		return nil, fmt.Errorf("the input: %w", err)
	}
	request, err := s.Request(w.loaded, items)
	if err != nil {
		return nil, err
	}
	request.ID = worker.NewID()
	observe := observer(ctx, request.ID)
	if err := s.Worker.PruneIfDue(ctx, s.App.Config.Retention); err != nil {
		warn(observe, err)
	}
	return w.runner.conclude(ctx, s.Worker.Run(ctx, request, observe))
}

func (w *Workflow) items(input any) ([]value.Item, error) {
	content, err := encode(input)
	if content == nil && err == nil && reflect.ValueOf(input).Kind() == reflect.Slice {
		content = []any{} // a list of no tasks must not have an agent do one
	} else if content == nil || err != nil {
		return nil, err
	}
	_, occasion := w.loaded.Plan.Start()
	return occasion.Items(content)
}
