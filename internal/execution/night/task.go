package night

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// doTask brings a task as far as it can go now. A task that fails is no error.
func (r *run) doTask(ctx context.Context, index int) error {
	obstacle, err := r.obstacle(ctx)
	if err != nil {
		return err
	}
	p, err := r.assign(ctx, index, obstacle)
	if err != nil || p.Done {
		return err
	}
	request := r.fixRequest
	request.ID = p.Execution
	request.Fingerprint = r.taskFingerprint(index)
	request.Input = []value.Item{{JSON: r.taskInput(index)}}
	r.log("%s: %s", r.label(index), r.plan.Tasks[index].Name())
	e, err := r.Executions.RunTask(ctx, request, r.observer(r.label(index)))
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("%s: %w", r.label(index), err)
	case e.Status == execution.Waiting && e.WaitingFor != node.WaitForApproval:
		return &node.Pause{Reason: e.WaitingFor, Until: e.Wake, Detail: e.Detail}
	}
	return r.finishTask(ctx, index, e)
}

// obstacle says why no further task may start, or returns "".
func (r *run) obstacle(ctx context.Context) (string, error) {
	if tooLate := r.limits.CheckTime(time.Now()); tooLate != nil {
		return tooLate.Error(), nil //nolint:nilerr // That is an answer, and no failure.
	}
	err := r.Budget.Admit(ctx, budget.Payer{Night: r.limits.ID, NightLimit: r.limits.Budget})
	if refusal, isSpent := errors.AsType[*budget.Refusal](err); isSpent {
		return refusal.Error(), nil
	}
	return "", err
}

// assign notes which execution has a task, unless that is known. If there is an obstacle, it is done
// with a task that has none. One that has an execution may need no further turn, and so goes on.
func (r *run) assign(ctx context.Context, index int, obstacle string) (progress, error) {
	if p := r.progressOf(index); p.Execution != "" {
		return p, nil
	}
	p, err := r.findEarlier(ctx, index)
	switch {
	case err != nil:
		return p, err
	case p.Done:
		r.log("%s has passed before: %s", r.label(index), p.Branch)
	case obstacle != "":
		p = progress{Done: true, Reason: obstacle}
	case p.Execution == "":
		p.Execution = service.NewID()
	}
	return p, r.setProgress(ctx, index, p)
}

// giveUpTask is done with a task, and runs nothing more of it.
func (r *run) giveUpTask(ctx context.Context, index int, why string) error {
	p, err := r.assign(ctx, index, why)
	if err != nil || p.Done {
		return err
	}
	p.Done = true
	return r.setProgress(ctx, index, p)
}

// finishTask notes that the night is done with a task, however that has ended.
func (r *run) finishTask(ctx context.Context, index int, e execution.Execution) error {
	outcome, err := r.readResult(ctx, e)
	if err != nil {
		return err
	}
	p := progress{Execution: e.ID, Done: true}
	if e.Status == execution.Success {
		p.Branch = *outcome.Branch
		p.Commit = *outcome.Commit
		r.log("%s has passed: %s", r.label(index), p.Branch)
	} else {
		r.log("%s has not passed: %s", r.label(index), e.Detail)
	}
	return r.setProgress(ctx, index, p)
}

func (r *run) label(index int) string {
	return fmt.Sprintf("task %d of %d", index+1, len(r.plan.Tasks))
}

// taskInput returns the input of fix for a task.
func (r *run) taskInput(index int) *value.Object {
	task := r.plan.Tasks[index]
	input := r.plan.Fix.Clone()
	input.Set("repository", r.outline.Repository)
	input.Set("from", r.startOf(index))
	input.Set("task", task.Text)
	if task.Issue != "" {
		input.Set("issue", task.Issue)
		input.Set("title", task.Name())
	}
	return input
}

// startOf returns the branch or commit that a task starts from. The user may go on committing during the
// night, so that is a commit where possible. A pull request needs a branch to be merged into.
func (r *run) startOf(index int) string {
	if previous, found := r.lastPassedBefore(index); found {
		return previous.Branch
	}
	if r.plan.Fix.Get("pull_request") == true && r.outline.Branch != "" {
		return r.outline.Branch
	}
	return r.outline.Start
}

// lastPassedBefore returns the task on which another builds, if the tasks are in order.
func (r *run) lastPassedBefore(index int) (_ progress, found bool) {
	if !r.plan.InOrder {
		return progress{}, false
	}
	for i := index - 1; i >= 0; i-- {
		if p := r.progressOf(i); p.hasChangeToMerge() {
			return p, true
		}
	}
	return progress{}, false
}

func (r *run) progressOf(index int) progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.progress[index]
}

func (r *run) setProgress(ctx context.Context, index int, p progress) error {
	r.mu.Lock()
	r.progress[index] = p
	done := 0
	for _, each := range r.progress {
		if each.Done {
			done++
		}
	}
	r.mu.Unlock()
	if p.Done {
		r.call.Report(node.Event{Kind: node.Activity, Text: fmt.Sprintf("%d of %d tasks are done", done, len(r.plan.Tasks))})
	}
	return writeNote(ctx, r.call.Checkpoint, taskNote(index), p)
}
