package app

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/nodes/command"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
)

// Access says how much of the host a workflow has.
type Access struct {
	Restricted bool
	// Mounts are further folders for Execute Command's lines, each as PATH or PATH:ro.
	Mounts []string
}

func (a Access) key() string { return fmt.Sprintf("%t %q", a.Restricted, a.Mounts) }

// companionMemory is what the process around a JavaScript runtime may use beside it.
const companionMemory = 256 << 20

// restrict takes from the app whatever the policy does not grant. The engine refuses what
// a node asks for in so many words; this holds for what it reaches in any other way.
func (a *App) restrict() {
	a.grants = a.Config.Grants
	maps.DeleteFunc(a.Config.Variables.Env, func(name string, _ any) bool { return a.grants.Check(policy.Env(name)) != nil })

	a.Config.Policy.ForbidUnsandboxed = a.Config.Policy.ForbidUnsandboxed || !a.grants.Unsandboxed
	a.Config.Policy.Confine = func(path string, write bool) error { return a.grants.Check(policy.File(path, write)) }
	a.Config.Policy.OnlyPrograms = []string{}
	for _, adapter := range agent.Adapters() {
		if slices.Contains(a.grants.Nodes, adapter.Node) {
			a.Config.Policy.OnlyPrograms = append(a.Config.Policy.OnlyPrograms, adapter.Binary)
		}
	}

	isolate := func(memory int) io.ReadWriteCloser { return a.Sandbox.Companion(js.Arg, int64(memory)+companionMemory) }
	a.Code.Isolate, a.Config.Expressions.Isolate = isolate, isolate

	if guard := egress.NewGuard(a.grants.Addresses); !a.grants.HostNetwork {
		a.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := guard.Dial(ctx, network, address)
			if egress.IsRefusal(err) {
				err = a.grants.Refusal(policy.Host(address))
			}
			return conn, err
		}
	}
}

func (a *App) commandSettings(mounts []string) (command.Settings, error) {
	settings := command.Settings{Level: a.Config.CommandLevel, Env: map[string]string{}}
	for name, v := range a.Config.Variables.Env {
		text, set := v.(string)
		if !set {
			continue
		}
		settings.Env[name] = text
		if slices.Contains(a.Config.Secrets, text) {
			settings.Secrets = append(settings.Secrets, text)
		}
	}
	for i, given := range slices.Concat(mounts, a.Config.CommandMounts) {
		given, readOnly := strings.CutSuffix(strings.TrimSuffix(given, ":rw"), ":ro")
		path, err := isolation.HostPath(given)
		if err == nil && i < len(mounts) {
			_, err = os.Stat(path)
		}
		if err != nil {
			return settings, fmt.Errorf("--mount: %w", err)
		}
		if !slices.ContainsFunc(settings.Mounts, func(m sandbox.Mount) bool { return m.Source == path }) {
			settings.Mounts = append(settings.Mounts, sandbox.Mount{Source: path, Destination: path, Writable: !readOnly})
		}
	}
	return settings, nil
}
