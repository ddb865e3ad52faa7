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

// Job runs an Agent job, with the given body for POST /api/agent, to its end. The
// server cannot stop one: if ctx ends first, the job runs on.
//
// With an error there may still be an outcome, which has no status.
func (c *Client) Job(ctx context.Context, body *value.Object, query url.Values, watch Watch) (*Outcome, error) {
	if err := c.Connect(ctx); err != nil {
		return nil, err
	}
	body = body.Clone()
	body.Set("stream", true) // otherwise the server drops every message

	j := &job{record: record{Outcome: Outcome{Provider: Text(body, "provider")}, watch: watch}, client: c}
	defer j.close()
	var stuck error
	err := c.Events(ctx, Request{Method: http.MethodPost, Path: "/api/agent", Query: query, Auth: agent, Body: body}, func(_ string, event *value.Object) bool {
		stuck = j.take(ctx, event)
		return stuck != nil || Text(event, "type") == "done"
	})

	if refused, ok := errors.AsType[*ServerError](err); ok && refused.Status == http.StatusUnauthorized {
		return nil, &SetupError{fmt.Errorf("%w; an Agent job needs an apiKey made in CloudCLI's settings, and a server that sets API_KEY must set it to that same key", err)}
	}
	if lost, ok := errors.AsType[*UnknownError](err); ok {
		stuck = errors.Unwrap(lost.error)
	}
	if stuck != nil {
		return j.known(), unknown("%w; CloudCLI cannot stop an Agent job, so the job may still be running%s", stuck, j.where())
	} else if err != nil {
		return nil, err
	}
	return j.conclude(), nil
}

type job struct {
	record
	client *Client
	socket *socket // opened only to answer the agent
}

func (j *job) take(ctx context.Context, event *value.Object) error {
	j.add(event)
	// Only a new session is announced, but every event of the agent names it.
	j.SessionID = cmp.Or(Text(event, "newSessionId"), Text(event, "sessionId"), j.SessionID)
	switch Text(event, "type") {
	case "status":
		j.ProjectPath = cmp.Or(Text(event, "projectPath"), j.ProjectPath)
	case "github-branch":
		j.Branch = At(event, "branch")
	case "github-pr":
		j.PullRequest = At(event, "pullRequest")
	case "error", "github-error":
		j.unanswered = cmp.Or(j.unanswered, event)
	}
	if Text(event, "kind") != "permission_request" {
		return nil
	}
	// A job bypasses permissions, but a question would block it for ever. The answer
	// has a socket to itself, since an idle one may have been lost unnoticed.
	j.close()
	s, err := j.client.dial(ctx)
	if err != nil {
		return fmt.Errorf("answer the agent's question: %w", err)
	}
	j.socket = s
	s.send(j.answer(event, Approve))
	return nil
}

func (j *job) close() {
	if j.socket != nil {
		j.socket.close()
	}
}

func (j *job) where() string {
	if j.SessionID == "" {
		return ""
	}
	return " in session " + j.SessionID
}
