package outbound

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"testing"
	"time"
)

// fetch sends a request through a made-up network, in which the first server redirects to location
// unless that is empty. It returns the addresses that were dialled.
func fetch(t *testing.T, address, location string, r Request) (dialled []string, err error) {
	t.Helper()
	client := NewClient(func(ctx context.Context, network, target string) (net.Conn, error) {
		dialled = append(dialled, target)
		answer := "HTTP/1.1 204 No Content\r\n"
		if len(dialled) == 1 && location != "" {
			answer = "HTTP/1.1 302 Found\r\nLocation: " + location + "\r\n"
		}
		return piped(func(_ string, conn net.Conn) { fmt.Fprint(conn, answer+"Connection: close\r\n\r\n") })(ctx, network, target)
	})
	defer client.Close()
	client.resolve = func(_ context.Context, _, name string) ([]netip.Addr, error) {
		public, private := netip.MustParseAddr("203.0.113.7"), netip.MustParseAddr("10.0.0.7")
		known := map[string][]netip.Addr{"public.test": {public}, "private.test": {private}, "both.test": {public, private}}
		if known[name] == nil {
			return nil, &net.DNSError{Err: "no such host", Name: name}
		}
		return known[name], nil
	}
	r.Method = http.MethodGet
	r.MaxRedirects = 1
	r.IdleTimeout = time.Minute
	if r.URL, err = ParseURL(nil, address); err != nil {
		t.Fatal(err)
	}
	response, err := client.Do(t.Context(), r)
	if err == nil {
		response.Body.Close()
	}
	return dialled, err
}

func TestAnUntrustedHostMustBePublic(t *testing.T) {
	hosts := []string{
		"127.0.0.1", "0.0.0.0", "10.1.2.3", "192.168.0.1", "169.254.169.254", "100.100.100.200",
		"[::1]", "[::ffff:127.0.0.1]", "[fd00:ec2::254]", "[64:ff9b::7f00:1]", "private.test", "both.test",
	}
	for _, host := range hosts {
		for _, route := range []Route{{}, {Proxy: "http://proxy.test"}} {
			dialled, err := fetch(t, "http://"+host, "", Request{UntrustedHost: true, Route: route})
			if !errors.Is(err, ErrNotPublic) || dialled != nil {
				t.Errorf("%s by %+v: got %v after dialling %v", host, route, err, dialled)
			}
		}
		if _, err := fetch(t, "http://"+host, "", Request{}); err != nil {
			t.Errorf("%s, chosen by the author: %v", host, err)
		}
	}
}

func TestWhatIsDialled(t *testing.T) {
	proxied := Request{UntrustedHost: true, Route: Route{Proxy: "http://private.test:3128"}}
	for name, tt := range map[string]struct {
		address, location string
		request           Request
		want              []string
		refused           bool
	}{
		"the address that was checked": {"http://public.test", "", Request{UntrustedHost: true}, []string{"203.0.113.7:80"}, false},
		"a private proxy":              {"http://public.test", "", proxied, []string{"private.test:3128"}, false},
		"a redirect within the origin": {"http://private.test", "/next", Request{}, []string{"private.test:80", "private.test:80"}, false},
		"a redirect to a private host": {"http://public.test", "http://private.test", Request{}, []string{"public.test:80"}, true},
		"another port": {
			"http://private.test", "//private.test:81", Request{}, []string{"private.test:80", "private.test:81"}, false,
		},
		"another port, which a query may have asked for": {
			"http://private.test", "//private.test:81", Request{UntrustedURL: true}, []string{"private.test:80"}, true,
		},
		"a trusted redirect": {
			"http://public.test", "http://private.test", Request{TrustReplies: true}, []string{"public.test:80", "private.test:80"}, false,
		},
	} {
		dialled, err := fetch(t, tt.address, tt.location, tt.request)
		if !slices.Equal(dialled, tt.want) || errors.Is(err, ErrNotPublic) != tt.refused || (err != nil) != tt.refused {
			t.Errorf("%s: got %v after dialling %v, want %v", name, err, dialled, tt.want)
		}
	}
}

func TestAProxyIsNotGivenANameThatCouldNotBeChecked(t *testing.T) {
	dialled, err := fetch(t, "http://2130706433", "", Request{UntrustedHost: true, Route: Route{Proxy: "http://proxy.test"}})
	if err == nil || dialled != nil {
		t.Errorf("got %v after dialling %v", err, dialled)
	}
}
