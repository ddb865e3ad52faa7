package config

import (
	"errors"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func restrictedParams() node.Param {
	return section("restricted",
		textList("nodes", nil, "What [restricted mode](restricted-mode.md) grants: node types, by their short names."),
		textList("read", checkAbsolutePath, "The folders whose files may be read or mounted."),
		textList("write", checkAbsolutePath, "Those that may also be written."),
		textList("credentials", nil, "Stored credentials, by name. The workflow can read their fields."),
		textList("env", nil, "The variables of `$env`, of those that `env` lists."),
		textList("addresses", checkAddress, "Private addresses or ranges, with `:port` if that is not 80 or 443."),
		toggle("hostNetwork", false, "The host's network, with every address on it."),
		toggle("unsandboxed", false, "Steps with no sandbox, which can take everything else."),
		node.Param{
			Name: "maxMemoryMB", Kind: node.Integer, Default: value.Int(4096), Min: 8, Max: 1 << 24,
			Doc: "The most memory that one step gets, in MiB.",
		},
		node.Param{
			Name: "maxProcesses", Kind: node.Integer, Default: value.Int(512), Min: 1, Max: 100_000,
			Doc: "The most processes. It may have eight times as many threads.",
		},
		node.Param{
			Name: "timeoutSeconds", Kind: node.Number, Default: value.Int(3600), Min: 0.01, Max: 30 * 24 * 3600,
			Doc: "The longest timeout.",
		},
		node.Param{
			Name: "executionSeconds", Kind: node.Number, Default: value.Int(24 * 3600), Min: 0.01, Max: 365 * 24 * 3600,
			Doc: "How long all the steps of one execution may take together.",
		},
	)
}

func checkAddress(text string) error {
	rule, err := egress.ParseRule(text)
	if err == nil && !rule.IsAddress() {
		return errors.New("expected an address, not a name")
	}
	return err
}

// readRestricted returns what restricted mode grants. The source is the file that refusals point to.
func readRestricted(args node.Args, source string) *policy.Policy {
	grants := &policy.Policy{
		Nodes:       args.Strings("nodes"),
		Read:        args.Strings("read"),
		Write:       args.Strings("write"),
		Credentials: args.Strings("credentials"),
		Env:         args.Strings("env"),
		HostNetwork: args.Bool("hostNetwork"),
		Unsandboxed: args.Bool("unsandboxed"),
		RunningTime: time.Duration(args.Float("executionSeconds") * float64(time.Second)),
		Source:      source,
	}
	for _, address := range args.Strings("addresses") {
		rule, _ := egress.ParseRule(address) // It has been checked.
		grants.Addresses = append(grants.Addresses, rule)
	}
	return grants
}

func readCeiling(args node.Args) *sandbox.Ceiling {
	return &sandbox.Ceiling{
		Memory:    int64(args.Int("maxMemoryMB")) << 20,
		Processes: args.Int("maxProcesses"),
		Time:      time.Duration(args.Float("timeoutSeconds") * float64(time.Second)),
	}
}
