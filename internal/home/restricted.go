package home

import (
	"errors"
	"path/filepath"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
)

func restrictedParams() node.Param {
	names := func(name, doc string) node.Param {
		return node.Param{Name: name, Kind: node.List, Of: &node.Param{Kind: node.String}, Doc: doc}
	}
	folders := func(name, doc string) node.Param {
		return node.Param{Name: name, Kind: node.List, Of: absolutePath(), Doc: doc}
	}
	return node.Param{Name: "restricted", Kind: node.Object, Fields: []node.Param{
		names("nodes", "What [restricted mode](restricted-mode.md) grants: node types, by their short names."),
		folders("read", "The folders whose files may be read or mounted."),
		folders("write", "Those that may also be written."),
		names("credentials", "Stored credentials, by name. The workflow can read their fields."),
		names("env", "The variables of `$env`, of those that `env` lists."),
		{Name: "addresses", Kind: node.List, Doc: "Private addresses or ranges, with `:port` if that is not 80 or 443.", Of: &node.Param{Kind: node.String, Check: func(v any) error {
			rule, err := egress.ParseRule(v.(string))
			if err == nil && !rule.IsAddress() {
				err = errors.New("expected an address, not a name")
			}
			return err
		}}},
		{Name: "hostNetwork", Kind: node.Boolean, Default: false, Doc: "The host's network, with every address on it."},
		{Name: "unsandboxed", Kind: node.Boolean, Default: false, Doc: "Steps with no sandbox, which can take everything else."},
	}}
}

func readRestricted(args node.Args, source string) *policy.Policy {
	return &policy.Policy{
		Nodes: args.Strings("nodes"), Read: args.Strings("read"), Write: args.Strings("write"), Credentials: args.Strings("credentials"), Env: args.Strings("env"),
		Addresses: isolation.Hosts(args, "addresses"), HostNetwork: args.Bool("hostNetwork"), Unsandboxed: args.Bool("unsandboxed"), Source: source,
	}
}

func absolutePath() *node.Param {
	return &node.Param{Kind: node.String, Check: func(v any) error {
		if !filepath.IsAbs(v.(string)) {
			return errors.New("expected an absolute path")
		}
		return nil
	}}
}
