package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/trigger"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// serveResume answers a request to an execution's $execution.resumeUrl.
func (s *Server) serveResume(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	response, executionID, err := s.handleResume(ctx, r)
	if err != nil {
		problem := problemFor(ctx, err)
		response = node.Message(problem.Status, problem.Detail)
	}
	s.writeWebhookResponse(ctx, w, response, executionID)
}

// handleResume hands a request to the Wait node that waits for it, and returns the response for the caller.
func (s *Server) handleResume(ctx context.Context, r *http.Request) (_ *node.Response, executionID string, _ error) {
	// In n8n the address ends with a query, so exports may add to it with "&".
	path, query, hasQuery := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), resumeRoute), "&")
	if hasQuery {
		r.URL.RawQuery = query + "&" + r.URL.RawQuery
	}
	token, suffix, _ := strings.Cut(path, "/")
	questions, err := s.Executions.QuestionsToResume(ctx, token, trigger.RequestKey)
	if errors.Is(err, store.ErrNotFound) {
		return nil, "", huma.Error404NotFound("no execution has this address")
	}
	if err != nil {
		return nil, "", err
	}
	if len(questions) == 0 {
		return nil, "", huma.Error409Conflict("the execution is not waiting for a request")
	}
	for _, question := range questions {
		endpoint, err := trigger.ResumeEndpoint(question.Details)
		if err != nil {
			return nil, "", err
		}
		if endpoint.Path == strings.Trim(suffix, "/") && slices.Contains(endpoint.Methods, r.Method) {
			addToLog(ctx, "execution", question.Execution)
			response, err := s.answerWithRequest(ctx, question, endpoint, r)
			return response, question.Execution, err
		}
	}
	return nil, "", huma.Error404NotFound("the execution waits for another method, or another end of the address")
}

func (s *Server) answerWithRequest(ctx context.Context, q execution.Approval, at *node.Endpoint, r *http.Request) (*node.Response, error) {
	delivery, err := at.Receive(ctx, &node.Request{
		Request: r,
		Params:  &value.Object{},
		Time:    time.Now(),
		Content: func() ([]byte, error) { return readWebhookBody(r) },
	})
	if err != nil || delivery.Input == nil {
		return delivery.Response, err
	}
	delivery.Input.Delete("webhookUrl") // It would be a webhook node's.
	decision := node.Decision{Approved: true, By: trigger.ResumedBy, Comment: value.JSON(delivery.Input)}
	_, err = s.Executions.Decide(ctx, q.ID, decision)
	return delivery.Response, err
}
