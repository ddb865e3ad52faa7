package api

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

func (s *Server) addApprovalOperations(r router) {
	register(r, s.listApprovals, operation{
		id:      "list-approvals",
		route:   "GET /approvals",
		needs:   auth.Read,
		summary: "List the questions that await a decision, oldest first",
	})
	register(r, s.approve, operation{
		id:      "approve",
		route:   "POST /approvals/{id}/approve",
		needs:   auth.Operate,
		summary: "Approve what an execution is asking",
	})
	register(r, s.reject, operation{
		id:      "reject",
		route:   "POST /approvals/{id}/reject",
		needs:   auth.Operate,
		summary: "Reject what an execution is asking",
	})
}

func (s *Server) listApprovals(ctx context.Context, _ *emptyRequest) (*jsonResponse[[]execution.Approval], error) {
	return respond(s.visibleApprovals(ctx))
}

// Remark is the optional body of a request to approve or to reject.
type Remark struct {
	Comment string `json:"comment,omitempty" maxLength:"10000"`
}

type decisionRequest struct {
	ID   string `path:"id" doc:"The id of the approval, or of an execution that has only one open."`
	Body *Remark
}

func (s *Server) approve(ctx context.Context, in *decisionRequest) (*jsonResponse[execution.Approval], error) {
	return respond(s.decide(ctx, in, true))
}

func (s *Server) reject(ctx context.Context, in *decisionRequest) (*jsonResponse[execution.Approval], error) {
	return respond(s.decide(ctx, in, false))
}

func (s *Server) decide(ctx context.Context, in *decisionRequest, approved bool) (execution.Approval, error) {
	if err := s.checkApprovalVisible(ctx, in.ID); err != nil {
		return execution.Approval{}, err
	}
	decision := node.Decision{Approved: approved, By: callerOf(ctx).Name}
	if in.Body != nil {
		decision.Comment = in.Body.Comment
	}
	return s.Executions.Decide(ctx, in.ID, decision)
}
