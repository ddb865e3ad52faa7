package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	// maxRefusals is how many different refused hosts a step's result lists.
	maxRefusals = 100

	dialTimeout = 15 * time.Second
)

// Proxy is an HTTP proxy, CONNECT included, that reaches only allowed hosts.
type Proxy struct {
	rules Rules
	plain httputil.ReverseProxy

	resolve      func(ctx context.Context, network, name string) ([]netip.Addr, error)
	connect      func(ctx context.Context, network, address string) (net.Conn, error)
	ownAddresses func() ([]net.Addr, error)

	mu      sync.Mutex
	refused []string
}

// NewProxy returns a proxy for one step.
func NewProxy(rules Rules) *Proxy {
	p := &Proxy{
		rules:        rules,
		resolve:      net.DefaultResolver.LookupNetIP,
		connect:      (&net.Dialer{Timeout: dialTimeout}).DialContext,
		ownAddresses: net.InterfaceAddrs,
	}
	p.plain = httputil.ReverseProxy{
		// A Host header that differs from the URL would reach another site on
		// an allowed server.
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.Host = "" },
		Transport:     &http.Transport{DialContext: p.dial, DisableKeepAlives: true, DisableCompression: true},
		FlushInterval: -1,
		ErrorLog:      quiet(),
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, err) },
	}
	return p
}

// Refused lists each host and port that the proxy turned down.
func (p *Proxy) Refused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		if !r.URL.IsAbs() {
			http.Error(w, "nightherd: this is a proxy; the request needs a whole URL", http.StatusBadRequest)
			return
		}
		p.plain.ServeHTTP(w, r)
		return
	}
	outside, err := p.dial(r.Context(), "tcp", r.Host)
	if err != nil {
		fail(w, err)
		return
	}
	defer outside.Close()
	inside, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		fail(w, err)
		return
	}
	_, _ = io.WriteString(inside, "HTTP/1.1 200 OK\r\n\r\n") // a failure shows in the copy
	early := io.LimitReader(buffered, int64(buffered.Reader.Buffered()))
	join(r.Context(), inside, io.MultiReader(early, inside), outside)
}

type refusal struct{ error }

func fail(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if _, refused := errors.AsType[refusal](err); refused {
		status = http.StatusForbidden
	}
	http.Error(w, "nightherd: "+err.Error(), status)
}

// dial resolves a name once and connects to the address that it checked, so a
// name cannot point elsewhere by the time it is used. A name that is not allowed
// is not even resolved: the query would carry data out.
func (p *Proxy) dial(ctx context.Context, _, target string) (net.Conn, error) {
	host, portText, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	number, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, err
	}
	name, port := normalize(host), uint16(number)

	var addresses []netip.Addr
	if addr, err := netip.ParseAddr(name); err == nil && p.rules.allowAddress(addr, port) {
		addresses = []netip.Addr{addr}
	} else if err == nil || !p.rules.allowName(name, port) {
		return nil, p.refuse(target, errors.New("it is not among this step's allowed hosts"))
	} else if addresses, err = p.usableAddresses(ctx, name, port); err != nil {
		return nil, err
	} else if len(addresses) == 0 {
		return nil, p.refuse(target, errNotPublic)
	}
	for _, addr := range addresses {
		var conn net.Conn
		if conn, err = p.connect(ctx, "tcp", netip.AddrPortFrom(addr, port).String()); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

func (p *Proxy) usableAddresses(ctx context.Context, name string, port uint16) ([]netip.Addr, error) {
	resolved, err := p.resolve(ctx, "ip", name)
	if err != nil {
		return nil, err
	}
	interfaces, err := p.ownAddresses()
	if err != nil {
		return nil, err
	}
	var own, usable []netip.Addr
	for _, address := range interfaces {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr())
		}
	}
	for _, addr := range resolved {
		if addr = addr.Unmap(); isPublic(addr, own) || p.rules.allowAddress(addr, port) {
			usable = append(usable, addr)
		}
	}
	return usable, nil
}

func (p *Proxy) refuse(target string, reason error) error {
	target = target[:min(len(target), 300)]
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) < maxRefusals && !slices.Contains(p.refused, target) {
		p.refused = append(p.refused, target)
	}
	return refusal{fmt.Errorf("%s is refused: %w", target, reason)}
}
