package api

import (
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
)

const (
	// responseTimeout is how long the client waits for a response to begin.
	responseTimeout = 2 * time.Minute
	// maxErrorBytes is how much of an error's body the client reads.
	maxErrorBytes = 1 << 20
)

// Client calls a server's API. Where the execution service has a method for the same thing, the client's
// has the same signature, so that a command can use either.
type Client struct {
	baseURL string
	token   string
	http    *http.Client
}

// NewClient returns a client for the server at a URL.
func NewClient(serverURL, token string) (*Client, error) {
	if !isServerURL(serverURL) {
		return nil, errors.New("expected the server's address, such as http://127.0.0.1:5757")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = responseTimeout
	httpClient := &http.Client{
		Transport: transport,
		// To follow a redirect would turn a POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Client{baseURL: strings.TrimRight(serverURL, "/") + apiPrefix, token: token, http: httpClient}, nil
}

func isServerURL(text string) bool {
	u, err := url.Parse(text)
	if err != nil {
		return false
	}
	isHTTP := u.Scheme == "http" || u.Scheme == "https"
	return isHTTP && u.Host != "" && u.User == nil && u.RawQuery == ""
}

// ResponseError is an error that a server has answered with.
type ResponseError struct {
	Status int
	Detail string
}

func (e *ResponseError) Error() string { return e.Detail }

// send makes a request, whose body is sent as JSON unless it is nil. It returns the body of a successful
// response, which the caller must close.
func (c *Client) send(ctx context.Context, method, path string, body any) (_ io.ReadCloser, err error) {
	var content []byte
	if body != nil {
		content, err = json.Marshal(body)
		if err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.baseURL+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("reach the server: %w", err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, c.readError(response)
	}
	return response.Body, nil
}

// readError reads the API's description of an error. A proxy in between may have sent something else.
func (c *Client) readError(response *http.Response) *ResponseError {
	var problem huma.ErrorModel
	err := json.NewDecoder(io.LimitReader(response.Body, maxErrorBytes)).Decode(&problem)
	if err != nil || problem.Detail == "" {
		problem.Detail = fmt.Sprintf("%s answered %s", c.baseURL, response.Status)
	}
	lines := []string{problem.Detail}
	for _, detail := range problem.Errors {
		lines = append(lines, detail.Location+": "+detail.Message)
	}
	return &ResponseError{Status: response.StatusCode, Detail: strings.Join(lines, "\n")}
}

// call makes a request, and decodes the JSON of its response.
func call[T any](ctx context.Context, c *Client, method, path string, body any) (T, error) {
	var result T
	response, err := c.send(ctx, method, path, body)
	if err != nil {
		return result, err
	}
	defer response.Close()
	if err := json.NewDecoder(response).Decode(&result); err != nil {
		return result, fmt.Errorf("read the answer from %s: %w", c.baseURL, err)
	}
	return result, nil
}

// callWithoutResult makes a request, and ignores the body of a successful response.
func (c *Client) callWithoutResult(ctx context.Context, method, path string, body any) error {
	response, err := c.send(ctx, method, path, body)
	if err != nil {
		return err
	}
	return response.Close()
}

// resourcePath returns a path such as /workflows/ID. Dots are escaped too, so that the id ".." stays an id.
func resourcePath(collection, id string) string {
	return "/" + collection + "/" + strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
}
