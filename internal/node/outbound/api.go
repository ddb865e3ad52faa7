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
	// One request waits out a rate limit up to maxWaits times, each time for up to maxWait.
	maxWaits = 5
	maxWait  = 15 * time.Minute

	apiIdleTimeout  = 2 * time.Minute
	apiMaxRedirects = 5
)

// UnknownWait stands for the wait after a rate limit when the vendor does not name one. The first
// such wait is a minute, and each further one is twice as long.
const UnknownWait time.Duration = -1

// API is a vendor's JSON API. It waits out rate limits. A request that changes something is sent
// again only if it is certain that the vendor did not carry it out.
type API struct {
	// Vendor is the name that messages use, such as "GitHub".
	Vendor string
	Client *Client
	Header http.Header
	// RateLimited reports whether a reply refuses the request because of a rate limit, and how long
	// the vendor says to wait, which may be [UnknownWait].
	RateLimited func(*Reply) (wait time.Duration, limited bool)
	Warn        func(format string, args ...any)
	// Repeatable means that the caller looks whether a change was made before it sends it again.
	Repeatable bool
}

// serverError is an answer with a status of 500 or more.
type serverError struct{ vendor, status string }

func (e serverError) Error() string { return e.vendor + " answered " + e.status }

// IsOutage reports that the same request may succeed later.
func (serverError) IsOutage() bool { return true }

// Reply is an API's response, read to its end.
type Reply struct {
	Status int
	Header http.Header
	Text   string
	// JSON is nil if Text is not JSON.
	JSON any
}

// Field returns the value at a path in the reply's JSON, or nil if there is none.
func (r *Reply) Field(path ...string) any {
	v, _ := value.Path(path).Get(r.JSON)
	return v
}

// RetryAfter returns the wait that the Retry-After header asks for, or [UnknownWait].
func (r *Reply) RetryAfter() time.Duration {
	text := r.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(text); err == nil {
		return max(0, time.Until(at))
	}
	return UnknownWait
}

// Send makes a request, which has a body unless body is nil. Every method except GET counts as a
// change. A status of 500 or more is an error, and the caller judges any other.
func (a API) Send(ctx context.Context, method string, address *url.URL, body *value.Object) (*Reply, error) {
	request := Request{
		Method:       method,
		URL:          address,
		Header:       a.Header.Clone(),
		MaxRedirects: apiMaxRedirects,
		IdleTimeout:  apiIdleTimeout,
	}
	if body != nil {
		request.Body = Bytes([]byte(value.JSON(body)))
		request.Header.Set("Content-Type", "application/json; charset=utf-8")
	}
	backoff := time.Minute
	for waits := 0; ; waits++ {
		reply, err := a.sendOnce(ctx, request)
		if err != nil {
			return nil, err
		}
		wait, limited := a.RateLimited(reply)
		if !limited {
			return reply, nil
		}
		if wait == UnknownWait {
			wait = backoff
			backoff *= 2
		}
		wait = wait.Round(time.Second)
		if wait > maxWait || waits == maxWaits {
			const message = "%s's rate limit is used up, and it did not take the request; try again in %v"
			return nil, node.Permanent(fmt.Errorf(message, a.Vendor, wait))
		}
		a.Warn("%s's rate limit is used up; waiting %v", a.Vendor, wait)
		if err := Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

// sendOnce sends a request. Once there was a connection, a failure leaves open whether the vendor
// has carried the request out.
func (a API) sendOnce(ctx context.Context, request Request) (*Reply, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	reply, err := a.fetch(ctx, request)
	if err != nil && connected.Load() {
		return nil, a.Unsettled(request.Method, err)
	}
	return reply, err
}

func (a API) fetch(ctx context.Context, request Request) (*Reply, error) {
	response, err := a.Client.Do(ctx, request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusInternalServerError {
		return nil, serverError{vendor: a.Vendor, status: response.Status}
	}
	if response.Request.Method != request.Method {
		// A redirect has turned a change into a GET, whose response would pass for the change's result.
		return nil, fmt.Errorf("%s redirected the request to a page; check the credential's address", a.Vendor)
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

// Unsettled wraps an error that leaves open whether a request was carried out, so that a change is
// not tried again. The error of a GET is returned as it is, since a GET is safe to repeat.
func (a API) Unsettled(method string, err error) error {
	if method == http.MethodGet || a.Repeatable {
		return err
	}
	return &node.Failure{
		Unsettled: true,
		Err:       fmt.Errorf("%w; %s may have made the change all the same, so it is not tried again", err, a.Vendor),
	}
}
