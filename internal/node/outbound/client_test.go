package outbound

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// piped returns a dialer whose connections lead to serve, and nowhere else.
func piped(serve func(address string, conn net.Conn)) Dialer {
	return func(_ context.Context, _, address string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			defer far.Close()
			if _, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
				serve(address, far)
			}
		}()
		return near, nil
	}
}

func address() *url.URL { return &url.URL{Scheme: "http", Host: "a.test", Path: "/"} }

func TestTheDialerSeesEveryHopAndNoProxy(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://proxy.test")
	var dialled []string
	refusal := errors.New("refused")
	client := NewClient(func(ctx context.Context, network, address string) (net.Conn, error) {
		dialled = append(dialled, address)
		if address != "a.test:80" {
			return nil, refusal
		}
		return piped(func(_ string, conn net.Conn) {
			fmt.Fprint(conn, "HTTP/1.1 302 Found\r\nLocation: https://b.test/\r\n\r\n")
		})(ctx, network, address)
	})
	defer client.Close()
	request := Request{Method: http.MethodGet, URL: address(), MaxRedirects: 1, TrustReplies: true, IdleTimeout: time.Minute}
	_, err := client.Do(t.Context(), request)
	if !errors.Is(err, refusal) || !slices.Equal(dialled, []string{"a.test:80", "b.test:443"}) {
		t.Errorf("got %v after dialling %v", err, dialled)
	}
}

func TestTheTimeoutIsForAPauseAndNotForTheWholeTransfer(t *testing.T) {
	for gap, want := range map[time.Duration]error{59 * time.Second: nil, 61 * time.Second: ErrTimeout} {
		synctest.Test(t, func(t *testing.T) {
			client := NewClient(piped(func(_ string, conn net.Conn) {
				fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n")
				for range 5 {
					time.Sleep(gap)
					fmt.Fprint(conn, "x")
				}
			}))
			defer client.Close()
			response, err := client.Do(t.Context(), Request{Method: http.MethodGet, URL: address(), IdleTimeout: time.Minute})
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			if _, err := ReadBody(response); !errors.Is(err, want) {
				t.Errorf("with gaps of %v: got %v, want %v", gap, err, want)
			}
			time.Sleep(time.Hour) // This lets the server end.
		})
	}
}

func TestAWaitThatIsNotNamedGrows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var at []time.Duration
		api := API{
			Header: http.Header{}, Warn: t.Logf,
			Client: NewClient(piped(func(_ string, conn net.Conn) {
				fmt.Fprint(conn, "HTTP/1.1 429 Too Many Requests\r\nConnection: close\r\n\r\n")
			})),
			RateLimited: func(r *Reply) (time.Duration, bool) {
				at = append(at, time.Since(start))
				return r.RetryAfter(), true
			},
		}
		_, err := api.Send(t.Context(), http.MethodPost, address(), nil)
		if got, want := fmt.Sprint(at), "[0s 1m0s 3m0s 7m0s 15m0s]"; got != want || !node.IsPermanent(err) {
			t.Errorf("got %v after requests at %s, want them at %s", err, got, want)
		}
	})
}

func TestAChangeThatNeverLeftMayBeTriedAgain(t *testing.T) {
	unreachable := func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no route") }
	api := API{Header: http.Header{}, Client: NewClient(unreachable)}
	if _, err := api.Send(t.Context(), http.MethodPost, address(), nil); err == nil || node.IsPermanent(err) {
		t.Errorf("got %v, want an error that allows another try", err)
	}
}
