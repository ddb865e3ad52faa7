package service

import (
	"context"
	"errors"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
)

// Resume goes on with an execution in this process at once, and is otherwise like [Service.Run].
// For an execution that has succeeded, it returns the result and runs nothing. It fails with
// [execution.ErrConflict] if the execution is running, or has moved on since it was read.
//
// The caller must be in the folder that [Service.StartFolder] names.
func (s *Service) Resume(ctx context.Context, e execution.Execution, o Options) (execution.Outcome, error) {
	if e.Status == execution.Success {
		return s.storedOutcome(ctx, e.ID)
	}
	outcome, err := s.worker.Resume(ctx, e, o.forWorker())
	if err != nil {
		return outcome, err
	}
	return s.stayThroughWaits(ctx, outcome, o)
}

// ResumeWhenDue is [Service.Resume] that first waits for the execution's time or decision, or for the
// process that is running it. If the execution ends meanwhile, it is not tried again.
func (s *Service) ResumeWhenDue(ctx context.Context, e execution.Execution, o Options) (execution.Outcome, error) {
	canGoOn := func(e execution.Execution) bool {
		return e.Due() || e.Status == execution.Interrupted || e.Status.Ended()
	}
	for {
		if canGoOn(e) {
			outcome, err := s.Resume(ctx, e, o)
			anotherWasQuicker := errors.Is(err, execution.ErrConflict) && e.Origin != execution.FromN8N
			if !anotherWasQuicker {
				return outcome, err
			}
		}
		var err error
		e, err = s.pollUntil(ctx, e, canGoOn)
		if err != nil {
			return execution.Outcome{Execution: e}, err
		}
		if e.Status.Ended() {
			return s.storedOutcome(ctx, e.ID)
		}
	}
}

// Requeue has the workers go on with an execution that is interrupted or waiting, has failed or was
// cancelled. It does not wait for them.
func (s *Service) Requeue(ctx context.Context, id string) (execution.Execution, error) {
	return s.worker.Requeue(ctx, id)
}

// Interrupt leaves a waiting execution to a person, so that no server keeps trying to resume it.
func (s *Service) Interrupt(ctx context.Context, e execution.Execution, why string) error {
	return s.worker.Interrupt(ctx, e, why)
}

// StartFolder returns the folder in which an execution began, or "" if that is not known. It fails
// if this program could not load the execution's workflow; see [definition.ErrForeignType].
func (s *Service) StartFolder(ctx context.Context, e execution.Execution) (string, error) {
	d, err := s.definitions.Read(ctx, e.Definition)
	if err != nil {
		return "", err
	}
	return d.Dir, s.definitions.CheckTypes(d)
}

// BeganHere reports whether an execution has a local origin, and began on this machine. With SQLite
// there is no other machine, whatever this one was called then.
func (s *Service) BeganHere(e execution.Execution) bool {
	return e.Origin.Local() && (e.Host == s.worker.Host() || !s.store.Shared())
}

// ShouldResumeHere reports whether it falls to this process to go on with an execution. That is so
// if it began here, or if this is the only machine and it has no worker.
func (s *Service) ShouldResumeHere(ctx context.Context, e execution.Execution) bool {
	if s.BeganHere(e) {
		return true
	}
	if s.store.Shared() {
		return false
	}
	workers, err := s.store.Workers(ctx)
	return err == nil && !worker.AnySuits(workers, nil)
}
