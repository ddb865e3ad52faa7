package api

// This file has the checks of what a caller may do and see. What is in another author's namespace is
// answered like something that does not exist, so that nobody can find out what others have.

import (
	"context"
	"fmt"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
)

// authorize fails unless the caller's role allows an action.
func authorize(ctx context.Context, action auth.Action) error {
	caller := callerOf(ctx)
	if !caller.May(action) {
		return huma.Error403Forbidden(fmt.Sprintf("the role %s may not do this", caller.Role))
	}
	return nil
}

// qualifyWorkflowID returns the full id of the workflow that a caller means. An author may leave out their namespace.
func qualifyWorkflowID(ctx context.Context, id string) string {
	if strings.Contains(id, auth.NamespaceSeparator) {
		return id
	}
	return callerOf(ctx).Namespace() + id
}

// visibleWorkflowID is [qualifyWorkflowID] that fails if the caller cannot see the workflow.
func visibleWorkflowID(ctx context.Context, id string) (string, error) {
	id = qualifyWorkflowID(ctx, id)
	if !callerOf(ctx).CanSee(id) {
		return "", registry.NotFound(id)
	}
	return id, nil
}

// checkExecutionVisible fails unless an execution exists and the caller can see it.
func (s *Server) checkExecutionVisible(ctx context.Context, id string) error {
	e, err := s.Executions.Get(ctx, id)
	if err != nil {
		return err
	}
	if !callerOf(ctx).CanSee(e.Workflow) {
		return fmt.Errorf("execution %q: %w", id, store.ErrNotFound)
	}
	return nil
}

// visibleApprovals lists the open approvals that the caller can see.
func (s *Server) visibleApprovals(ctx context.Context) ([]execution.Approval, error) {
	open, err := s.Executions.Approvals(ctx)
	if err != nil {
		return nil, err
	}
	visible := []execution.Approval{}
	for _, approval := range open {
		if callerOf(ctx).CanSee(approval.Workflow) {
			visible = append(visible, approval)
		}
	}
	return visible, nil
}

// checkApprovalVisible fails if an author gives the id of neither an open approval of theirs nor its execution.
func (s *Server) checkApprovalVisible(ctx context.Context, id string) error {
	if callerOf(ctx).Namespace() == "" {
		return nil
	}
	approvals, err := s.visibleApprovals(ctx)
	if err != nil {
		return err
	}
	for _, approval := range approvals {
		if approval.ID == id || approval.Execution == id {
			return nil
		}
	}
	return fmt.Errorf("open approval %q: %w", id, store.ErrNotFound)
}
