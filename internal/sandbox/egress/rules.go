package egress

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Rule allows one host, the hosts below a domain, or a range of addresses.
type Rule struct {
	name   string       // starts with "." for the hosts below a domain
	prefix netip.Prefix // in place of name
	ports  []uint16
}

// ParseRule reads "example.com", "*.example.com", "10.1.2.3" or "10.0.0.0/8",
// each with an optional port. Without one it allows ports 80 and 443.
func ParseRule(text string) (Rule, error) {
	r := Rule{ports: []uint16{80, 443}}
	host := strings.TrimSpace(text)
	if strings.Contains(host, "://") {
		return r, fmt.Errorf("%q is a URL; give only its host, and its port if that is not 80 or 443", text)
	}
	if h, p, err := net.SplitHostPort(host); err == nil {
		port, err := strconv.ParseUint(p, 10, 16)
		if err != nil || port == 0 {
			return r, fmt.Errorf("%q: a port is a number from 1 to 65535", text)
		}
		host = h
		r.ports = []uint16{uint16(port)}
	}
	host = normalize(host)
	if addr, err := netip.ParseAddr(host); err == nil {
		r.prefix = netip.PrefixFrom(addr, addr.BitLen())
		return r, nil
	}
	if prefix, err := netip.ParsePrefix(host); err == nil {
		r.prefix = prefix
		return r, nil
	}
	if !isHostName(strings.TrimPrefix(host, "*.")) {
		return r, fmt.Errorf("%q is not a host name, a pattern such as *.example.com, or an address", text)
	}
	r.name = strings.TrimPrefix(host, "*")
	return r, nil
}

// normalize gives one spelling to each host. "localhost" is never left to a
// resolver.
func normalize(host string) string {
	host = strings.TrimSuffix(strings.ToLower(strings.Trim(host, "[]")), ".")
	if host == "localhost" {
		return "127.0.0.1"
	}
	return host
}

func isHostName(name string) bool {
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	return len(name) <= 253
}

// Rules is an allow-list.
type Rules []Rule

func (rs Rules) allowName(name string, port uint16) bool {
	if !isHostName(name) {
		return false
	}
	return slices.ContainsFunc(rs, func(r Rule) bool { return slices.Contains(r.ports, port) && r.matchesName(name) })
}

func (r Rule) matchesName(name string) bool {
	if strings.HasPrefix(r.name, ".") {
		return strings.HasSuffix(name, r.name)
	}
	return r.name == name
}

func (rs Rules) allowAddress(addr netip.Addr, port uint16) bool {
	return slices.ContainsFunc(rs, func(r Rule) bool { return slices.Contains(r.ports, port) && r.prefix.Contains(addr) })
}

// LoopbackPorts returns the ports of the host's 127.0.0.1 that the rules name.
func (rs Rules) LoopbackPorts() []int {
	var ports []int
	for _, r := range rs {
		if r.prefix.IsSingleIP() && r.prefix.Addr() == netip.AddrFrom4([4]byte{127, 0, 0, 1}) {
			for _, port := range r.ports {
				ports = append(ports, int(port))
			}
		}
	}
	return ports
}

// IsAddress reports whether the rule names addresses, and not hosts by name.
func (r Rule) IsAddress() bool { return r.prefix.IsValid() }

// IsPrivate reports whether the rule may allow an address that is not public. Every range
// may. So does a single address that is private, or that is one of this machine's own.
func (r Rule) IsPrivate() bool {
	if !r.prefix.IsSingleIP() {
		return r.IsAddress()
	}
	usable, _ := NewGuard(nil).usableAddresses(context.Background(), r.prefix.Addr().String(), 0) // an error leaves none
	return len(usable) == 0
}

// Cover reports whether the rules allow every address and port that r does.
func (rs Rules) Cover(r Rule) bool {
	for _, port := range r.ports {
		covers := func(wider Rule) bool { return slices.Contains(wider.ports, port) && wider.containsRange(r.prefix) }
		if !slices.ContainsFunc(rs, covers) {
			return false
		}
	}
	return true
}

func (r Rule) containsRange(prefix netip.Prefix) bool {
	return r.prefix.Contains(prefix.Addr()) && r.prefix.Bits() <= prefix.Bits()
}
