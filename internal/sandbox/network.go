package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
)

// firstUnprivilegedPort is the lowest port that a sandbox can listen on.
const firstUnprivilegedPort = 1024

// network holds the ways out of a step's own network namespace.
type network struct {
	services []service
	proxy    *egress.Proxy
	env      map[string]string
}

// service is a port inside the sandbox, on which the engine answers from outside.
type service struct {
	address string // inside the sandbox
	serve   func(context.Context, net.Listener)
}

func newNetwork(spec Spec, restricted bool) network {
	var n network
	switch spec.Network {
	case Loopback:
		n.forward(spec.Ports)
	case Allowlist:
		n.proxy = egress.NewProxy(spec.AllowHosts)
		n.proxy.PinAddresses = restricted
		n.serveHTTP(proxyAddress, n.proxy)
		if spec.Gateway != nil {
			n.serveHTTP(GatewayAddress, spec.Gateway)
		}
		// Ports of the host's are forwarded too, since some clients never use a proxy for localhost.
		hostPorts := spec.AllowHosts.LoopbackPorts()
		n.env = proxyVariables(len(hostPorts) > 0)
		n.forward(slices.DeleteFunc(hostPorts, func(port int) bool { return port < firstUnprivilegedPort }))
	}
	return n
}

// proxyVariables returns the variables by which programs find the proxy. "localhost" is the step's
// own, so that its tests can start servers, unless the step may reach a port of the host's.
func proxyVariables(reachesHostPorts bool) map[string]string {
	direct, _, _ := strings.Cut(GatewayAddress, ":")
	if !reachesHostPorts {
		direct += ",localhost,127.0.0.1,::1"
	}
	proxy := "http://" + proxyAddress
	return map[string]string{
		"HTTP_PROXY": proxy, "http_proxy": proxy,
		"HTTPS_PROXY": proxy, "https_proxy": proxy,
		"NO_PROXY": direct, "no_proxy": direct,
		"NODE_USE_ENV_PROXY": "1",
	}
}

// DirectHosts returns a value for NO_PROXY with which localhost is the step's own, except for the
// forwarded ports. It returns "" if the rules name a port of the host's that cannot be forwarded.
func DirectHosts(rules egress.Rules) string {
	if slices.ContainsFunc(rules.LoopbackPorts(), func(port int) bool { return port < firstUnprivilegedPort }) {
		return ""
	}
	return proxyVariables(false)["NO_PROXY"]
}

// JavaProxyOptions returns the options that lead a Java program to the proxy, for all hosts but localhost.
func JavaProxyOptions() string {
	host, port, _ := strings.Cut(proxyAddress, ":")
	return fmt.Sprintf("-Dhttp.proxyHost=%[1]s -Dhttp.proxyPort=%[2]s -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]s", host, port)
}

func (n *network) serveHTTP(address string, handler http.Handler) {
	n.services = append(n.services, service{address, func(ctx context.Context, l net.Listener) { egress.Serve(ctx, l, handler) }})
}

// forward connects ports of the sandbox's loopback to the same ports of the host's.
func (n *network) forward(ports []int) {
	for _, port := range slices.Compact(slices.Sorted(slices.Values(ports))) {
		n.services = append(n.services, service{fmt.Sprintf("127.0.0.1:%d", port), func(ctx context.Context, l net.Listener) {
			egress.Forward(ctx, l, fmt.Sprintf("127.0.0.1:%d", port))
		}})
	}
}

func (n *network) addresses() []string {
	var addresses []string
	for _, s := range n.services {
		addresses = append(addresses, s.address)
	}
	return addresses
}

func (n *network) refused() []string {
	if n.proxy == nil {
		return nil
	}
	return n.proxy.Refused()
}
