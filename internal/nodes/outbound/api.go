package outbound

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// One request waits out a rate limit up to maxWaits times, each for up to maxWait.
	maxWaits = 5
	maxWait  = 15 * time.Minute

	apiPatience  = 2 * time.Minute
	apiRedirects = 5
)

// API is a vendor's JSON API. It waits out rate limits, and sees to it that a
// request that changes something is sent again only if it was not taken.
type API struct {
	Name   string // the vendor's
	Client *Client
	Header http.Header
	// Limited reports whether a reply turns the request down for its rate, and how
	// long the vendor says to wait. A negative wait means that it does not say: that
	// is a minute, and twice as long each further time.
	Limited func(*Reply) (wait time.Duration, limited bool)
	Warn    func(format string, args ...any)
}

// Reply is an API's answer.
type Reply struct {
	Status int
	Header http.Header
	Text   string
	JSON   any // nil if Text is not JSON
}

// Field returns a member of a reply that is a JSON object, or nil.
func (r *Reply) Field(path ...string) any {
	v, _ := value.Path(path).Get(r.JSON)
	return v
}

// RetryAfter returns the wait that the header of that name asks for, or -1.
func (r *Reply) RetryAfter() time.Duration {
	text := r.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(text); err == nil {
		return max(0, time.Until(at))
	}
	return -1
}

// Send makes a request, with a body unless that is nil. Any method but GET counts
// as a change. A reply with a status from 500 is an error; the rest are the caller's
// to judge.
func (a API) Send(ctx context.Context, method string, u *url.URL, body *value.Object) (*Reply, error) {
	r := Request{Method: method, URL: u, Header: a.Header.Clone(), Redirects: apiRedirects, Patience: apiPatience}
	if body != nil {
		r.Body = Bytes([]byte(value.JSON(body)))
		r.Header.Set("Content-Type", "application/json; charset=utf-8")
	}
	for waits, unsaid := 0, time.Minute; ; waits++ {
		reply, err := a.once(ctx, r)
		if err != nil {
			return nil, err
		}
		wait, limited := a.Limited(reply)
		if !limited {
			return reply, nil
		} else if wait < 0 {
			wait, unsaid = unsaid, 2*unsaid
		}
		if wait = wait.Round(time.Second); wait > maxWait || waits == maxWaits {
			return nil, node.Permanent(fmt.Errorf("%s's rate limit is used up, and it did not take the request; try again in %v", a.Name, wait))
		}
		a.Warn("%s's rate limit is used up; waiting %v", a.Name, wait)
		if err := Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

func (a API) once(ctx context.Context, r Request) (*Reply, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	reply, err := a.read(ctx, r)
	if err != nil && connected.Load() {
		err = a.InDoubt(r.Method, err)
	}
	return reply, err
}

func (a API) read(ctx context.Context, r Request) (*Reply, error) {
	response, err := a.Client.Do(ctx, r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode >= http.StatusInternalServerError:
		return nil, fmt.Errorf("%s answered %s", a.Name, response.Status)
	case response.Request.Method != r.Method: // what the GET gave would pass for the change's result
		return nil, fmt.Errorf("%s redirected the request to a page; check the credential's address", a.Name)
	}
	content, err := ReadBody(response)
	if err != nil {
		return nil, err
	}
	reply := &Reply{Status: response.StatusCode, Header: response.Header, Text: string(content)}
	if parsed, err := value.Parse(reply.Text); err == nil {
		reply.JSON = parsed
	}
	return reply, nil
}

// InDoubt marks err as leaving open whether a request was carried out. If it was
// for a change, it will not be tried again.
func (a API) InDoubt(method string, err error) error {
	if method == http.MethodGet {
		return err
	}
	return &node.Failure{Unsettled: true, Err: fmt.Errorf("%w; %s may have made the change all the same, so it is not tried again", err, a.Name)}
}
