package forge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The waits after an outage double from firstWait to lastWait, which comes to about half a minute.
// That outlasts the restart of a server.
const (
	firstWait = 250 * time.Millisecond
	lastWait  = 16 * time.Second
)

// errLastingOutage marks an outage that has been waited for, so that a [Retry] further out does not wait again.
var errLastingOutage = errors.New("it did not pass in half a minute")

// Retry calls f again for as long as it fails because of an outage that may pass. So f must be safe to
// repeat. An error of git's counts if it has a method IsOutage that says so.
func Retry(ctx context.Context, warn func(format string, args ...any), f func() error) error {
	for wait := firstWait; ; wait *= 2 {
		err := f()
		if err == nil || ctx.Err() != nil || !isOutage(err) {
			return err
		}
		if wait > lastWait {
			return fmt.Errorf("%w; %w", err, errLastingOutage)
		}
		warn("%v; trying again", err)
		if err := outbound.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// MayPass reports whether an error is for want of a network or a server, so that a much later try may succeed.
func MayPass(err error) bool {
	_, isLookup := errors.AsType[*net.DNSError](err)
	return isLookup || errors.Is(err, errLastingOutage) || isOutage(err)
}

// outageReporter is an error that knows whether it is about an outage.
type outageReporter interface {
	error
	IsOutage() bool
}

func isOutage(err error) bool {
	if errors.Is(err, errLastingOutage) {
		return false
	}
	if reporter, ok := errors.AsType[outageReporter](err); ok {
		return reporter.IsOutage()
	}
	// A name that cannot be looked up is most often misspelt.
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.IsTimeout
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork || errors.Is(err, outbound.ErrTimeout) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// RateLimited tells a rate limit from a lack of permission. GitHub answers 403 to both.
func RateLimited(reply *outbound.Reply) (wait time.Duration, limited bool) {
	if reply.Status != http.StatusForbidden && reply.Status != http.StatusTooManyRequests {
		return 0, false
	}
	if wait := reply.RetryAfter(); wait != outbound.UnknownWait {
		return wait, true
	}
	if wait, usedUp := timeUntilQuotaResets(reply.Header); usedUp {
		return wait, true
	}
	message := strings.ToLower(value.Text(reply.Field("message")))
	return outbound.UnknownWait, reply.Status == http.StatusTooManyRequests || strings.Contains(message, "rate limit")
}

func timeUntilQuotaResets(header http.Header) (wait time.Duration, usedUp bool) {
	reset, err := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64)
	if err != nil || header.Get("X-Ratelimit-Remaining") != "0" {
		return 0, false
	}
	// The server's clock is preferred, because this machine's may be off.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(0, time.Unix(reset+1, 0).Sub(now)), true
}
