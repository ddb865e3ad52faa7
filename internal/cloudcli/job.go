package cloudcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Job runs an Agent job to its end. body is the body for POST /api/agent. The server cannot stop
// a job, so if ctx ends first, the job keeps running.
//
// An error may come with an outcome, which holds what was seen of the job and has no status.
func (c *Client) Job(ctx context.Context, body *value.Object, query url.Values, watch Watch) (*Outcome, error) {
	if err := c.Connect(ctx); err != nil {
		return nil, err
	}
	body = body.Clone()
	body.Set("stream", true) // Without this, the server leaves out all of the agent's messages.

	j := &job{recorder: recorder{Outcome: Outcome{Provider: Text(body, "provider")}, watch: watch}, client: c}
	defer j.closeSocket()
	var handlerErr error
	request := Request{Method: http.MethodPost, Path: "/api/agent", Query: query, Auth: apiKeyOnly, Body: body}
	err := c.Events(ctx, request, func(_ string, event *value.Object) bool {
		handlerErr = j.handleEvent(ctx, event)
		return handlerErr != nil || Text(event, "type") == "done"
	})

	if isUnauthorized(err) {
		return nil, setupError("%w; an Agent job needs an apiKey made in CloudCLI's settings, "+
			"and a server that sets API_KEY must set it to that same key", err)
	}
	if lost, ok := errors.AsType[*UnknownOutcomeError](err); ok {
		// Only the cause is kept, because the general advice is replaced by advice about jobs.
		return j.outcomeSoFar(), j.mayStillBeRunning(errors.Unwrap(lost.error))
	}
	if err != nil {
		return nil, err
	}
	if handlerErr != nil {
		return j.outcomeSoFar(), j.mayStillBeRunning(handlerErr)
	}
	return j.finalOutcome(), nil
}

// job follows one Agent job.
type job struct {
	recorder
	client *Client
	socket *socket // opened only when the agent asks for something
}

func (j *job) handleEvent(ctx context.Context, event *value.Object) error {
	j.record(event)
	// The server announces only a new session. A continued one is known from the agent's events, which all name it.
	j.SessionID = cmp.Or(Text(event, "newSessionId"), Text(event, "sessionId"), j.SessionID)
	switch Text(event, "type") {
	case "status":
		j.ProjectPath = cmp.Or(Text(event, "projectPath"), j.ProjectPath)
	case "github-branch":
		j.Branch = At(event, "branch")
	case "github-pr":
		j.PullRequest = At(event, "pullRequest")
	case "error", "github-error":
		if j.pendingError == nil {
			j.pendingError = event
		}
	}
	if Text(event, "kind") == "permission_request" {
		return j.answerRequest(ctx, event)
	}
	return nil
}

// answerRequest answers a request for permission. A job bypasses permissions, but a question for
// the user arrives as such a request too, and would block the job for ever. Each answer gets a new
// socket, because an idle one may have been lost without notice.
func (j *job) answerRequest(ctx context.Context, request *value.Object) error {
	j.closeSocket()
	s, err := j.client.dial(ctx)
	if err != nil {
		return fmt.Errorf("answer the agent's question: %w", err)
	}
	j.socket = s
	s.send(j.respond(request, true))
	return nil
}

func (j *job) closeSocket() {
	if j.socket != nil {
		j.socket.close()
	}
}

func (j *job) mayStillBeRunning(cause error) error {
	where := ""
	if j.SessionID != "" {
		where = " in session " + j.SessionID
	}
	return unknownOutcome("%w; CloudCLI cannot stop an Agent job, so the job may still be running%s", cause, where)
}
