package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

const (
	webhooks = "/webhook/"
	// executionHeader names the execution that a request has started.
	executionHeader = "Nightherd-Execution"
)

// receive answers a request to a webhook. Its errors have n8n's form, not the API's.
func (s *Server) receive(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	response, id, err := s.deliver(ctx, w.Header(), r)
	if err == nil && (response.Status < 200 || response.Status > 599) {
		err = fmt.Errorf("the workflow's response has the status %d", response.Status)
	}
	if err != nil {
		problem := explain(ctx, err)
		response = node.Message(problem.Status, problem.Detail)
	}
	for name, values := range response.Header {
		if name = http.CanonicalHeaderKey(name); name == "Content-Security-Policy" {
			w.Header()[name] = append(w.Header()[name], values...) // a browser obeys them all
		} else if !slices.Contains([]string{"Connection", "Content-Length", "Keep-Alive", "Trailer", "Transfer-Encoding", "Upgrade", executionHeader}, name) {
			w.Header()[name] = values
		}
	}
	if w.WriteHeader(response.Status); response.Blob == "" {
		_, _ = io.WriteString(w, response.Body) // the caller may have gone
	} else if err := s.Executions.File(ctx, w, id, blob.Folder+"/"+response.Blob); err != nil {
		s.abort(ctx, err)
	}
}

// abort cuts the connection, so that the part of a body that has been sent is not taken for all of it.
func (s *Server) abort(ctx context.Context, err error) {
	s.Log.Warn("send a file", append([]any{"error", err}, exchangeOf(ctx).notes...)...)
	panic(http.ErrAbortHandler)
}

// deliver returns the response to a request, and the id of its execution if it has one.
func (s *Server) deliver(ctx context.Context, header http.Header, r *http.Request) (_ *node.Response, id string, _ error) {
	method, preflight := r.Method, r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
	if preflight {
		method = r.Header.Get("Access-Control-Request-Method")
	}
	route, params, others := s.Registry.Route(method, strings.TrimPrefix(r.URL.EscapedPath(), webhooks))
	if route == nil && others != nil {
		return nil, "", huma.Error404NotFound("this webhook takes only " + strings.Join(others, ", ")) // the status is n8n's
	} else if route == nil {
		return nil, "", huma.Error404NotFound("no active workflow has this webhook")
	}
	note(ctx, "workflow", route.Workflow.ID)
	if err := allowOrigin(header, r, route.Origins); err != nil {
		return nil, "", err
	} else if preflight {
		return &node.Response{Status: http.StatusNoContent, Header: http.Header{
			"Access-Control-Allow-Methods": {method}, "Access-Control-Allow-Headers": r.Header["Access-Control-Request-Headers"], "Access-Control-Max-Age": {"300"},
		}}, "", nil
	}

	d, err := route.Receive(ctx, &node.Request{
		Request: r, Path: route.Path, Params: params, Time: time.Now(), Credential: s.Registry.Credential(ctx, route),
		Content: func() ([]byte, error) { return readBody(r) },
	})
	if err != nil || d.Input == nil {
		return d.Response, "", err
	}
	// This is where a webhook becomes an execution.
	ticket, err := s.Executions.Start(ctx, route.Request(d))
	if err != nil {
		return nil, "", err
	}
	note(ctx, "execution", ticket.ID)
	if header.Set(executionHeader, ticket.ID); ticket.Duplicate {
		header.Set("Idempotent-Replayed", "true")
	}
	if d.Response == nil {
		d.Response, err = s.await(ctx, ticket, d)
	}
	return d.Response, ticket.ID, err
}

// allowOrigin keeps the pages of other sites from starting a workflow through their visitor's
// browser, which can reach the loopback.
func allowOrigin(header http.Header, r *http.Request, allowed []string) error {
	origin := r.Header.Get("Origin")
	// An image, a script or a frame is fetched with no Origin.
	embedded := r.Header.Get("Sec-Fetch-Site") == "cross-site" && r.Header.Get("Sec-Fetch-Dest") != "document"
	switch u, err := url.Parse(origin); {
	case origin == "" && !embedded || origin != "" && err == nil && u.Host == r.Host:
		return nil
	case slices.Contains(allowed, origin) || slices.Contains(allowed, "*"):
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Vary", "Origin")
		return nil
	}
	return huma.Error403Forbidden("pages of this origin may not call the webhook; see its option allowedOrigins")
}

func readBody(r *http.Request) ([]byte, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, huma.Error415UnsupportedMediaType("send the body without a Content-Encoding")
	}
	content, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err != nil && !tooLarge && !errors.Is(err, errNoRoom) {
		err = huma.Error400BadRequest("the body did not arrive in full and in time")
	}
	return content, err
}

// await returns an execution's response. The caller is never told of one that has not been stored.
func (s *Server) await(ctx context.Context, ticket service.Ticket, d node.Delivery) (*node.Response, error) {
	waiting, stop := s.patience(ctx)
	defer stop()
	waiting, cancel := context.WithTimeout(waiting, s.Limits.Wait)
	defer cancel()
	answer, err := s.Executions.Wait(waiting, ticket)
	if err != nil && waiting.Err() != nil {
		e, err := s.Executions.Get(context.WithoutCancel(ctx), ticket.ID)
		if errors.Is(err, store.ErrNotFound) {
			return nil, huma.Error504GatewayTimeout("the workflow has not responded in time")
		}
		return accepted(ticket, e.Status), err
	}
	switch {
	case err != nil || answer.Response != nil:
		return answer.Response, err
	case answer.Status == execution.Success:
		return new(d.Conclude(answer.Items)), nil
	case answer.Status.Ended():
		return node.Message(http.StatusInternalServerError, "Error in workflow"), nil
	}
	return accepted(ticket, answer.Status), nil
}

func accepted(ticket service.Ticket, status execution.Status) *node.Response {
	return node.JSONResponse(http.StatusAccepted, value.NewObject("message", "the workflow has not responded yet", "execution", ticket.ID, "status", string(status)))
}
