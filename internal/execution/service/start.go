package service

import (
	"context"
	"errors"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// Ticket stands for an execution that has been started.
type Ticket struct {
	ID string
	// Duplicate means that the request's delivery key had come before. The ticket is for that execution.
	Duplicate bool

	// segment is set if the execution has begun in this process.
	segment *worker.Segment
}

// Start hands a new execution to the workers, and does not wait for it. Unless the request is
// unacknowledged, the execution has been stored when Start returns.
func (s *Service) Start(ctx context.Context, r Request) (Ticket, error) {
	lease := r.newLease()
	id := lease.ID // Once it is submitted, the lease belongs to another goroutine.
	segment, err := s.worker.Submit(ctx, worker.Submission{
		Lease:         lease,
		Input:         r.Input,
		InTransaction: r.InTransaction,
		StoreLate:     r.Unacknowledged && r.DeliveryKey == "" && r.InTransaction == nil,
	})
	if first, ok := errors.AsType[*store.DuplicateError](err); ok {
		return Ticket{ID: first.ID, Duplicate: true}, nil
	}
	if err != nil {
		return Ticket{}, err
	}
	return Ticket{ID: id, segment: segment}, nil
}

// Answer is what there is to tell whoever started an execution. All of it has been stored.
type Answer struct {
	// Response is what a step has responded with. If no step has, it is nil and Outcome is set.
	Response *node.Response
	execution.Outcome
}

// Wait returns when a step of the execution has responded, or the execution is neither running nor
// queued. If ctx ends first, the execution goes on.
func (s *Service) Wait(ctx context.Context, t Ticket) (Answer, error) {
	if t.segment == nil {
		return s.pollForAnswer(ctx, t.ID)
	}
	select {
	case <-t.segment.Responded():
		return Answer{Response: t.segment.Response()}, nil
	case <-t.segment.Done():
	case <-ctx.Done():
		return Answer{}, context.Cause(ctx)
	}
	outcome, err := t.segment.Outcome()
	if err == nil && outcome.Status == execution.Queued {
		return s.pollForAnswer(ctx, t.ID) // It has gone to another worker.
	}
	return Answer{Response: t.segment.Response(), Outcome: outcome}, err
}

func (s *Service) pollForAnswer(ctx context.Context, id string) (Answer, error) {
	var delay backoff
	for {
		// The status is read first, so that no response before it is missed.
		row, err := s.store.Row(ctx, id)
		if err != nil {
			return Answer{}, err
		}
		response, err := journal.Response(ctx, s.store, id)
		if err != nil || response != nil {
			return Answer{Response: response}, err
		}
		if !row.Status.Active() {
			outcome, err := s.withResult(ctx, row.Execution)
			return Answer{Outcome: outcome}, err
		}
		if err := s.pause(ctx, &delay, row.Execution); err != nil {
			return Answer{}, err
		}
	}
}
