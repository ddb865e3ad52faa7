package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Client calls a server's API. Its methods are those of [service.Service], where that has them.
type Client struct {
	root, token string
	http        *http.Client
}

// NewClient returns a client for the server at a URL.
func NewClient(server, token string) (*Client, error) {
	u, err := url.Parse(server)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New("expected the server's address, such as http://127.0.0.1:5757")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 2 * time.Minute
	return &Client{strings.TrimRight(server, "/") + prefix, token, &http.Client{
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // a POST would become a GET
	}}, nil
}

// ResponseError is an error that a server has answered with.
type ResponseError struct {
	Status int
	Detail string
}

func (r *ResponseError) Error() string { return r.Detail }

// send returns the body of a successful response, which the caller must close.
func (c *Client) send(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var content []byte
	var err error
	if body != nil {
		if content, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.root+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("reach the server: %w", err)
	} else if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	var problem huma.ErrorModel
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&problem) != nil || problem.Detail == "" {
		problem.Detail = fmt.Sprintf("%s answered %s", c.root, response.Status)
	}
	for _, detail := range problem.Errors {
		problem.Detail += "\n" + detail.Location + ": " + detail.Message
	}
	return nil, &ResponseError{response.StatusCode, problem.Detail}
}

func call[T any](ctx context.Context, c *Client, method, path string, body any) (answer T, _ error) {
	response, err := c.send(ctx, method, path, body)
	if err != nil {
		return answer, err
	}
	defer response.Close()
	if err := json.NewDecoder(response).Decode(&answer); err != nil {
		return answer, fmt.Errorf("read the answer from %s: %w", c.root, err)
	}
	return answer, nil
}

// do is [call] for a response with no body.
func (c *Client) do(ctx context.Context, method, path string, body any) error {
	response, err := c.send(ctx, method, path, body)
	if err != nil {
		return err
	}
	return response.Close()
}

// at returns the path of one thing of a kind.
func at(kind, id string) string {
	return "/" + kind + "/" + strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
}

// List lists executions, newest first, over as many pages as that takes.
func (c *Client) List(ctx context.Context, f execution.Filter) ([]execution.Execution, error) {
	for list := []execution.Execution{}; ; f.Before = list[len(list)-1].ID {
		size := maxPage
		if f.Limit > 0 {
			size = min(size, f.Limit-len(list))
		}
		query := url.Values{"workflow": {f.Workflow}, "status": {string(f.Status)}, "before": {f.Before}, "limit": {fmt.Sprint(size)}}
		page, err := call[[]execution.Execution](ctx, c, http.MethodGet, "/executions?"+query.Encode(), nil)
		if list = append(list, page...); err != nil || len(page) < size || len(list) == f.Limit {
			return list, err
		}
	}
}

// Get returns one execution.
func (c *Client) Get(ctx context.Context, id string) (execution.Execution, error) {
	return call[execution.Execution](ctx, c, http.MethodGet, at("executions", id), nil)
}

// Report returns one execution in full.
func (c *Client) Report(ctx context.Context, id string) (execution.Report, error) {
	return call[execution.Report](ctx, c, http.MethodGet, at("executions", id), nil)
}

// File writes one of an execution's files to w.
func (c *Client) File(ctx context.Context, w io.Writer, id, name string) error {
	content, err := c.send(ctx, http.MethodGet, at("executions", id)+"/file?name="+url.QueryEscape(name), nil)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(w, content)
	return err
}

// outage is how long a log is followed while its server does not answer.
const outage = time.Minute

// Log calls f with each event after the one with the given number. Once it has reached the
// server, it outlasts a restart of that.
func (c *Client) Log(ctx context.Context, id string, after int64, follow bool, f func(execution.Event) error) error {
	for reached := (time.Time{}); ; {
		stream, err := c.send(ctx, http.MethodGet, fmt.Sprintf("%s/events?after=%d&follow=%t", at("executions", id), after, follow), nil)
		if err == nil {
			complete, err := readEvents(stream, func(e execution.Event) error {
				after = e.Number
				return f(e)
			})
			if stream.Close(); complete || err != nil {
				return err
			}
			reached = time.Now()
		} else if refusal, ok := errors.AsType[*ResponseError](err); ok && refusal.Status < http.StatusInternalServerError || time.Since(reached) > outage {
			return err
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// readEvents reports whether the stream came to its end. That it broke off is no error.
func readEvents(stream io.ReadCloser, f func(execution.Event) error) (complete bool, _ error) {
	silence := time.AfterFunc(outage, func() { stream.Close() })
	defer silence.Stop()
	for lines := bufio.NewReader(stream); ; silence.Reset(outage) {
		line, err := lines.ReadString('\n')
		if err != nil || strings.HasPrefix(line, "event: end") {
			return err == nil, nil
		}
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			var e execution.Event
			if err := json.Unmarshal([]byte(data), &e); err != nil {
				return false, fmt.Errorf("read an event: %w", err)
			} else if err := f(e); err != nil {
				return false, err
			}
		}
	}
}

// Start starts one of the server's workflows.
func (c *Client) Start(ctx context.Context, s Start) (execution.Execution, error) {
	return call[execution.Execution](ctx, c, http.MethodPost, "/executions", s)
}

// Cancel ends an execution.
func (c *Client) Cancel(ctx context.Context, id string) (execution.Execution, error) {
	return call[execution.Execution](ctx, c, http.MethodPost, at("executions", id)+"/cancel", nil)
}

// Requeue has the workers go on with an execution.
func (c *Client) Requeue(ctx context.Context, id string) (execution.Execution, error) {
	return call[execution.Execution](ctx, c, http.MethodPost, at("executions", id)+"/resume", nil)
}

// Approvals lists the questions that await a decision.
func (c *Client) Approvals(ctx context.Context) ([]execution.Approval, error) {
	return call[[]execution.Approval](ctx, c, http.MethodGet, "/approvals", nil)
}

// Decide settles an approval, in the name of the token.
func (c *Client) Decide(ctx context.Context, id string, d node.Decision) (execution.Approval, error) {
	verb := "/reject"
	if d.Approved {
		verb = "/approve"
	}
	return call[execution.Approval](ctx, c, http.MethodPost, at("approvals", id)+verb, Remark{d.Comment})
}

// Workers lists those that are alive.
func (c *Client) Workers(ctx context.Context) ([]execution.Worker, error) {
	return call[[]execution.Worker](ctx, c, http.MethodGet, "/workers", nil)
}

// Workflows lists the server's workflows.
func (c *Client) Workflows(ctx context.Context) ([]Workflow, error) {
	return call[[]Workflow](ctx, c, http.MethodGet, "/workflows", nil)
}

// Workflow returns one, with its document.
func (c *Client) Workflow(ctx context.Context, id string) (Workflow, error) {
	return call[Workflow](ctx, c, http.MethodGet, at("workflows", id), nil)
}

// PutWorkflow adds or replaces a workflow.
func (c *Client) PutWorkflow(ctx context.Context, id string, document any, active bool) (Workflow, error) {
	return call[Workflow](ctx, c, http.MethodPut, fmt.Sprint(at("workflows", id), "?active=", active), value.Box{Value: document})
}

// Activate switches a workflow's webhooks and schedules on or off.
func (c *Client) Activate(ctx context.Context, id string, active bool) error {
	if active {
		return c.do(ctx, http.MethodPost, at("workflows", id)+"/activate", nil)
	}
	return c.do(ctx, http.MethodPost, at("workflows", id)+"/deactivate", nil)
}

// DeleteWorkflow removes a workflow.
func (c *Client) DeleteWorkflow(ctx context.Context, id string) error {
	return c.do(ctx, http.MethodDelete, at("workflows", id), nil)
}

// Credentials lists the credentials.
func (c *Client) Credentials(ctx context.Context) ([]Credential, error) {
	return call[[]Credential](ctx, c, http.MethodGet, "/credentials", nil)
}

// SetCredential stores a credential.
func (c *Client) SetCredential(ctx context.Context, stored credential.Credential) error {
	return c.do(ctx, http.MethodPut, at("credentials", stored.Name), NewCredential{stored.Type, value.Box{Value: stored.Fields}})
}

// DeleteCredential removes a credential.
func (c *Client) DeleteCredential(ctx context.Context, name string) error {
	return c.do(ctx, http.MethodDelete, at("credentials", name), nil)
}

// Tokens lists the tokens.
func (c *Client) Tokens(ctx context.Context) ([]auth.Token, error) {
	return call[[]auth.Token](ctx, c, http.MethodGet, "/tokens", nil)
}

// Issue makes a token.
func (c *Client) IssueToken(ctx context.Context, name, role string) (auth.Issued, error) {
	return call[auth.Issued](ctx, c, http.MethodPost, "/tokens", NewToken{name, role})
}

// RevokeToken revokes a token.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	return c.do(ctx, http.MethodDelete, at("tokens", name), nil)
}
