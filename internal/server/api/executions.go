package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxPage is how many executions one list has at most.
const maxPage = 1000

// Start asks for an execution.
type Start struct {
	Workflow string    `json:"workflow"`
	Trigger  string    `json:"trigger,omitempty" doc:"The node to start at, if there are several."`
	Input    value.Box `json:"input,omitzero" doc:"As for the command run: the first items, or a webhook's body."`
}

// Remark is what comes with a decision.
type Remark struct {
	Comment string `json:"comment,omitempty" maxLength:"10000"`
}

// execution returns one that the caller can see.
func (s *Server) execution(ctx context.Context, id string) (execution.Execution, error) {
	e, err := s.Executions.Get(ctx, id)
	if err == nil && visible(ctx, e.Workflow) != nil {
		return execution.Execution{}, fmt.Errorf("execution %q: %w", id, store.ErrNotFound)
	}
	return e, err
}

// onExecution returns the handler that calls f for an execution that the caller can see.
func onExecution[T any](s *Server, f func(context.Context, string) (T, error)) func(context.Context, *byID) (*reply[T], error) {
	return func(ctx context.Context, in *byID) (*reply[T], error) {
		if _, err := s.execution(ctx, in.ID); err != nil {
			return nil, err
		}
		return replyWith(f(ctx, in.ID))
	}
}

func (s *Server) addExecutions(to registrar) {
	add(to, operation{id: "list-executions", route: "GET /executions", needs: auth.Read, summary: "List executions, newest first"},
		func(ctx context.Context, in *struct {
			Workflow string `query:"workflow"`
			Status   string `query:"status" enum:"queued,running,waiting,interrupted,success,error,cancelled"`
			Before   string `query:"before" doc:"The last id of the page before this one."`
			Limit    int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
		}) (*reply[[]execution.Execution], error) {
			filter := execution.Filter{Namespace: exchangeOf(ctx).caller.Namespace(), Status: execution.Status(in.Status), Before: in.Before, Limit: in.Limit}
			if in.Workflow != "" {
				filter.Workflow = inSpace(ctx, in.Workflow)
			}
			return replyWith(s.Executions.List(ctx, filter))
		})

	type started struct {
		Status int
		Body   execution.Execution
	}
	add(to, operation{id: "start-execution", route: "POST /executions", needs: auth.Operate, status: http.StatusCreated, summary: "Start a workflow"},
		func(ctx context.Context, in *struct {
			Key  string `header:"Idempotency-Key" doc:"A request with a key that has come before starts nothing, and is answered 200 with the first one's execution."`
			Body Start
		}) (*started, error) {
			id := inSpace(ctx, in.Body.Workflow)
			if err := visible(ctx, id); err != nil {
				return nil, err
			}
			ticket, err := s.Registry.Start(ctx, id, in.Body.Trigger, in.Body.Input.Value, in.Key)
			if err != nil {
				return nil, err
			}
			note(ctx, "workflow", id, "execution", ticket.ID)
			out := &started{Status: http.StatusCreated}
			if ticket.Duplicate {
				out.Status = http.StatusOK
			}
			out.Body, err = s.Executions.Get(ctx, ticket.ID)
			return out, err
		})

	add(to, operation{id: "get-execution", route: "GET /executions/{id}", needs: auth.Read, summary: "Get an execution with its steps and their items"}, onExecution(s, s.Executions.Report))
	add(to, operation{id: "cancel-execution", route: "POST /executions/{id}/cancel", needs: auth.Operate, summary: "Cancel an execution, and wait until its steps have stopped"}, onExecution(s, s.Executions.Cancel))
	add(to, operation{id: "resume-execution", route: "POST /executions/{id}/resume", needs: auth.Operate, summary: "Queue an execution that is interrupted, has failed or was cancelled"}, onExecution(s, s.Executions.Requeue))
	add(to, operation{id: "get-events", route: "GET /executions/{id}/events", needs: auth.Read, gives: eventStream, summary: "Stream an execution's log"}, s.events)

	add(to, operation{id: "get-file", route: "GET /executions/{id}/file", needs: auth.Read, gives: "application/octet-stream", summary: "Download one of an execution's files"},
		func(ctx context.Context, in *struct {
			ID   string `path:"id"`
			Name string `query:"name" required:"true" doc:"Its path below the execution's folder, such as binary/ID."`
		}) (*huma.StreamResponse, error) {
			_, err := s.execution(ctx, in.ID)
			return &huma.StreamResponse{Body: func(huma.Context) { s.sendFile(ctx, in.ID, in.Name) }}, err
		})

	add(to, operation{id: "list-workers", route: "GET /workers", needs: auth.Monitor, summary: "List the workers and servers that are alive"},
		func(ctx context.Context, _ *struct{}) (*reply[[]execution.Worker], error) {
			return replyWith(s.Executions.Workers(ctx))
		})
}

// download is a response that begins with its first byte.
type download struct {
	http.ResponseWriter
	begun bool
}

func (d *download) Write(p []byte) (int, error) {
	d.begun = true
	return d.ResponseWriter.Write(p)
}

func (s *Server) sendFile(ctx context.Context, id, name string) {
	d := &download{ResponseWriter: exchangeOf(ctx)}
	d.Header().Set("Content-Type", "application/octet-stream")
	if err := s.Executions.File(ctx, d, id, name); err != nil && d.begun {
		s.abort(ctx, err)
	} else if err != nil {
		fail(ctx, d, err)
	}
}

// approvals lists those that are open and that the caller can see.
func (s *Server) approvals(ctx context.Context) ([]execution.Approval, error) {
	open, err := s.Executions.Approvals(ctx)
	return slices.DeleteFunc(open, func(a execution.Approval) bool { return visible(ctx, a.Workflow) != nil }), err
}

func (s *Server) addApprovals(to registrar) {
	add(to, operation{id: "list-approvals", route: "GET /approvals", needs: auth.Read, summary: "List the questions that await a decision, oldest first"},
		func(ctx context.Context, _ *struct{}) (*reply[[]execution.Approval], error) {
			return replyWith(s.approvals(ctx))
		})

	for verb, summary := range map[string]string{"approve": "Approve", "reject": "Reject"} {
		add(to, operation{id: verb, route: "POST /approvals/{id}/" + verb, needs: auth.Operate, summary: summary + " what an execution is asking"},
			func(ctx context.Context, in *struct {
				ID   string `path:"id" doc:"The approval's, or that of an execution with only one open."`
				Body *Remark
			}) (*reply[execution.Approval], error) {
				caller := exchangeOf(ctx).caller
				if caller.Namespace() != "" {
					if theirs, err := s.approvals(ctx); err != nil {
						return nil, err
					} else if !slices.ContainsFunc(theirs, func(a execution.Approval) bool { return a.ID == in.ID || a.Execution == in.ID }) {
						return nil, fmt.Errorf("open approval %q: %w", in.ID, store.ErrNotFound)
					}
				}
				decision := node.Decision{Approved: verb == "approve", By: caller.Name}
				if in.Body != nil {
					decision.Comment = in.Body.Comment
				}
				return replyWith(s.Executions.Decide(ctx, in.ID, decision))
			})
	}
}
