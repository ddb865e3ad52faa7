package egress

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// maxOutage is how long the gateway keeps repeating requests to an API that is down.
	maxOutage = 15 * time.Minute
	// maxFirstRefusal replaces it for [Gateway.Attended]. It leaves a local server time to restart.
	maxFirstRefusal = 30 * time.Second
	// The pause between attempts doubles from firstPause up to longestPause.
	firstPause   = 500 * time.Millisecond
	longestPause = 30 * time.Second

	// aliveInterval is how often a waiting call tells the meter that the step has not stalled.
	aliveInterval = 200 * time.Millisecond
	// interimInterval is how often a waiting client is sent "102 Processing". HTTP libraries
	// give up on a server that is silent for a minute or for five.
	interimInterval = 15 * time.Second

	// A stream's opening events are held back for at most maxOpeningTime and maxOpeningSize.
	maxOpeningTime = 5 * time.Second
	maxOpeningSize = 4 << 20

	// shouldRetryHeader is how the APIs tell a client whether an error is worth repeating.
	shouldRetryHeader = "X-Should-Retry"
	// statusOverloaded is Anthropic's own status.
	statusOverloaded = 529
)

// ErrSignInUnavailable marks an error of [Gateway.Authorize] or [Gateway.Renew] that may pass
// by itself. The gateway waits for that as it does for an outage of the API.
var ErrSignInUnavailable = errors.New("the sign-in server did not answer")

// pauseAfter returns how long to wait before the next attempt. It returns false if the
// attempt met no outage, or if there is no time left to wait for its end.
func (x *exchange) pauseAfter(a attempt) (time.Duration, bool) {
	g := x.gateway
	cause, start, isNew := g.trackOutage(a)
	if cause == "" {
		return 0, false
	}
	giveUp := start.Add(maxOutage)
	if g.Attended && !g.Reached() && errors.Is(a.Err, syscall.ECONNREFUSED) {
		giveUp = start.Add(maxFirstRefusal)
	}
	if !g.Deadline.IsZero() && g.Deadline.Before(giveUp) {
		giveUp = g.Deadline
	}
	left := time.Until(giveUp)
	asked := retryAfter(a.Header)
	if left <= asked {
		return 0, false
	}
	if isNew && g.OnOutage != nil {
		g.OnOutage(g.Redactor.Text(cause))
	}

	pause := min(firstPause<<min(x.waits, 10), longestPause)
	pause -= rand.N(pause / 4) // so that parallel steps do not all come back at once
	x.waits++
	return min(max(pause, asked), left), true
}

// trackOutage notes whether an attempt met an outage. The cause is empty if it did not.
// All requests share one start, so a client's own retries do not extend the wait.
func (g *Gateway) trackOutage(a attempt) (cause string, start time.Time, isNew bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.reached = g.reached || a.reply != nil
	cause = a.outageCause(g.reached || g.ReachedBefore)
	if cause == "" {
		g.outageStart = time.Time{}
		return "", time.Time{}, false
	}
	if isNew = g.outageStart.IsZero(); isNew {
		g.outageStart = time.Now()
	}
	return cause, g.outageStart, isNew
}

// outageCause describes a failure that is likely to pass by itself. It is empty for any other result.
func (a attempt) outageCause(reachedBefore bool) string {
	switch {
	case errors.Is(a.Err, ErrSignInUnavailable):
		return a.Err.Error()
	case a.Unauthorized:
		return ""
	case a.Err != nil && isMisconfiguration(a.Err, reachedBefore):
		return ""
	case a.Err != nil:
		return "the model API cannot be reached: " + a.Err.Error()
	case a.streamFailed:
		return "the model API broke off its reply"
	case a.isServerError():
		return fmt.Sprintf("the model API answered with status %d", a.Status)
	}
	return ""
}

// isMisconfiguration reports whether a connection failed in a way that waiting does not mend.
func isMisconfiguration(err error, reachedBefore bool) bool {
	_, badPort := errors.AsType[*net.AddrError](err)
	if badPort || strings.HasPrefix(err.Error(), "net/http: invalid header") {
		return true
	}
	if reachedBefore {
		return false
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.IsNotFound
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	// The transport reports a proxy's refusal as nothing but the text of its status.
	refusedByProxy := err.Error() == http.StatusText(http.StatusProxyAuthRequired) || err.Error() == http.StatusText(http.StatusForbidden)
	return badCertificate || notTLS || refusedByProxy
}

func (o Outcome) isServerError() bool {
	switch {
	case o.Status == statusOverloaded:
		return true
	case o.Header.Get(shouldRetryHeader) == "false":
		return false
	case o.Status == http.StatusTooManyRequests:
		return strings.Contains(strings.ToLower(o.Body), "overloaded")
	case o.Status == http.StatusNotImplemented || o.Status == http.StatusHTTPVersionNotSupported:
		return false
	}
	return o.Status >= http.StatusInternalServerError || o.Status == http.StatusRequestTimeout
}

// retryAfter returns how long a reply asks the client to wait, or zero.
func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return max(0, time.Until(date))
	}
	return 0
}

// wait pauses, and meanwhile keeps both the client and the step's idle timeout from giving up.
func (x *exchange) wait(r *http.Request, pause time.Duration) error {
	end := time.After(pause)
	ticks := time.Tick(aliveInterval)
	for {
		x.alive()
		if time.Since(x.lastInterim) >= interimInterval && r.ProtoAtLeast(1, 1) {
			x.client.WriteHeader(http.StatusProcessing)
			x.lastInterim = time.Now()
		}
		select {
		case <-ticks:
		case <-end:
			return nil
		case <-r.Context().Done():
			return r.Context().Err()
		}
	}
}

// streamFailsAtStart reads a stream of events up to its first content, and reports whether a
// server error or a broken connection came instead. The APIs often report overload in that
// way, after a status of 200. The reply's body can still be read from its start.
func streamFailsAtStart(reply *http.Response, alive func()) bool {
	if !strings.HasPrefix(reply.Header.Get("Content-Type"), "text/event-stream") {
		return false
	}
	body := reply.Body
	var opening bytes.Buffer
	reply.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(&opening, body), body}

	lines := bufio.NewReader(io.TeeReader(io.LimitReader(body, maxOpeningSize), &opening))
	for start := time.Now(); time.Since(start) < maxOpeningTime; {
		line, err := lines.ReadBytes('\n')
		alive()
		if err != nil {
			clientLeft := reply.Request.Context().Err() != nil
			return !errors.Is(err, io.EOF) && !clientLeft
		}
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		if !isData {
			continue
		}
		var event streamEvent
		_ = json.Unmarshal(data, &event) // an event of another shape counts as content
		if !event.opensStream() {
			return event.isServerError()
		}
	}
	return false
}

// streamEvent has the fields in which the events of Anthropic and OpenAI name an error.
type streamEvent struct {
	Type, Code string
	Error      struct{ Type, Code string }
	Response   struct{ Error struct{ Code string } }
}

func (e streamEvent) opensStream() bool {
	return slices.Contains([]string{"message_start", "ping", "response.created", "response.in_progress"}, e.Type)
}

func (e streamEvent) isServerError() bool {
	serverErrors := []string{"overloaded_error", "api_error", "server_error", "server_is_overloaded"}
	return slices.ContainsFunc([]string{e.Code, e.Error.Type, e.Error.Code, e.Response.Error.Code}, func(name string) bool {
		return slices.Contains(serverErrors, name)
	})
}
