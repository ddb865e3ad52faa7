package service

import (
	"context"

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
	if !earlier.Origin.Local() {
		ticket, err := s.Start(ctx, request)
		return ticket.ID, err
	}
	request.Origin = earlier.Origin
	e, err := s.Postpone(ctx, request)
	return e.ID, err
}
