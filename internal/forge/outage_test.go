package forge

import (
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestOnlyAnOutageIsWaitedOutAndOnlyOnce(t *testing.T) {
	for name, tt := range map[string]struct {
		err       error
		wantTries int
	}{
		"a refused connection": {&net.OpError{Op: "dial", Err: errors.New("refused")}, 8},
		"no answer":            {io.EOF, 8},
		"an unknown name":      {&net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}}, 1},
		"a refusal":            {&statusError{status: http.StatusForbidden}, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			began := time.Now()
			retry := func(f func() error) error { return Retry(t.Context(), func(string, ...any) {}, f) }
			err := retry(func() error {
				return retry(func() error {
					tries++
					return tt.err
				})
			})
			if !errors.Is(err, tt.err) || tries != tt.wantTries || time.Since(began) > 32*time.Second {
				t.Errorf("%s: got %v after %d tries in %v, want %d tries", name, err, tries, time.Since(began), tt.wantTries)
			}
		})
	}
}

func TestARateLimitIsToldFromALackOfPermission(t *testing.T) {
	quota := func(remaining string) http.Header {
		return http.Header{"X-Ratelimit-Remaining": {remaining}, "X-Ratelimit-Reset": {"30"}, "Date": {"Thu, 01 Jan 1970 00:00:00 GMT"}}
	}
	secondary := value.NewObject("message", "A secondary Rate Limit")
	for name, tt := range map[string]struct {
		reply       outbound.Reply
		wantLimited bool
		wantWait    time.Duration
	}{
		"a named wait":     {outbound.Reply{Status: 403, Header: http.Header{"Retry-After": {"7"}}}, true, 7 * time.Second},
		"a used-up quota":  {outbound.Reply{Status: 403, Header: quota("0")}, true, 31 * time.Second},
		"only a message":   {outbound.Reply{Status: 403, JSON: secondary}, true, outbound.UnknownWait},
		"only the status":  {outbound.Reply{Status: 429}, true, outbound.UnknownWait},
		"no permission":    {outbound.Reply{Status: 403, Header: quota("9")}, false, 0},
		"the quota's last": {outbound.Reply{Status: 200, Header: quota("0")}, false, 0},
	} {
		wait, limited := RateLimited(&tt.reply)
		if limited != tt.wantLimited || (limited && wait != tt.wantWait) {
			t.Errorf("%s: got %v, %v; want %v, %v", name, wait, limited, tt.wantWait, tt.wantLimited)
		}
	}
}
