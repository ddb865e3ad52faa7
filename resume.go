package nightherd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// Resume goes on with an execution that is waiting, has failed, was cancelled, or lost its process.
// No finished step is repeated, and no finished item of a step. Its results are those of
// [Workflow.Run], also for an execution that has succeeded before.
//
// It first waits until the execution's time or decision has come. If the context ends before that,
// the execution stays as it is. If another process is running it, Resume waits for the outcome.
//
// The execution keeps the workflow that it began with. The program must have the same current
// folder as then, and each [NodeType] that the workflow uses.
func (r *Runner) Resume(ctx context.Context, id string) (*Execution, error) {
	ctx, endCall, err := r.beginCall(ctx)
	if err != nil {
		return nil, err
	}
	defer endCall()
	e, err := r.executions.Get(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("resume %s: %w", id, err)
	}
	if err := r.checkResumable(ctx, e); err != nil {
		return nil, fmt.Errorf("resume %s: %w", id, err)
	}
	outcome, err := r.executions.ResumeWhenDue(ctx, e, service.Options{Observe: observer(ctx, e.ID)})
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return &Execution{ID: e.ID}, abandonedWaitError(ctx, e.ID)
	}
	if err != nil {
		return &Execution{ID: e.ID}, fmt.Errorf("resume %s: %w", id, err)
	}
	return r.readExecution(ctx, outcome)
}

// abandonedWaitError returns the error for a context that has ended while an execution was being waited for.
func abandonedWaitError(ctx context.Context, id string) error {
	return fmt.Errorf("wait for execution %s: %w", id, contextError(ctx))
}

// checkResumable refuses an execution that this process would run wrongly, before it is touched.
func (r *Runner) checkResumable(ctx context.Context, e execution.Execution) error {
	if e.Status == execution.Success {
		return nil // Nothing will run, since only its result is read.
	}
	if !r.executions.BeganHere(e) {
		return errors.New("it belongs to a server or to another machine; use `nightherd resume`")
	}
	dir, err := r.executions.StartFolder(ctx, e)
	if err != nil {
		return err
	}
	if dir != "" && !isCurrentFolder(dir) {
		return fmt.Errorf("it began in %s, which must be the current folder", dir)
	}
	return nil
}

func isCurrentFolder(dir string) bool {
	// For a folder that is gone the information is nil, which is not the same as any other.
	given, _ := os.Stat(dir)
	current, _ := os.Stat(".")
	return os.SameFile(given, current)
}

// A Decision is the answer to an approval node. The workflow can read all of it.
type Decision struct {
	Approved bool
	Comment  string
	// By says who has decided. The default is the program's name.
	By string
}

// Decide stores the answer to what an execution is asking. Of two decisions the first counts,
// and the second is an error. [Runner.Resume] then goes on with the execution.
func (r *Runner) Decide(ctx context.Context, id string, d Decision) error {
	ctx, endCall, err := r.beginCall(ctx)
	if err != nil {
		return err
	}
	defer endCall()
	if err := checkText("Decision.Comment", d.Comment); err != nil {
		return err
	}
	if err := checkText("Decision.By", d.By); err != nil {
		return err
	}
	decision := node.Decision{Approved: d.Approved, Comment: d.Comment, By: cmp.Or(d.By, definition.ProgramName())}
	_, err = r.executions.Decide(ctx, id, decision)
	return err
}
