package service

import (
	"context"
	"errors"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// RunTask brings one task of a night as far as it can go now. It returns when the task's execution has
// ended, is interrupted, or waits for a usage limit or a person.
//
// The request must have an ID and a Night. If there is an execution with that id, RunTask goes on with
// it under that night's limits, even after a failure, unless a person has cancelled it. So a night
// that is resumed may simply ask again.
//
// The tasks of a night that a worker is running go to the workers, and go on if ctx ends. Any others
// run in this process, and are cancelled then.
func (s *Service) RunTask(ctx context.Context, r Request, observe func(node.Event)) (execution.Execution, error) {
	e, err := s.beginTask(ctx, r, Options{Observe: observe})
	if err != nil || hasSettled(e) {
		return e, err
	}
	return s.pollUntil(ctx, e, hasSettled)
}

// hasSettled reports whether an execution needs no watching. One that waits for an account does,
// since the workers go on with it at a time that nobody knows.
func hasSettled(e execution.Execution) bool {
	if e.Status == execution.Waiting {
		return e.WaitingFor != node.WaitForAccount && e.WaitingFor != node.WaitForWorker
	}
	return !e.Status.Active()
}

func (s *Service) beginTask(ctx context.Context, r Request, o Options) (execution.Execution, error) {
	onWorkers := !r.Origin.Local() && s.worker.Serving()
	// The process that was running it may have died with the night's.
	if err := s.worker.RecoverFromDead(ctx); err != nil {
		return execution.Execution{}, err
	}
	e, err := s.Get(ctx, r.ID)
	if errors.Is(err, store.ErrNotFound) {
		return s.createTask(ctx, r, o, onWorkers)
	}
	if err != nil {
		return e, err
	}
	cancelledByPerson := e.Status == execution.Cancelled && e.Fingerprint == ""
	if e.Status == execution.Success || e.Status == execution.Running || cancelledByPerson {
		return e, nil
	}
	if err := s.store.SetNight(ctx, e.ID, r.Night); err != nil {
		return e, err
	}
	if onWorkers {
		_, err = s.Requeue(ctx, e.ID)
	} else {
		_, err = s.Resume(ctx, e, o)
	}
	// After a conflict, another process is running it.
	if err != nil && !errors.Is(err, execution.ErrConflict) {
		return e, err
	}
	return s.Get(context.WithoutCancel(ctx), e.ID)
}

func (s *Service) createTask(ctx context.Context, r Request, o Options, onWorkers bool) (execution.Execution, error) {
	if !onWorkers {
		outcome, err := s.Run(ctx, r, o)
		return outcome.Execution, err
	}
	if _, err := s.Start(ctx, r); err != nil {
		return execution.Execution{}, err
	}
	return s.Get(ctx, r.ID)
}

// CancelTasks cancels those tasks of a night that have not ended. A later night may go on with them.
func (s *Service) CancelTasks(ctx context.Context, night, why string) error {
	return s.worker.CancelTasks(ctx, night, why)
}

// LastNight returns the id of the newest execution that has had tasks, or "".
func (s *Service) LastNight(ctx context.Context) (string, error) { return s.store.LastNight(ctx) }
