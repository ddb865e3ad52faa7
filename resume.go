package nightherd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// lookEvery is how often Resume looks at an execution that it cannot run yet.
const lookEvery = 250 * time.Millisecond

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
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	s := r.session
	e, err := s.Get(ctx, id)
	if err == nil && e.Status != store.Success {
		err = r.checkResumable(ctx, e)
	}
	if err != nil {
		return nil, fmt.Errorf("resume %s: %w", id, err)
	}
	// What ends while this call waits has been ended by someone else, and is not tried again.
	for waited := false; ; waited = true {
		due := e.Status == store.Waiting && !e.Wake.IsZero() && time.Now().After(e.Wake)
		switch {
		case e.Status == store.Success || waited && e.Status.Ended():
			return r.conclude(ctx, worker.Outcome{Execution: e})
		case due || e.Status.Ended() || e.Status == store.Interrupted:
			o, err := s.Worker.Resume(ctx, e, observer(ctx, e.ID))
			if err == nil {
				return r.conclude(ctx, o)
			} else if !errors.Is(err, worker.ErrConflict) {
				return &Execution{ID: e.ID}, fmt.Errorf("resume %s: %w", id, err)
			}
		}
		if e, err = r.awaitChange(ctx, e); err != nil {
			return &Execution{ID: e.ID}, fmt.Errorf("wait for execution %s: %w", e.ID, err)
		}
	}
}

// checkResumable refuses an execution that this process would run wrongly, before it is touched.
func (r *Runner) checkResumable(ctx context.Context, e store.Execution) error {
	if !r.session.Worker.RanHere(e) {
		return errors.New("it belongs to a server or to another machine; use `nightherd resume`")
	}
	d, err := r.session.Definition(ctx, e.Definition)
	if err != nil {
		return err
	}
	began, _ := os.Stat(d.Dir) // one that is gone is not the same
	if here, _ := os.Stat("."); d.Dir != "" && !os.SameFile(began, here) {
		return fmt.Errorf("it began in %s, which must be the current folder", d.Dir)
	}
	return r.session.CheckTypes(d)
}

// awaitChange reads an execution again, after a pause.
func (r *Runner) awaitChange(ctx context.Context, was store.Execution) (store.Execution, error) {
	select {
	case <-time.After(lookEvery):
	case <-ctx.Done():
		return was, stopped(ctx)
	}
	var err error
	if was.Status == store.Running {
		err = r.session.Worker.Reap(ctx, true)
	}
	now, readErr := r.session.Store.Execution(ctx, was.ID)
	if err = cmp.Or(err, readErr); err == nil {
		return now, nil
	} else if store.Unreachable(err) || ctx.Err() != nil {
		return was, nil // the next round tries again, or says why not
	}
	return was, err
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
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if err := cmp.Or(checkText("Decision.Comment", d.Comment), checkText("Decision.By", d.By)); err != nil {
		return err
	}
	_, err = r.session.Decide(ctx, id, node.Decision{Approved: d.Approved, Comment: d.Comment, By: cmp.Or(d.By, app.Program())})
	return err
}
