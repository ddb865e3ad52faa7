package api

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// List lists executions, newest first. It fetches as many pages as that takes.
func (c *Client) List(ctx context.Context, f execution.Filter) ([]execution.Execution, error) {
	list := []execution.Execution{}
	for {
		pageSize := maxPageSize
		if f.Limit > 0 {
			pageSize = min(pageSize, f.Limit-len(list))
		}
		query := url.Values{
			"workflow": {f.Workflow},
			"status":   {string(f.Status)},
			"id":       {f.AbbreviatedID},
			"before":   {f.Before},
			"limit":    {strconv.Itoa(pageSize)},
		}
		page, err := call[[]execution.Execution](ctx, c, http.MethodGet, "/executions?"+query.Encode(), nil)
		if err != nil {
			return list, err
		}
		list = append(list, page...)
		if len(page) < pageSize || len(list) == f.Limit {
			return list, nil
		}
		f.Before = page[len(page)-1].ID
	}
}

// Get returns one execution.
func (c *Client) Get(ctx context.Context, id string) (execution.Execution, error) {
	return call[execution.Execution](ctx, c, http.MethodGet, resourcePath("executions", id), nil)
}

// Report returns one execution in full.
func (c *Client) Report(ctx context.Context, id string) (execution.Report, error) {
	return call[execution.Report](ctx, c, http.MethodGet, resourcePath("executions", id), nil)
}

// File writes one of an execution's files to w.
func (c *Client) File(ctx context.Context, w io.Writer, id, name string) error {
	content, err := c.send(ctx, http.MethodGet, resourcePath("executions", id)+"/file?name="+url.QueryEscape(name), nil)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(w, content)
	return err
}

// Start starts one of the server's workflows.
func (c *Client) Start(ctx context.Context, s Start) (execution.Execution, error) {
	return call[execution.Execution](ctx, c, http.MethodPost, "/executions", s)
}

// Cancel ends an execution.
func (c *Client) Cancel(ctx context.Context, id string) (execution.Execution, error) {
	return call[execution.Execution](ctx, c, http.MethodPost, resourcePath("executions", id)+"/cancel", nil)
}

// Requeue has the workers go on with an execution.
func (c *Client) Requeue(ctx context.Context, id string) (execution.Execution, error) {
	return call[execution.Execution](ctx, c, http.MethodPost, resourcePath("executions", id)+"/resume", nil)
}

// Approvals lists the questions that await a decision.
func (c *Client) Approvals(ctx context.Context) ([]execution.Approval, error) {
	return call[[]execution.Approval](ctx, c, http.MethodGet, "/approvals", nil)
}

// Decide settles an approval, in the name of the client's token.
func (c *Client) Decide(ctx context.Context, id string, d node.Decision) (execution.Approval, error) {
	verb := "/reject"
	if d.Approved {
		verb = "/approve"
	}
	return call[execution.Approval](ctx, c, http.MethodPost, resourcePath("approvals", id)+verb, Remark{Comment: d.Comment})
}

// Workers lists the workers that are alive.
func (c *Client) Workers(ctx context.Context) ([]execution.Worker, error) {
	return call[[]execution.Worker](ctx, c, http.MethodGet, "/workers", nil)
}

// Workflows lists the server's workflows.
func (c *Client) Workflows(ctx context.Context) ([]Workflow, error) {
	return call[[]Workflow](ctx, c, http.MethodGet, "/workflows", nil)
}

// Workflow returns one workflow, with its document.
func (c *Client) Workflow(ctx context.Context, id string) (Workflow, error) {
	return call[Workflow](ctx, c, http.MethodGet, resourcePath("workflows", id), nil)
}

// PutWorkflow adds or replaces a workflow.
func (c *Client) PutWorkflow(ctx context.Context, id string, document any, active bool) (Workflow, error) {
	path := resourcePath("workflows", id) + "?active=" + strconv.FormatBool(active)
	return call[Workflow](ctx, c, http.MethodPut, path, value.Box{Value: document})
}

// Activate switches a workflow's webhooks and schedules on or off.
func (c *Client) Activate(ctx context.Context, id string, active bool) error {
	if active {
		return c.callWithoutResult(ctx, http.MethodPost, resourcePath("workflows", id)+"/activate", nil)
	}
	return c.callWithoutResult(ctx, http.MethodPost, resourcePath("workflows", id)+"/deactivate", nil)
}

// DeleteWorkflow removes a workflow.
func (c *Client) DeleteWorkflow(ctx context.Context, id string) error {
	return c.callWithoutResult(ctx, http.MethodDelete, resourcePath("workflows", id), nil)
}

// Credentials lists the credentials.
func (c *Client) Credentials(ctx context.Context) ([]Credential, error) {
	return call[[]Credential](ctx, c, http.MethodGet, "/credentials", nil)
}

// SetCredential stores a credential.
func (c *Client) SetCredential(ctx context.Context, stored credential.Credential) error {
	body := NewCredential{Type: stored.Type, Fields: value.Box{Value: stored.Fields}}
	return c.callWithoutResult(ctx, http.MethodPut, resourcePath("credentials", stored.Name), body)
}

// DeleteCredential removes a credential.
func (c *Client) DeleteCredential(ctx context.Context, name string) error {
	return c.callWithoutResult(ctx, http.MethodDelete, resourcePath("credentials", name), nil)
}

// Tokens lists the tokens.
func (c *Client) Tokens(ctx context.Context) ([]auth.Token, error) {
	return call[[]auth.Token](ctx, c, http.MethodGet, "/tokens", nil)
}

// IssueToken makes a token.
func (c *Client) IssueToken(ctx context.Context, name, role string) (auth.Issued, error) {
	return call[auth.Issued](ctx, c, http.MethodPost, "/tokens", NewToken{Name: name, Role: role})
}

// RevokeToken revokes a token.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	return c.callWithoutResult(ctx, http.MethodDelete, resourcePath("tokens", name), nil)
}

// Usage is [budget.Keeper.Report] at the server.
func (c *Client) Usage(ctx context.Context, days int, executionID string) ([]budget.Line, error) {
	path := fmt.Sprintf("/usage?days=%d&execution=%s", days, url.QueryEscape(executionID))
	list, err := call[[]Spending](ctx, c, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	var lines []budget.Line
	for _, s := range list {
		lines = append(lines, budget.Line{Day: s.Day, Workflow: s.Workflow, Agent: s.Agent, Model: s.Model, Total: s.Total()})
	}
	return lines, nil
}
