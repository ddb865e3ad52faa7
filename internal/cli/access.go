package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/egress"
	"github.com/nightherd-dev/nightherd/internal/js"
	"github.com/nightherd-dev/nightherd/internal/nodes/command"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/policy"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// accessFlags say how much of the host a workflow has.
type accessFlags struct {
	restricted bool
	mounts     []string
}

func (f *accessFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.restricted, "restricted", false, "for a workflow whose author you do not trust: refuse all that reaches the host or its secrets")
	cmd.Flags().StringArrayVar(&f.mounts, "mount", nil, "a further folder for Execute Command's lines: `PATH` to let them write it, or PATH:ro")
}

func (f *accessFlags) key() string { return fmt.Sprintf("%t %q", f.restricted, f.mounts) }

// companionMemory is what the process around a JavaScript runtime may use beside it.
const companionMemory = 256 << 20

// restrict takes from the app whatever the policy does not grant. The engine refuses what
// a node asks for in so many words; this holds for what it reaches in any other way.
func (a *app) restrict() {
	a.grants = a.config.Grants
	maps.DeleteFunc(a.config.Variables.Env, func(name string, _ any) bool { return a.grants.Check(policy.Env(name)) != nil })

	a.config.Policy.ForbidUnsandboxed = a.config.Policy.ForbidUnsandboxed || !a.grants.Unsandboxed
	a.config.Policy.Confine = func(path string, write bool) error { return a.grants.Check(policy.File(path, write)) }
	a.config.Policy.OnlyPrograms = []string{}
	for _, adapter := range agent.Adapters() {
		if slices.Contains(a.grants.Nodes, adapter.Node) {
			a.config.Policy.OnlyPrograms = append(a.config.Policy.OnlyPrograms, adapter.Binary)
		}
	}

	isolate := func(memory int) io.ReadWriteCloser { return a.Sandbox.Companion(js.Arg, int64(memory)+companionMemory) }
	a.Code.Isolate, a.config.Expressions.Isolate = isolate, isolate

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

func (a *app) commandSettings(flags []string) (command.Settings, error) {
	settings := command.Settings{Level: a.config.CommandLevel, Env: map[string]string{}}
	for name, v := range a.config.Variables.Env {
		if text, set := v.(string); set {
			settings.Env[name], settings.HasSecrets = text, settings.HasSecrets || slices.Contains(a.config.Secrets, text)
		}
	}
	for i, given := range slices.Concat(flags, a.config.CommandMounts) {
		given, readOnly := strings.CutSuffix(strings.TrimSuffix(given, ":rw"), ":ro")
		path, err := isolation.HostPath(given)
		if err == nil && i < len(flags) {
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
