package servertest

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

// Response is an HTTP response whose body has been read.
type Response struct {
	Status int
	Header http.Header
	Body   string

	t *testing.T
}

// Send makes a request, and follows no redirect. The headers are names and values in turn.
func Send(t *testing.T, method, url, body string, headers ...string) *Response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host") // If that is empty, the URL's host is sent.
	request.Close = true
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return &Response{Status: response.StatusCode, Header: response.Header, Body: string(content), t: t}
}

// Want checks the status, and that the body has each of the texts.
func (r *Response) Want(status int, texts ...string) *Response {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("the status is %d, want %d; the body is:\n%s", r.Status, status, r.Body)
	}
	for _, text := range texts {
		if !strings.Contains(r.Body, text) {
			r.t.Errorf("the body lacks %q:\n%s", text, r.Body)
		}
	}
	return r
}

// Without checks that the body has none of the texts.
func (r *Response) Without(texts ...string) *Response {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Body, text) {
			r.t.Errorf("the body has %q:\n%s", text, r.Body)
		}
	}
	return r
}

// WantHeader checks the first value of a header.
func (r *Response) WantHeader(name, want string) *Response {
	r.t.Helper()
	if got := r.Header.Get(name); got != want {
		r.t.Errorf("the header %s is %q, want %q", name, got, want)
	}
	return r
}
