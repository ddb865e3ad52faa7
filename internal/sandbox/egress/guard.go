package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

const dialTimeout = 15 * time.Second

// errNotPublic is why a name is refused for where it leads.
var errNotPublic = guard.Refusef("its address is not public")

// Guard dials public addresses, and the private ones that its rules name.
type Guard struct {
	rules Rules

	resolve      func(ctx context.Context, network, name string) ([]netip.Addr, error)
	connect      func(ctx context.Context, network, address string) (net.Conn, error)
	ownAddresses func() ([]net.Addr, error)
}

// NewGuard returns a guard that also dials the private addresses in rules.
func NewGuard(rules Rules) *Guard {
	dialer := &net.Dialer{Timeout: dialTimeout}
	return &Guard{rules: rules, resolve: net.DefaultResolver.LookupNetIP, connect: dialer.DialContext, ownAddresses: net.InterfaceAddrs}
}

// IsRefusal reports whether err is a guard's refusal of an address.
func IsRefusal(err error) bool { return errors.Is(err, errNotPublic) }

// Dial resolves a name once and connects to the address that it checked, so the name
// cannot point elsewhere by the time it is used.
func (g *Guard) Dial(ctx context.Context, _, target string) (net.Conn, error) {
	name, port, err := split(target)
	if err != nil {
		return nil, err
	}
	addresses, err := g.usableAddresses(ctx, name, port)
	if err != nil {
		return nil, err
	}
	err = errNotPublic
	for _, addr := range addresses {
		var conn net.Conn
		conn, err = g.connect(ctx, "tcp", netip.AddrPortFrom(addr, port).String())
		if err == nil {
			return conn, nil
		}
	}
	return nil, err
}

// split returns a target's host, in its one spelling, and its port.
func split(target string) (name string, port uint16, err error) {
	host, portText, err := net.SplitHostPort(target)
	if err != nil {
		return "", 0, err
	}
	number, err := strconv.ParseUint(portText, 10, 16)
	return normalize(host), uint16(number), err
}

func (g *Guard) usableAddresses(ctx context.Context, name string, port uint16) ([]netip.Addr, error) {
	addresses, err := g.lookUp(ctx, name)
	if err != nil {
		return nil, err
	}
	return g.keepUsable(addresses, port)
}

// lookUp returns the addresses of a name, which may itself be an address.
func (g *Guard) lookUp(ctx context.Context, name string) ([]netip.Addr, error) {
	if literal, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{literal}, nil
	}
	return g.resolve(ctx, "ip", name)
}

// keepUsable returns the addresses that are public, or that a rule names.
func (g *Guard) keepUsable(addresses []netip.Addr, port uint16) ([]netip.Addr, error) {
	interfaces, err := g.ownAddresses()
	if err != nil {
		return nil, err
	}
	own := addressesOf(interfaces)
	var usable []netip.Addr
	for _, addr := range addresses {
		addr = addr.Unmap()
		if isPublic(addr, own) || g.rules.allowAddress(addr, port) {
			usable = append(usable, addr)
		}
	}
	return usable, nil
}

// AllPublic reports whether there are addresses, and none of them is this machine, its network or a
// cloud's metadata service.
func AllPublic(addresses []netip.Addr) (bool, error) {
	interfaces, err := net.InterfaceAddrs()
	if err != nil {
		return false, err
	}
	own := addressesOf(interfaces)
	for _, addr := range addresses {
		if !isPublic(addr.Unmap(), own) {
			return false, nil
		}
	}
	return len(addresses) > 0, nil
}

func addressesOf(interfaces []net.Addr) []netip.Addr {
	var addresses []netip.Addr
	for _, address := range interfaces {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}

// isPublic reports whether an allowed name may lead to addr. Whoever controls
// the name chooses the address, and could choose this machine, its network or a
// cloud's metadata service.
func isPublic(addr netip.Addr, own []netip.Addr) bool {
	if !addr.IsGlobalUnicast() || addr.IsPrivate() || slices.Contains(own, addr) {
		return false
	}
	if addr.Is6() && !netip.MustParsePrefix("2000::/3").Contains(addr) {
		return false // includes NAT64 and the other forms that embed an IPv4 address
	}
	reserved := []string{
		"0.0.0.0/8",        // this network
		"100.64.0.0/10",    // a carrier's or a VPN's own network, and Alibaba's metadata service
		"168.63.129.16/32", // Azure's platform services
		"192.0.0.0/24",     // protocol assignments
		"198.18.0.0/15",    // benchmarking
		"240.0.0.0/4",      // reserved for the future
		"2001::/32",        // Teredo, which embeds an IPv4 address
		"2002::/16",        // 6to4, which does too
	}
	return !slices.ContainsFunc(reserved, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(addr) })
}
