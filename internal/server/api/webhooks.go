package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// executionHeader gives the id of the execution that a request has started.
const executionHeader = "Nightherd-Execution"

// serveWebhook answers a request below /webhook/. Its errors have the form of n8n's, not of the API's.
func (s *Server) serveWebhook(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	response, executionID, err := s.handleWebhook(ctx, w.Header(), r)
	if err == nil && (response.Status < 200 || response.Status > 599) {
		err = fmt.Errorf("the workflow's response has the status %d", response.Status)
	}
	if err != nil {
		problem := problemFor(ctx, err)
		response = node.Message(problem.Status, problem.Detail)
	}
	s.writeWebhookResponse(ctx, w, response, executionID)
}

// handleWebhook turns a request into an execution, and returns the response for the caller. The id is
// empty if nothing was started. It adds the server's own headers to header.
func (s *Server) handleWebhook(ctx context.Context, header http.Header, r *http.Request) (_ *node.Response, executionID string, _ error) {
	// The registry knows which trigger node has this method and path.
	method, isPreflight := intendedMethod(r)
	match := s.Registry.FindRoute(method, strings.TrimPrefix(r.URL.EscapedPath(), registry.WebhookPrefix))
	route := match.Route
	if route == nil {
		return nil, "", noRouteError(match.OtherMethods)
	}
	addToLog(ctx, "workflow", route.Workflow.ID)
	if err := checkOrigin(header, r, route.Origins); err != nil {
		return nil, "", err
	}
	if isPreflight {
		return preflightResponse(r, method), "", nil
	}

	// The node checks the request's secret or signature, and makes an item of it. It may also answer by
	// itself and start nothing, as it does for a wrong secret.
	delivery, err := route.Receive(ctx, &node.Request{
		Request:    r,
		Path:       route.Path,
		Params:     match.Params,
		Time:       time.Now(),
		Content:    func() ([]byte, error) { return readWebhookBody(r) },
		Credential: s.Registry.CredentialFinder(ctx, route),
	})
	if delivery.Warning != "" {
		s.Log.Warn(delivery.Warning, "workflow", route.Workflow.ID)
	}
	if err != nil || delivery.Input == nil {
		return delivery.Response, "", err
	}

	// The item becomes the input of a new execution.
	ticket, err := s.Registry.StartFromWebhook(ctx, route, delivery)
	if err != nil {
		return nil, "", err
	}
	addToLog(ctx, "execution", ticket.ID)
	header.Set(executionHeader, ticket.ID)
	if ticket.Duplicate {
		header.Set("Idempotent-Replayed", "true")
	}
	if delivery.Response != nil {
		return delivery.Response, ticket.ID, nil
	}
	delivery.Input = nil // The wait may be long, and the execution has its own copy.
	response, err := s.awaitResponse(ctx, ticket, delivery)
	return response, ticket.ID, err
}

// noRouteError has the status 404 even if only the method is wrong, because that is what n8n answers.
func noRouteError(otherMethods []string) error {
	if len(otherMethods) > 0 {
		return huma.Error404NotFound("this webhook takes only " + strings.Join(otherMethods, ", "))
	}
	return huma.Error404NotFound("no active workflow has this webhook")
}

func readWebhookBody(r *http.Request) ([]byte, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, huma.Error415UnsupportedMediaType("send the body without a Content-Encoding")
	}
	content, err := io.ReadAll(r.Body)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	if err == nil || tooLarge || errors.Is(err, errBodyQuota) {
		return content, err
	}
	return nil, huma.Error400BadRequest("the body did not arrive in full and in time")
}

// awaitResponse waits until a step responds or the execution stops, and returns the response for the caller.
// If that takes too long, the caller is told so and the execution goes on.
func (s *Server) awaitResponse(ctx context.Context, ticket service.Ticket, delivery node.Delivery) (*node.Response, error) {
	waiting, stop := s.untilShutdown(ctx)
	defer stop()
	waiting, cancel := context.WithTimeout(waiting, s.Limits.Wait)
	defer cancel()
	answer, err := s.Executions.Wait(waiting, ticket)
	switch {
	case err != nil && waiting.Err() != nil:
		return s.timeoutResponse(ctx, ticket.ID)
	case err != nil:
		return nil, err
	case answer.Response != nil:
		return answer.Response, nil
	case answer.Status == execution.Success:
		return new(delivery.Conclude(answer.Items)), nil
	case answer.Status.Ended():
		return node.Message(http.StatusInternalServerError, "Error in workflow"), nil
	}
	return acceptedResponse(ticket.ID, answer.Status), nil
}

// timeoutResponse is for an execution that has not responded in time. The caller is told that it was
// accepted only if it has been stored, since a crash could otherwise still lose it.
func (s *Server) timeoutResponse(ctx context.Context, executionID string) (*node.Response, error) {
	e, err := s.Executions.Get(context.WithoutCancel(ctx), executionID)
	if errors.Is(err, store.ErrNotFound) {
		return nil, huma.Error504GatewayTimeout("the workflow has not responded in time")
	}
	if err != nil {
		return nil, err
	}
	return acceptedResponse(executionID, e.Status), nil
}

func acceptedResponse(executionID string, status execution.Status) *node.Response {
	body := value.NewObject("message", "the workflow has not responded yet", "execution", executionID, "status", string(status))
	return node.JSONResponse(http.StatusAccepted, body)
}

func (s *Server) writeWebhookResponse(ctx context.Context, w http.ResponseWriter, response *node.Response, executionID string) {
	copyWorkflowHeaders(w.Header(), response.Header)
	w.WriteHeader(response.Status)
	if response.Blob == "" {
		_, _ = io.WriteString(w, response.Body) // The caller may have gone.
		return
	}
	if err := s.Executions.File(ctx, w, executionID, blob.Folder+"/"+response.Blob); err != nil {
		s.abortResponse(ctx, err)
	}
}

// copyWorkflowHeaders copies the headers that a workflow has set, as far as they are a workflow's to set.
func copyWorkflowHeaders(to, from http.Header) {
	for name, values := range from {
		name = http.CanonicalHeaderKey(name)
		switch name {
		case "Connection", "Content-Length", "Keep-Alive", "Trailer", "Transfer-Encoding", "Upgrade", executionHeader:
			// Only the server sets these.
		case "Content-Security-Policy":
			// A browser obeys all the policies that it is sent, so a workflow can only tighten the server's.
			to[name] = append(to[name], values...)
		default:
			to[name] = values
		}
	}
}
