package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/proxy"
)

const (
	// lookupTimeout bounds the check of a name that the host's proxy will resolve. Behind such
	// a proxy, queries about the outside world are often never answered.
	lookupTimeout = 3 * time.Second
	// tunnelTimeout is how long the host's proxy may take to open a tunnel.
	tunnelTimeout = 30 * time.Second
	// maxTunnelReply bounds the headers of its reply.
	maxTunnelReply = 64 << 10
)

// proxyFromEnvironment follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY. The loopback is always
// reached directly.
func proxyFromEnvironment(target *url.URL) (*url.URL, error) {
	via, err := http.ProxyFromEnvironment(&http.Request{URL: target})
	if err != nil { // it would show the step the proxy's password
		return nil, errors.New("the host's HTTPS_PROXY or HTTP_PROXY cannot be used")
	}
	return via, nil
}

// HostPort returns a URL's host with its port, or with the usual port of its scheme.
func HostPort(u *url.URL) string {
	port := u.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[u.Scheme]
	}
	return net.JoinHostPort(u.Hostname(), port)
}

// targetForHostProxy applies the address guard to a target that the host's proxy will connect
// to, and returns what to ask that proxy for.
//
// That is normally the name, since a company's proxy allows and logs by name. The proxy may
// then pick any of the name's addresses, so each of them must pass. A name that this host
// cannot resolve is left to the proxy, unless it can only mean something nearby.
func (p *Proxy) targetForHostProxy(ctx context.Context, target string) (string, error) {
	name, port, err := split(target)
	if err != nil {
		return "", err
	}
	byName := net.JoinHostPort(name, strconv.Itoa(int(port)))

	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, err := p.lookUp(ctx, name)
	switch {
	case err != nil && p.PinAddresses:
		return "", err
	case err != nil && isLocalName(name):
		return "", errNotPublic
	case err != nil:
		return byName, nil
	}

	usable, err := p.keepUsable(addresses, port)
	switch {
	case err != nil:
		return "", err
	case len(usable) == 0 || len(usable) < len(addresses):
		return "", errNotPublic
	case p.PinAddresses:
		return netip.AddrPortFrom(usable[0], port).String(), nil
	}
	return byName, nil
}

// isLocalName reports whether a name cannot be a public one: it has no domain, its domain is
// reserved for private use, or it is an address in disguise, such as 0x7f.1.
func isLocalName(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	if dot < 0 {
		return true
	}
	top := name[dot+1:]
	isNumber := strings.IndexAny(top, "0123456789") == 0
	return isNumber || slices.Contains([]string{"arpa", "internal", "local", "localdomain", "localhost"}, top)
}

// openTunnel has the host's proxy connect to target.
func (p *Proxy) openTunnel(ctx context.Context, via *url.URL, target string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, tunnelTimeout)
	defer cancel()
	open := p.openHTTPTunnel
	if strings.HasPrefix(via.Scheme, "socks5") {
		open = p.openSOCKSTunnel
	}
	conn, err := open(ctx, via, target)
	if err != nil {
		return nil, fmt.Errorf("connect to %s through the host's proxy: %w", target, err)
	}
	return conn, nil
}

func (p *Proxy) openSOCKSTunnel(ctx context.Context, via *url.URL, target string) (net.Conn, error) {
	dialer, err := proxy.FromURL(via, &net.Dialer{Timeout: dialTimeout})
	if err != nil {
		return nil, err
	}
	return dialer.(proxy.ContextDialer).DialContext(ctx, "tcp", target)
}

func (p *Proxy) openHTTPTunnel(ctx context.Context, via *url.URL, target string) (net.Conn, error) {
	conn, err := p.connect(ctx, "tcp", HostPort(via))
	if err != nil {
		return nil, err
	}
	if via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: via.Hostname()})
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()
	if err := requestTunnel(conn, via.User, target); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func requestTunnel(conn net.Conn, user *url.Userinfo, target string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	reply, err := http.ReadResponse(bufio.NewReader(byteAtATime{io.LimitReader(conn, maxTunnelReply)}), request)
	if err != nil {
		return err
	}
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %s", reply.Status)
	}
	return nil
}

// byteAtATime keeps a buffer from reading past a reply's headers. Some servers, such as those
// of ssh, speak first, and their words may arrive together with the reply.
type byteAtATime struct{ io.Reader }

func (r byteAtATime) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
