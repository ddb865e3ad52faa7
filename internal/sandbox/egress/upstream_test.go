package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/http/httpproxy"
)

// behindCompanyProxy returns a proxy whose host has one of its own. That one connects to
// nothing: it answers with what it was asked for. Names resolve to the given addresses.
func behindCompanyProxy(t *testing.T, allowed, addresses string) *Proxy {
	company := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic YWRhOnNlY3JldA==" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n\r\nasked for %s %s.", r.Method, r.RequestURI)
	}))
	t.Cleanup(company.Close)

	p, _, _ := newTestProxy(t, allowed, "")
	const address = "http://ada:secret@proxy.example:3128"
	p.hostProxy = (&httpproxy.Config{HTTPProxy: address, HTTPSProxy: address, NoProxy: "direct.example.com"}).ProxyFunc()
	p.resolve = func(context.Context, string, string) (resolved []netip.Addr, _ error) {
		for text := range strings.FieldsSeq(addresses) {
			resolved = append(resolved, netip.MustParseAddr(text))
		}
		if resolved == nil {
			return nil, errors.New("no name server")
		}
		return resolved, nil
	}
	p.connect = func(_ context.Context, _, address string) (net.Conn, error) {
		if address != "proxy.example:3128" {
			return nil, errors.New("it would have dialled " + address)
		}
		return net.Dial("tcp", company.Listener.Addr().String())
	}
	return p
}

func TestTheHostsProxyIsUsedAndTheGuardStillHolds(t *testing.T) {
	const allowed = "*.example.com wiki 0x7f.1 metadata.internal 127.0.0.1:8080"
	for _, tt := range []struct {
		request, addresses string
		pinned             bool
		want               string
	}{
		{"CONNECT a.example.com:443", "203.0.113.1", false, "asked for CONNECT a.example.com:443."},
		{"GET http://a.example.com/x", "203.0.113.1", false, "asked for GET http://a.example.com/x."},
		{"CONNECT a.example.com:443", "", false, "asked for CONNECT a.example.com:443."},
		{"CONNECT direct.example.com:443", "203.0.113.1", false, "would have dialled 203.0.113.1:443"},
		{"CONNECT localhost:8080", "", false, "would have dialled 127.0.0.1:8080"},

		{"CONNECT example.org:443", "203.0.113.1", false, "not among this step's allowed hosts"},
		{"GET http://example.org/", "203.0.113.1", false, "not among this step's allowed hosts"},
		{"GET http://a.example.com:81/", "203.0.113.1", false, "not among this step's allowed hosts"},
		{"CONNECT a.example.com:443", "10.0.0.1", false, "not public"},
		{"GET http://a.example.com/", "10.0.0.1", false, "not public"},
		{"CONNECT a.example.com:443", "203.0.113.1 10.0.0.1", false, "not public"},
		{"CONNECT wiki:443", "", false, "not public"},
		{"CONNECT 0x7f.1:443", "", false, "not public"},
		{"GET http://metadata.internal/", "", false, "not public"},

		{"CONNECT a.example.com:443", "203.0.113.1", true, "asked for CONNECT 203.0.113.1:443."},
		{"CONNECT a.example.com:443", "", true, "no name server"},
		{"GET http://a.example.com/", "", true, "no name server"},
	} {
		p := behindCompanyProxy(t, allowed, tt.addresses)
		p.PinAddresses = tt.pinned
		if reply := ask(t, p, tt.request+" HTTP/1.0\r\n\r\n"); !strings.Contains(reply, tt.want) {
			t.Errorf("%+v: got %q", tt, reply)
		}
	}
}

func TestARefusalByTheHostsProxyIsExplainedWithoutItsPassword(t *testing.T) {
	p := behindCompanyProxy(t, "example.com", "203.0.113.1")
	p.hostProxy = func(*url.URL) (*url.URL, error) { return url.Parse("http://ada:mistyped@proxy.example:3128") }
	reply := ask(t, p, "CONNECT example.com:443 HTTP/1.0\r\n\r\n")
	if !strings.Contains(reply, "through the host's proxy: it answered 407") || strings.Contains(reply, "mistyped") {
		t.Errorf("got %q", reply)
	}
}
