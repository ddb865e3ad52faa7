package outbound

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// ErrNotPublic refuses a host that untrusted data chose, and that is this machine, its network or
// a cloud's metadata service.
var ErrNotPublic = guard.Refusef("untrusted data chose this host, and its address is not public")

// MoveTo gives the request an address that came in a reply, as a redirect or a next page. A reply
// is untrusted data, so another host must be public. Another port of the author's own host need
// not be, unless untrusted data in the first address could have asked the server for it.
func (r *Request) MoveTo(to *url.URL) {
	sameHost := strings.EqualFold(r.URL.Hostname(), to.Hostname())
	chosenByAuthor := SameOrigin(r.URL, to) || (sameHost && !r.UntrustedURL)
	if !chosenByAuthor && !r.TrustReplies {
		r.UntrustedHost = true
	}
	r.URL = to
}

// publicAddresses resolves a host, and refuses it unless all its addresses are public.
func (c *Client) publicAddresses(ctx context.Context, host string) ([]netip.Addr, error) {
	addresses, err := c.lookUp(ctx, host)
	if err != nil {
		return nil, err
	}
	public, err := egress.AllPublic(addresses)
	if err != nil {
		return nil, err
	}
	if !public {
		return nil, ErrNotPublic
	}
	return addresses, nil
}

func (c *Client) lookUp(ctx context.Context, host string) ([]netip.Addr, error) {
	if literal, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{literal}, nil
	}
	return c.resolve(ctx, "ip", host)
}

// dialPublic connects to the very address that it has checked, so the name cannot lead elsewhere by
// the time it is used.
func (c *Client) dialPublic(ctx context.Context, network, target string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	addresses, err := c.publicAddresses(ctx, host)
	if err != nil {
		return nil, err
	}
	for _, address := range addresses {
		var conn net.Conn
		conn, err = c.dial.Dial(ctx, network, net.JoinHostPort(address.Unmap().String(), port))
		if err == nil {
			return conn, nil
		}
	}
	return nil, err
}

// transportFor returns the transport that may carry a request.
func (c *Client) transportFor(ctx context.Context, r Request) (*http.Transport, error) {
	usual := c.transport(transportKey{Route: r.Route})
	if !r.UntrustedHost {
		return usual, nil
	}
	proxy, err := proxyFor(usual, r.URL)
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return c.transport(transportKey{Route: r.Route, publicOnly: true}), nil
	}
	// The proxy is the operator's choice, and may well be private. It makes the connection, so
	// all that can be done here is to check the name before it is handed over.
	if _, err := c.publicAddresses(ctx, r.URL.Hostname()); err != nil {
		return nil, err
	}
	return usual, nil
}

func proxyFor(transport *http.Transport, address *url.URL) (*url.URL, error) {
	if transport.Proxy == nil {
		return nil, nil
	}
	return transport.Proxy(&http.Request{URL: address})
}
