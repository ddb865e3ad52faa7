// Package policy is restricted mode: what a workflow by an author who is not trusted
// may have. That is nothing of the host's, except what the operator grants by name.
package policy

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

// Need is one thing of the host's that a node asks for.
type Need struct {
	// Field is the parameter that asks, as in "parameters.a". It is empty for the node
	// as a whole.
	Field string

	grant      string // the setting that can allow it
	name, what string
}

// In returns the need as that of a parameter.
func (n Need) In(parameter string) Need {
	n.Field = "parameters." + parameter
	return n
}

// Node is the need of a node that is refused as a whole, for the given reason.
func Node(typ, reason string) Need {
	return Need{grant: "nodes", name: typ, what: fmt.Sprintf("the %s node: %s", typ, reason)}
}

// Unsandboxed is the need of a step that has no sandbox.
func Unsandboxed() Need { return Need{grant: "unsandboxed", what: "a step with no sandbox"} }

// HostNetwork is the need of a step that can reach all that the host can.
func HostNetwork() Need { return Need{grant: "hostNetwork", what: "the host's network"} }

// The needs below take "" for what is not known before the run. That is refused at once
// only if no value could be granted.

// File is the need to read, or also write, a real path.
func File(path string, write bool) Need {
	if write {
		return Need{grant: "write", name: path, what: "writing " + named("the host's files", path)}
	}
	return Need{grant: "read", name: path, what: "reading " + named("the host's files", path)}
}

// Env is the need of a variable of nightherd's environment.
func Env(name string) Need { return Need{grant: "env", name: name, what: named("$env", name)} }

// Credential is the need of a stored credential.
func Credential(name string) Need {
	return Need{grant: "credentials", name: name, what: named("credentials", name)}
}

// Host is the need to reach a host, given as an allow-list gives it. Only a private
// address has to be granted.
func Host(host string) Need {
	return Need{grant: "addresses", name: host, what: named("private addresses", host)}
}

func named(what, name string) string {
	if name == "" {
		return what
	}
	return fmt.Sprintf("%s (%s)", what, name)
}

// Policy is what the operator grants.
type Policy struct {
	Nodes, Env, Credentials  []string
	Read, Write              []string // folders; writing includes reading
	Addresses                egress.Rules
	Unsandboxed, HostNetwork bool

	// Source names where this is settled, for messages.
	Source string
}

// Check refuses a need that is not granted. The nil Policy is not restricted at all.
func (p *Policy) Check(n Need) error {
	if p == nil || p.grants(n) {
		return nil
	}
	return p.Refusal(n)
}

// Refusal returns the error for a need that is not granted.
func (p *Policy) Refusal(n Need) error {
	return guard.Refusef("restricted mode refuses %s; only restricted.%s in %s can grant it", n.what, n.grant, p.Source)
}

func (p *Policy) grants(n Need) bool {
	listed := func(names []string) bool { return slices.Contains(names, n.name) || n.name == "" && len(names) > 0 }
	below := func(dirs []string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool {
			real, err := filepath.EvalSymlinks(dir)
			return n.name == "" || err == nil && taint.Within(real, n.name)
		})
	}
	switch n.grant {
	case "nodes":
		return slices.Contains(p.Nodes, n.name)
	case "unsandboxed":
		return p.Unsandboxed
	case "hostNetwork":
		return p.HostNetwork
	case "read":
		return below(p.Read) || below(p.Write)
	case "write":
		return below(p.Write)
	case "env":
		return listed(p.Env)
	case "credentials":
		return listed(p.Credentials)
	case "addresses":
		rule, err := egress.ParseRule(n.name)
		return p.HostNetwork || err != nil || !rule.IsPrivate() || p.Addresses.Cover(rule)
	}
	return false
}
