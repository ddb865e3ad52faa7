package service

import (
	"context"
	"errors"

	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Ticket is an execution that has been started.
type Ticket struct {
	ID string
	// Repeated means that the delivery had come before. The ticket is for that execution.
	Repeated bool

	leg *worker.Leg
}

// Start starts an execution. Unless the request is unacknowledged, it has been stored when
// Start returns.
func (s *Service) Start(ctx context.Context, r worker.Request) (Ticket, error) {
	id, leg, err := s.worker.Submit(ctx, r)
	if first, ok := errors.AsType[*store.Repeated](err); ok {
		return Ticket{ID: first.ID, Repeated: true}, nil
	}
	return Ticket{ID: id, leg: leg}, err
}

// Answer is how an execution stands, for whoever started it. All of it has been stored.
type Answer struct {
	Status store.Status
	Detail string
	// Response is what a step has responded with, if one has.
	Response *node.Response
	// Items is what the last step gave, if the execution has succeeded.
	Items []value.Item
}

// Await waits until an execution is neither running nor queued, or, with response, until one
// of its steps has responded. If ctx ends first, the execution goes on.
func (s *Service) Await(ctx context.Context, t Ticket, response bool) (a Answer, err error) {
	if leg := t.leg; leg != nil {
		responded := leg.Responded
		if !response {
			responded = nil
		}
		select {
		case <-responded:
			return Answer{Status: store.Running, Response: leg.Response}, nil
		case <-leg.Done:
			if leg.Err != nil || leg.Status != store.Queued {
				return Answer{leg.Status, leg.Detail, leg.Response, leg.Items}, leg.Err
			}
		case <-ctx.Done():
			return a, context.Cause(ctx)
		}
	}
	for wait := (backoff{}); ; {
		e, err := s.store.Execution(ctx, t.ID)
		if a.Status, a.Detail = e.Status, e.Detail; err == nil && response {
			a.Response, err = journal.Response(ctx, s.store, t.ID)
		}
		if err == nil && e.Status == store.Success {
			past, err := journal.Read(ctx, s.store, t.ID)
			a.Items = past.Items()
			return a, err
		} else if err != nil || a.Response != nil || e.Status != store.Running && e.Status != store.Queued {
			return a, err
		} else if err := s.pause(ctx, &wait, e); err != nil {
			return a, err
		}
	}
}
