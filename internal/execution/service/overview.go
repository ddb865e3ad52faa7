package service

import (
	"context"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

// Failures lists the executions that have failed and have not been dismissed, with the latest failure first.
func (s *Service) Failures(ctx context.Context, scope execution.Scope) ([]execution.Group, error) {
	groups, err := s.store.FailureGroups(ctx, scope)
	if err != nil {
		return nil, err
	}
	return s.describeGroups(ctx, groups)
}

// Unfinished lists the executions that have not ended. Within a group, the oldest comes first.
func (s *Service) Unfinished(ctx context.Context, scope execution.Scope) ([]execution.Group, error) {
	groups, err := s.store.UnfinishedGroups(ctx, scope)
	if err != nil {
		return nil, err
	}
	return s.describeGroups(ctx, groups)
}

// Successes lists the executions that have succeeded and whose id is above one, newest first. It leaves out the tasks of nights.
func (s *Service) Successes(ctx context.Context, scope execution.Scope, after string) ([]execution.Group, error) {
	groups, err := s.store.SuccessGroups(ctx, scope, after)
	if err != nil {
		return nil, err
	}
	return s.describeGroups(ctx, groups)
}

func (s *Service) describeGroups(ctx context.Context, groups []store.Group) ([]execution.Group, error) {
	described := make([]execution.Group, len(groups))
	for i, group := range groups {
		first, err := s.describe(ctx, group.Rows)
		if err != nil {
			return nil, err
		}
		described[i] = execution.Group{Count: group.Count, First: first}
	}
	return described, nil
}

// Dismiss notes that a person has seen how an execution has ended.
func (s *Service) Dismiss(ctx context.Context, id string) error { return s.store.Dismiss(ctx, id) }

// DismissNight dismisses a night, and its tasks that have ended.
func (s *Service) DismissNight(ctx context.Context, id string) error {
	return s.store.DismissNight(ctx, id)
}

// DismissFailures dismisses the failures of a workflow up to a time. Later ones are still news.
func (s *Service) DismissFailures(ctx context.Context, scope execution.Scope, workflow string, until time.Time) error {
	return s.store.DismissFailures(ctx, scope, workflow, until)
}

// SetPullRequest notes the URL of a pull request that has been opened for an execution's branch.
func (s *Service) SetPullRequest(ctx context.Context, id, url string) error {
	return s.store.SetPullRequest(ctx, id, url)
}
