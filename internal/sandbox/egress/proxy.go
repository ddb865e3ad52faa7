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
	"net/url"
	"slices"
	"sync"
)

const (
	// maxRefusals is how many different refused hosts a step's result lists.
	maxRefusals = 100
	// maxRefusedName is how much of a refused host's name is kept.
	maxRefusedName = 300
)

// Proxy is an HTTP proxy, CONNECT included, that reaches only allowed hosts. If the host's
// environment names a proxy of its own, such as a company's, connections go on through that.
type Proxy struct {
	*Guard
	// PinAddresses gives the host's proxy only addresses that the guard has checked, and never
	// a name to resolve again. It is for rules whose author is not trusted.
	PinAddresses bool

	// hostProxy returns the host's proxy for a URL, or nil if that is reached directly.
	hostProxy func(*url.URL) (*url.URL, error)

	mu      sync.Mutex
	refused []string
}

// NewProxy returns a proxy for one step.
func NewProxy(rules Rules) *Proxy {
	return &Proxy{Guard: NewGuard(rules), hostProxy: proxyFromEnvironment}
}

// Refused lists each host and port that the proxy turned down.
func (p *Proxy) Refused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect:
		p.serveTunnel(w, r)
	case r.URL.IsAbs():
		p.servePlain(w, r)
	default:
		http.Error(w, "nightherd: this is a proxy; the request needs a whole URL", http.StatusBadRequest)
	}
}

func (p *Proxy) serveTunnel(w http.ResponseWriter, r *http.Request) {
	outside, err := p.dial(r.Context(), "https", r.Host)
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

func (p *Proxy) servePlain(w http.ResponseWriter, r *http.Request) {
	transport, err := p.transportFor(r)
	if err != nil {
		fail(w, err)
		return
	}
	proxy := httputil.ReverseProxy{
		// A Host header that differs from the URL would reach another site on an allowed server.
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.Host = "" },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      quiet(),
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, err) },
	}
	proxy.ServeHTTP(w, r)
}

// transportFor returns the transport for one request that is not tunnelled. The host's proxy
// gets such a request as it is, since most proxies open no tunnel to port 80.
func (p *Proxy) transportFor(r *http.Request) (*http.Transport, error) {
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true}
	target := HostPort(r.URL)
	via, err := p.hostProxy(&url.URL{Scheme: r.URL.Scheme, Host: target})
	if err != nil {
		return nil, err
	}
	if via == nil || p.PinAddresses {
		transport.DialContext = func(ctx context.Context, _, target string) (net.Conn, error) {
			return p.dial(ctx, r.URL.Scheme, target)
		}
		return transport, nil
	}

	if err := p.checkAllowed(target); err != nil {
		return nil, err
	}
	if _, err := p.targetForHostProxy(r.Context(), target); err != nil {
		return nil, p.explainRefusal(target, err)
	}
	transport.Proxy = http.ProxyURL(via)
	transport.DialContext = p.connect
	return transport, nil
}

// dial connects to an allowed target. The scheme chooses between HTTPS_PROXY and HTTP_PROXY.
func (p *Proxy) dial(ctx context.Context, scheme, target string) (net.Conn, error) {
	if err := p.checkAllowed(target); err != nil {
		return nil, err
	}
	via, err := p.hostProxy(&url.URL{Scheme: scheme, Host: target})
	if err != nil {
		return nil, err
	}
	if via == nil {
		conn, err := p.Dial(ctx, "tcp", target)
		return conn, p.explainRefusal(target, err)
	}
	checked, err := p.targetForHostProxy(ctx, target)
	if err != nil {
		return nil, p.explainRefusal(target, err)
	}
	return p.openTunnel(ctx, via, checked)
}

// checkAllowed refuses a target that no rule names. It comes before any name is resolved,
// since the query itself would carry data out.
func (p *Proxy) checkAllowed(target string) error {
	name, port, err := split(target)
	if err != nil {
		return err
	}
	allowed := p.rules.allowName(name, port)
	if addr, err := netip.ParseAddr(name); err == nil {
		allowed = p.rules.allowAddress(addr, port)
	}
	if !allowed {
		return p.refuse(target, errors.New("it is not among this step's allowed hosts"))
	}
	return nil
}

// explainRefusal records the guard's refusal of an address, and returns any other error as it is.
func (p *Proxy) explainRefusal(target string, err error) error {
	if !IsRefusal(err) {
		return err
	}
	return p.refuse(target, fmt.Errorf("%w; allow that address too if you mean it", err))
}

type refusal struct{ error }

func (p *Proxy) refuse(target string, reason error) error {
	target = target[:min(len(target), maxRefusedName)]
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) < maxRefusals && !slices.Contains(p.refused, target) {
		p.refused = append(p.refused, target)
	}
	return refusal{fmt.Errorf("%s is refused: %w", target, reason)}
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if _, refused := errors.AsType[refusal](err); refused {
		status = http.StatusForbidden
	}
	http.Error(w, "nightherd: "+err.Error(), status)
}
