package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Inputs lists those that an execution's workflow declared when the execution began.
func (s *Service) Inputs(ctx context.Context, e execution.Execution) ([]node.Param, error) {
	plan, _, err := s.definitions.Prepare(ctx, &store.Definition{Hash: e.Definition}, e.StartNode)
	if err != nil {
		return nil, err
	}
	inputs, _ := plan.Inputs()
	return inputs, nil
}

// StartSuccessor starts an earlier execution's frozen workflow with another input, and returns the new id. The
// new execution has the same access and credentials, and a fresh budget of the same size. It belongs to no night.
// If the earlier one was local, so is the new one, and a server on this machine gives it a process.
func (s *Service) StartSuccessor(ctx context.Context, earlierID string, input *value.Object, fingerprint string) (string, error) {
	earlier, err := s.store.Row(ctx, earlierID)
	if err != nil {
		return "", err
	}
	frozen, err := s.store.Definition(ctx, earlier.Definition)
	if err != nil {
		return "", err
	}
	request := Request{
		Origin:      execution.FromAPI,
		Workflow:    earlier.Workflow,
		Definition:  frozen,
		StartNode:   earlier.StartNode,
		Input:       []value.Item{{JSON: input}},
		Fingerprint: fingerprint,
	}
	if earlier.NightLimits != nil {
		request.Night = &node.Night{TaskBudget: earlier.NightLimits.TaskBudget}
	}
	if earlier.Origin.Local() {
		request.Origin = earlier.Origin
	}
	return s.startOnlySuccessor(ctx, request, earlierID)
}

// startOnlySuccessor keeps a form that is sent twice from paying twice. Another successor may start only
// after the last one has failed or was cancelled.
func (s *Service) startOnlySuccessor(ctx context.Context, request Request, earlierID string) (string, error) {
	request.DeliveryKey = "successor of " + earlierID
	for {
		ticket, err := s.startAnywhere(ctx, request)
		if err != nil || !ticket.Duplicate {
			return ticket.ID, err
		}
		first, err := s.Get(ctx, ticket.ID)
		if err != nil {
			return "", err
		}
		if first.Status != execution.Error && first.Status != execution.Cancelled {
			const message = "execution %s has followed it up already, and any further follow-up goes on from that one; %w"
			return "", fmt.Errorf(message, execution.ShortID(first.ID), execution.ErrConflict)
		}
		request.DeliveryKey = "successor of " + earlierID + " after " + first.ID
	}
}

// startAnywhere is [Service.Start] that postpones a local execution.
func (s *Service) startAnywhere(ctx context.Context, request Request) (Ticket, error) {
	if !request.Origin.Local() {
		return s.Start(ctx, request)
	}
	e, err := s.Postpone(ctx, request)
	if first, isDuplicate := errors.AsType[*store.DuplicateError](err); isDuplicate {
		return Ticket{ID: first.ID, Duplicate: true}, nil
	}
	return Ticket{ID: e.ID}, err
}
