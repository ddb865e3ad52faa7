package nightherd

import (
	"context"
	"fmt"
	"reflect"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// A Workflow has been checked, and can be run any number of times, also at once.
type Workflow struct {
	runner  *Runner
	loaded  *definition.Workflow
	wording wording
}

// Load reads and checks a workflow file, in n8n's JSON or in YAML, and the files that it calls.
// The error lists all their problems. What becomes of the files afterwards makes no difference.
func (r *Runner) Load(ctx context.Context, file string) (*Workflow, error) {
	ctx, endCall, err := r.beginCall(ctx)
	if err != nil {
		return nil, err
	}
	defer endCall()
	// Reading the credentials makes sure that secrets which were stored since Open are masked in the problems.
	if _, err := r.loader.Credentials(ctx); err != nil {
		return nil, err
	}
	loaded := r.loader.Load(definition.Source{File: file})
	if err := loaded.Err(); err != nil {
		return nil, err
	}
	loaded.Problems = append(loaded.Problems, loaded.TaintWarnings()...)
	return &Workflow{runner: r, loaded: loaded}, nil
}

// Warnings lists what is probably a mistake in the workflow, but stops no run.
func (w *Workflow) Warnings() []string {
	var warnings []string
	for _, p := range w.loaded.Problems {
		warnings = append(warnings, w.wording.problem(p.File, p.Text))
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
	ctx, endCall, err := w.runner.beginCall(ctx)
	if err != nil {
		return nil, err
	}
	defer endCall()
	executions := w.runner.executions
	items, err := w.firstItems(input)
	if err != nil {
		return nil, err
	}
	request, err := executions.NewRequest(ctx, execution.FromGoProgram, w.loaded, items)
	if err != nil {
		return nil, err
	}
	request.ID = service.NewID()
	options.Observe = observer(ctx, request.ID)
	if err := executions.PruneIfDue(ctx); err != nil {
		options.Observe(node.Event{Kind: node.Warning, Text: err.Error()})
	}

	outcome, err := executions.Run(ctx, request, options)
	if err != nil {
		return &Execution{ID: request.ID}, err
	}
	wantedToStay := options.OnWait != nil
	if outcome.Status == execution.Waiting && wantedToStay && ctx.Err() != nil {
		return &Execution{ID: request.ID}, abandonedWaitError(ctx, request.ID)
	}
	outcome.Detail = w.wording.reword(outcome.Detail)
	return w.runner.readExecution(ctx, outcome)
}

// firstItems turns the input of [Workflow.Run] into the items that the trigger gives. Nil stands for one empty item.
func (w *Workflow) firstItems(input any) ([]value.Item, error) {
	content, err := encode("input", input)
	if err != nil {
		return nil, err
	}
	if content == nil && reflect.ValueOf(input).Kind() == reflect.Slice {
		// A nil slice is encoded as null. It must mean no items, or a list of no tasks would have an agent do one.
		content = []any{}
	}
	if content == nil {
		return nil, w.loaded.Plan.CheckInput(nil)
	}
	_, trigger := w.loaded.Plan.Start()
	items, err := trigger.Items(content)
	if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	return items, w.loaded.Plan.CheckInput(items)
}
