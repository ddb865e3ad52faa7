// Package policy decides what a workflow may do in restricted mode, which is for workflows whose
// author is not trusted. Such a workflow gets nothing of the host, except what the operator grants
// by name.
//
// A node states what it asks for as a [Need], and a [Policy] grants or refuses that.
package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

// Need is one thing of the host's that a node asks for.
type Need struct {
	// Field is the parameter that asks, as in "parameters.a". It is empty for the node
	// as a whole.
	Field string

	// setting is the key, under "restricted" in the configuration, that can grant it.
	setting string
	// name is what that setting must list, such as a path.
	name string
	// description words the need for a message.
	description string
}

// In returns the need as that of a parameter.
func (n Need) In(parameter string) Need {
	n.Field = "parameters." + parameter
	return n
}

// Node is the need of a node that is refused as a whole, for the given reason.
func Node(typ, reason string) Need {
	return Need{setting: "nodes", name: typ, description: fmt.Sprintf("the %s node: %s", typ, reason)}
}

// Unsandboxed is the need of a step that has no sandbox.
func Unsandboxed() Need { return Need{setting: "unsandboxed", description: "a step with no sandbox"} }

// HostNetwork is the need of a step that can reach all that the host can.
func HostNetwork() Need { return Need{setting: "hostNetwork", description: "the host's network"} }

// The needs below take "" for a name that an expression will give. Before the run, such a need is
// refused only if no name could be granted.

// File is the need to read, or also write, a real path.
func File(path string, write bool) Need {
	if write {
		return Need{setting: "write", name: path, description: "writing " + named("the host's files", path)}
	}
	return Need{setting: "read", name: path, description: "reading " + named("the host's files", path)}
}

// Env is the need of a variable of nightherd's environment.
func Env(name string) Need { return Need{setting: "env", name: name, description: named("$env", name)} }

// Credential is the need of a stored credential.
func Credential(name string) Need {
	return Need{setting: "credentials", name: name, description: named("credentials", name)}
}

// Host is the need to reach a host, given as an allow-list gives it. Only a private
// address has to be granted.
func Host(host string) Need {
	return Need{setting: "addresses", name: host, description: named("private addresses", host)}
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
	// RunningTime, if set, is how long all the steps of one execution may take together.
	RunningTime time.Duration

	// Source names the configuration file, for messages.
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
	return guard.Refusef("restricted mode refuses %s; only restricted.%s in %s can grant it", n.description, n.setting, p.Source)
}

func (p *Policy) grants(n Need) bool {
	switch n.setting {
	case "nodes":
		return slices.Contains(p.Nodes, n.name)
	case "unsandboxed":
		return p.Unsandboxed
	case "hostNetwork":
		return p.HostNetwork
	case "read":
		return n.liesIn(p.Read) || n.liesIn(p.Write)
	case "write":
		return n.liesIn(p.Write)
	case "env":
		return n.isAmong(p.Env)
	case "credentials":
		return n.isAmong(p.Credentials)
	case "addresses":
		return p.HostNetwork || p.grantsHost(n.name)
	}
	return false
}

func (p *Policy) grantsHost(host string) bool {
	rule, err := egress.ParseRule(host)
	if err != nil {
		return true // the node refuses what is no host, and says why
	}
	return !rule.IsPrivate() || p.Addresses.Cover(rule)
}

func (n Need) isAmong(names []string) bool {
	if n.name == "" {
		return len(names) > 0
	}
	return slices.Contains(names, n.name)
}

// liesIn reports whether the need's path is in one of the folders.
func (n Need) liesIn(dirs []string) bool {
	if n.name == "" {
		return len(dirs) > 0
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		resolved, err := filepath.EvalSymlinks(dir)
		return err == nil && taint.Within(resolved, n.name)
	})
}
