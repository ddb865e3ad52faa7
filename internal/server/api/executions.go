package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const octetStream = "application/octet-stream"

func (s *Server) addExecutionOperations(r router) {
	register(r, s.listExecutions, operation{
		id:      "list-executions",
		route:   "GET /executions",
		needs:   auth.Read,
		summary: "List executions, newest first",
	})
	register(r, s.startExecution, operation{
		id:            "start-execution",
		route:         "POST /executions",
		needs:         auth.Operate,
		summary:       "Start a workflow",
		successStatus: http.StatusCreated,
	})
	register(r, s.getExecution, operation{
		id:      "get-execution",
		route:   "GET /executions/{id}",
		needs:   auth.Read,
		summary: "Get an execution with its steps and their items",
	})
	register(r, s.cancelExecution, operation{
		id:      "cancel-execution",
		route:   "POST /executions/{id}/cancel",
		needs:   auth.Operate,
		summary: "Cancel an execution, and wait until its steps have stopped",
	})
	register(r, s.resumeExecution, operation{
		id:      "resume-execution",
		route:   "POST /executions/{id}/resume",
		needs:   auth.Operate,
		summary: "Queue an execution that is interrupted, has failed or was cancelled",
	})
	register(r, s.getEvents, operation{
		id:      "get-events",
		route:   "GET /executions/{id}/events",
		needs:   auth.Read,
		summary: "Stream an execution's log",
		streams: eventStream,
	})
	register(r, s.getFile, operation{
		id:      "get-file",
		route:   "GET /executions/{id}/file",
		needs:   auth.Read,
		summary: "Download one of an execution's files",
		streams: octetStream,
	})
	register(r, s.listWorkers, operation{
		id:      "list-workers",
		route:   "GET /workers",
		needs:   auth.Monitor,
		summary: "List the workers and servers that are alive",
	})
}

// maxPageSize is the maximum of listExecutionsRequest.Limit.
const maxPageSize = 1000

type listExecutionsRequest struct {
	Workflow string `query:"workflow"`
	Status   string `query:"status" enum:"queued,running,waiting,interrupted,success,error,cancelled"`
	ID       string `query:"id" doc:"The start of an id, or its last 8 characters."`
	Before   string `query:"before" doc:"The last id of the page before this one."`
	Limit    int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

func (s *Server) listExecutions(ctx context.Context, in *listExecutionsRequest) (*jsonResponse[[]execution.Execution], error) {
	filter := execution.Filter{
		Namespace:     callerOf(ctx).Namespace(),
		Status:        execution.Status(in.Status),
		AbbreviatedID: in.ID,
		Before:        in.Before,
		Limit:         in.Limit,
	}
	if in.Workflow != "" {
		filter.Workflow = qualifyWorkflowID(ctx, in.Workflow)
	}
	return respond(s.Executions.List(ctx, filter))
}

// Start is the body of a request for a new execution.
type Start struct {
	Workflow string    `json:"workflow"`
	Trigger  string    `json:"trigger,omitempty" doc:"The node to start at, if there are several."`
	Input    value.Box `json:"input,omitzero" doc:"As for the command run: the first items, or a webhook's body."`
}

type startRequest struct {
	Key  string `header:"Idempotency-Key" doc:"A key that has come before starts nothing. The answer is then 200 with the first execution."`
	Body Start
}

type startResponse struct {
	Status int
	Body   execution.Execution
}

func (s *Server) startExecution(ctx context.Context, in *startRequest) (*startResponse, error) {
	workflowID, err := visibleWorkflowID(ctx, in.Body.Workflow)
	if err != nil {
		return nil, err
	}
	options := registry.StartOptions{Trigger: in.Body.Trigger, Input: in.Body.Input.Value, IdempotencyKey: in.Key}
	ticket, err := s.Registry.StartFromAPI(ctx, workflowID, options)
	if err != nil {
		return nil, err
	}
	addToLog(ctx, "workflow", workflowID, "execution", ticket.ID)
	started, err := s.Executions.Get(ctx, ticket.ID)
	if err != nil {
		return nil, err
	}
	if ticket.Duplicate {
		return &startResponse{Status: http.StatusOK, Body: started}, nil
	}
	return &startResponse{Status: http.StatusCreated, Body: started}, nil
}

func (s *Server) getExecution(ctx context.Context, in *idRequest) (*jsonResponse[execution.Report], error) {
	if err := s.checkExecutionVisible(ctx, in.ID); err != nil {
		return nil, err
	}
	return respond(s.Executions.Report(ctx, in.ID))
}

func (s *Server) cancelExecution(ctx context.Context, in *idRequest) (*jsonResponse[execution.Execution], error) {
	if err := s.checkExecutionVisible(ctx, in.ID); err != nil {
		return nil, err
	}
	return respond(s.Executions.Cancel(ctx, in.ID))
}

func (s *Server) resumeExecution(ctx context.Context, in *idRequest) (*jsonResponse[execution.Execution], error) {
	if err := s.checkExecutionVisible(ctx, in.ID); err != nil {
		return nil, err
	}
	return respond(s.Executions.Requeue(ctx, in.ID))
}

type fileRequest struct {
	ID   string `path:"id"`
	Name string `query:"name" required:"true" doc:"Its path below the execution's folder, such as binary/ID."`
}

func (s *Server) getFile(ctx context.Context, in *fileRequest) (*huma.StreamResponse, error) {
	if err := s.checkExecutionVisible(ctx, in.ID); err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(huma.Context) { s.sendFile(ctx, in.ID, in.Name) }}, nil
}

func (s *Server) sendFile(ctx context.Context, executionID, name string) {
	response := &download{ResponseWriter: exchangeOf(ctx)}
	response.Header().Set("Content-Type", octetStream)
	err := s.Executions.File(ctx, response, executionID, name)
	if err == nil {
		return
	}
	if response.begun {
		s.abortResponse(ctx, err)
	}
	writeError(ctx, response, err)
}

// download is a response that knows whether it has begun. Until then, an error can still be sent in its place.
type download struct {
	http.ResponseWriter
	begun bool
}

func (d *download) Write(p []byte) (int, error) {
	d.begun = true
	return d.ResponseWriter.Write(p)
}

func (s *Server) listWorkers(ctx context.Context, _ *emptyRequest) (*jsonResponse[[]execution.Worker], error) {
	return respond(s.Executions.Workers(ctx))
}
