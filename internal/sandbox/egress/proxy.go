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
	"sync"
)

// maxRefusals is how many different refused hosts a step's result lists.
const maxRefusals = 100

// Proxy is an HTTP proxy, CONNECT included, that reaches only allowed hosts.
type Proxy struct {
	*Guard
	plain httputil.ReverseProxy

	mu      sync.Mutex
	refused []string
}

// NewProxy returns a proxy for one step.
func NewProxy(rules Rules) *Proxy {
	p := &Proxy{Guard: NewGuard(rules)}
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

// dial does not even resolve a name that is not allowed: the query would carry data
// out.
func (p *Proxy) dial(ctx context.Context, network, target string) (net.Conn, error) {
	name, port, err := split(target)
	if err != nil {
		return nil, err
	}
	if addr, err := netip.ParseAddr(name); err == nil && !p.rules.allowAddress(addr, port) || err != nil && !p.rules.allowName(name, port) {
		return nil, p.refuse(target, errors.New("it is not among this step's allowed hosts"))
	}
	conn, err := p.Dial(ctx, network, target)
	if IsRefusal(err) {
		err = p.refuse(target, fmt.Errorf("%w; allow that address too if you mean it", err))
	}
	return conn, err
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
