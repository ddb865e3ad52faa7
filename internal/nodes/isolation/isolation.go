// Package isolation holds what the nodes that run programs have in common: the
// parameters that shape a sandbox, and the report of what it enforced.
package isolation

import (
	"cmp"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Key returns the node's credential for an agent and a model, which may be "", or nil if it
// names none.
func Key(call *node.Call, a *agent.Adapter, model string) (*agent.Key, error) {
	for _, typ := range a.Credentials(model) {
		if _, named := call.Node.Credentials[typ]; named {
			fields, err := call.GatewayCredential(typ)
			url := value.Text(cmp.Or(fields.Get("url"), fields.Get("host")))
			return &agent.Key{Secret: value.Text(fields.Get("apiKey")), Type: typ, URL: url}, err
		}
	}
	return nil, nil
}

// HostsParam describes a list of allowed hosts.
func HostsParam(name, doc string) node.Param {
	return node.Param{
		Name: name, Kind: node.List,
		Doc: doc + " Each is a name, `*.domain`, an address or a range, with `:port` if that is not 80 or 443.",
		Of: &node.Param{Kind: node.String, Check: func(v any) error {
			_, err := egress.ParseRule(v.(string))
			return err
		}},
	}
}

// Hosts reads a [HostsParam].
func Hosts(args node.Args, name string) egress.Rules {
	var rules egress.Rules
	for _, host := range args.Strings(name) {
		rule, _ := egress.ParseRule(host) // The parameter has been checked.
		rules = append(rules, rule)
	}
	return rules
}
