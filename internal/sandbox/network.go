package sandbox

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
)

// firstUnprivilegedPort is the lowest port that a sandbox can listen on.
const firstUnprivilegedPort = 1024

// network is the ways out of a step's own network namespace.
type network struct {
	services []service
	proxy    *egress.Proxy
	env      map[string]string
}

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
		proxy := egress.NewProxy(spec.AllowHosts)
		proxy.PinAddresses = restricted
		n.proxy = proxy
		n.services = append(n.services, service{proxyAddress, func(ctx context.Context, l net.Listener) { egress.Serve(ctx, l, proxy) }})
		if spec.Gateway != nil {
			n.services = append(n.services, service{GatewayAddress, func(ctx context.Context, l net.Listener) { egress.Serve(ctx, l, spec.Gateway) }})
		}

		// "localhost" is the step's own, so that its tests can start servers,
		// unless the list names a port of the host's. That port is forwarded
		// too, since some clients never use a proxy for localhost.
		direct, _, _ := strings.Cut(GatewayAddress, ":")
		if ports := spec.AllowHosts.LoopbackPorts(); len(ports) == 0 {
			direct += ",localhost,127.0.0.1,::1"
		} else {
			n.forward(slices.DeleteFunc(ports, func(port int) bool { return port < firstUnprivilegedPort }))
		}
		n.env = map[string]string{"NODE_USE_ENV_PROXY": "1"}
		for name, value := range map[string]string{"HTTP_PROXY": "http://" + proxyAddress, "HTTPS_PROXY": "http://" + proxyAddress, "NO_PROXY": direct} {
			n.env[name], n.env[strings.ToLower(name)] = value, value
		}
	}
	return n
}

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
