package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
)

var errDialled = errors.New("it would have been dialled")

// newTestProxy returns a proxy that resolves every name to answer and dials nothing.
func newTestProxy(t *testing.T, allowed, answer string) (p *Proxy, resolved, dialled *[]string) {
	t.Helper()
	p = NewProxy(parseRules(t, allowed))
	resolved = new([]string)
	dialled = new([]string)
	p.hostProxy = func(*url.URL) (*url.URL, error) { return nil, nil }
	p.resolve = func(_ context.Context, _, name string) ([]netip.Addr, error) {
		*resolved = append(*resolved, name)
		return []netip.Addr{netip.MustParseAddr(answer)}, nil
	}
	p.connect = func(_ context.Context, _, address string) (net.Conn, error) {
		*dialled = append(*dialled, address)
		return nil, errDialled
	}
	p.ownAddresses = func() ([]net.Addr, error) {
		return []net.Addr{&net.IPNet{IP: net.ParseIP("203.0.113.9").To4(), Mask: net.CIDRMask(24, 32)}}, nil
	}
	return p, resolved, dialled
}

func TestOnlyListedHostsAndPortsAreResolvedAndDialled(t *testing.T) {
	for target, want := range map[string]bool{
		"example.com:443": true, "EXAMPLE.com.:80": true, "a.b.example.org:443": true, "git.example.net:22": true,
		"10.1.2.3:443": true, "localhost:8080": true,
		"example.com:22": false, "www.example.com:443": false, "example.org:443": false, "badexample.org:443": false,
		"example.com.example.net:443": false, "git.example.net:443": false, "a/b.example.org:443": false,
		"10.2.0.1:443": false, "localhost:8081": false, "203.0.113.1:443": false, "[::ffff:10.2.0.1]:443": false,
	} {
		p, resolved, dialled := newTestProxy(t, "example.com *.example.org git.example.net:22 10.1.0.0/16 127.0.0.1:8080", "203.0.113.1")
		_, err := p.dial(t.Context(), "https", target)
		if errors.Is(err, errDialled) != want || slices.Contains(p.Refused(), target) == want {
			t.Errorf("%s: %v, refused %q; want allowed = %v", target, err, p.Refused(), want)
		}
		if !want && len(*resolved)+len(*dialled) > 0 {
			t.Errorf("%s is not allowed, yet %q was resolved and %q dialled", target, *resolved, *dialled)
		}
	}
}

func TestAnAllowedNameCannotLeadInwards(t *testing.T) {
	for _, answer := range []string{
		"127.0.0.1", "0.0.0.0", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.169.254", "100.100.100.200", "168.63.129.16", "224.0.0.1",
		"203.0.113.9", "::1", "::", "fe80::1", "fd00:ec2::254", "::ffff:127.0.0.1", "64:ff9b::7f00:1", "2002:7f00:1::",
	} {
		p, _, dialled := newTestProxy(t, "example.com", answer)
		if _, err := p.dial(t.Context(), "https", "example.com:443"); len(*dialled) > 0 || !strings.Contains(err.Error(), "not public") {
			t.Errorf("%s: %v, dialled %q", answer, err, *dialled)
		}
	}
	// The address that was checked is the one that is dialled, and it can be allowed.
	p, resolved, dialled := newTestProxy(t, "example.com 10.0.0.0/8", "10.0.0.1")
	_, _ = p.dial(t.Context(), "https", "example.com:443")
	if len(*resolved) != 1 || !slices.Equal(*dialled, []string{"10.0.0.1:443"}) {
		t.Errorf("resolved %q and dialled %q", *resolved, *dialled)
	}
}

func TestAGuardDialsOnlyPublicAndGrantedAddresses(t *testing.T) {
	for _, tt := range []struct {
		target, answer string
		want           bool
	}{
		{"anything.example:443", "203.0.113.1", true},
		{"203.0.113.1:8443", "", true},
		{"db.example:5432", "10.0.0.5", true},
		{"db.example:443", "10.0.0.5", false},
		{"anything.example:80", "169.254.169.254", false},
		{"localhost:80", "", false},
		{"[::1]:80", "", false},
		{"[::ffff:127.0.0.1]:80", "", false},
		{"203.0.113.9:443", "", false},
		{"2130706433:80", "127.0.0.1", false},
	} {
		p, _, dialled := newTestProxy(t, "10.0.0.5:5432", tt.answer)
		if _, err := p.Dial(t.Context(), "tcp", tt.target); IsRefusal(err) == tt.want || (len(*dialled) > 0) != tt.want {
			t.Errorf("%+v: %v, dialled %q", tt, err, *dialled)
		}
	}
}

func TestBadRulesSayWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"https://example.com": "is a URL",
		"example.com:0":       "a port is",
		"*":                   "not a host name",
		"a*.example.com":      "not a host name",
		"":                    "not a host name",
	} {
		if _, err := ParseRule(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseRule(%q) = %v, want %q", text, err, want)
		}
	}
}

func TestProxyPassesRequestsAndTunnels(t *testing.T) {
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "host ", r.Host) }))
	defer origin.Close()
	p, _, _ := newTestProxy(t, "example.com", "203.0.113.1")
	p.connect = func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", origin.Listener.Addr().String())
	}
	for request, want := range map[string]string{
		"GET http://example.com/ HTTP/1.0\r\nHost: other.example\r\n\r\n":                          "host example.com",
		"CONNECT example.com:443 HTTP/1.1\r\nHost: x\r\n\r\nGET / HTTP/1.0\r\nHost: early\r\n\r\n": "host early",
		"GET http://example.org/ HTTP/1.0\r\n\r\n":                                                 "403 Forbidden",
		"CONNECT example.org:443 HTTP/1.0\r\n\r\n":                                                 "403 Forbidden",
		"GET / HTTP/1.0\r\n\r\n":                                                                   "400 Bad Request",
	} {
		if reply := ask(t, p, request); !strings.Contains(reply, want) {
			t.Errorf("%q got %q, want %q", request, reply, want)
		}
	}
}

// ask serves the proxy on the loopback, sends it one request and returns all that comes back.
func ask(t *testing.T, p *Proxy, request string) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go Serve(t.Context(), l, p)
	conn, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, request)
	reply, _ := io.ReadAll(conn)
	return string(reply)
}
