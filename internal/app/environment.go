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
	"github.com/nightherd-dev/nightherd/internal/agent/hold"
	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/nodes/command"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// environment is the sandbox, the node types and the loader for the workflows that have one kind of access.
type environment struct {
	services nodes.Services
	loader   *definition.Loader
}

// LoaderFor returns the loader for workflows that have the given access.
func (a *App) LoaderFor(access definition.Access) (*definition.Loader, error) {
	env, err := a.environmentFor(access)
	if err != nil {
		return nil, err
	}
	return env.loader, nil
}

func (a *App) environmentFor(access definition.Access) (*environment, error) {
	key := fmt.Sprintf("%t %q", access.Restricted, access.Mounts)
	a.mu.Lock()
	defer a.mu.Unlock()
	if env := a.environments[key]; env != nil {
		return env, nil
	}
	env, err := a.newEnvironment(access)
	if err != nil {
		return nil, err
	}
	a.environments[key] = env
	return env, nil
}

func (a *App) newEnvironment(access definition.Access) (*environment, error) {
	settings := a.Config
	var grants *policy.Policy
	if access.Restricted {
		grants = settings.Grants
		settings = restrictSettings(settings)
	}
	settings.Code.Pool = a.memory
	settings.Expressions.Pool = a.memory
	commands, err := commandSettings(settings, access.Mounts)
	if err != nil {
		return nil, SettingsError{err}
	}
	runner := sandbox.NewRunner(settings.Sandbox)
	openHolds := func() (hold.Store, error) { return a.OpenStore() }
	services := nodes.Services{
		Sandbox:  runner,
		Agents:   agent.NewRunner(runner, a.Redactor, a.Budget, openHolds, a.Dir.Conversations()),
		Code:     settings.Code,
		Commands: commands,
		Night:    a.nightRunner(access),
		Allowed:  project.Allowances(a.Dir.Allowed()),
	}
	options := engine.Options{
		Redactor:    a.Redactor,
		Expressions: settings.Expressions,
		Memory:      a.memory,
		Variables:   settings.Variables,
		SecretEnv:   settings.Secrets,
		Policy:      grants,
		Wrote:       runner.NoteWritten,
	}
	options.Variables.ResumeURL = a.resumeURLs(settings.PublicURL)
	if access.Restricted {
		services.Dial = restrictedDialer(grants)
		services.Code.Isolate = isolateJavaScript(runner)
		options.Expressions.Isolate = isolateJavaScript(runner)
	}
	loader := &definition.Loader{
		Access: access,
		Types:  slices.Concat(a.programTypes, nodes.All(services)),
		Files:  runner,
		Vault:  a.Vault,
		Engine: options,
	}
	return &environment{services: services, loader: loader}, nil
}

// restrictSettings takes away whatever restricted mode does not grant. The engine refuses what a node
// asks for in so many words, and this holds for what it reaches in any other way.
func restrictSettings(c config.Config) config.Config {
	grants := c.Grants
	c.Variables.Env = maps.Clone(c.Variables.Env)
	maps.DeleteFunc(c.Variables.Env, func(name string, _ any) bool { return grants.Check(policy.Env(name)) != nil })

	c.Sandbox.ForbidUnsandboxed = c.Sandbox.ForbidUnsandboxed || !grants.Unsandboxed
	c.Sandbox.Confine = func(path string, write bool) error { return grants.Check(policy.File(path, write)) }
	c.Sandbox.Ceiling = c.RestrictedCeiling
	c.Sandbox.OnlyPrograms = []string{} // Nil would allow every program.
	for _, adapter := range agent.Adapters() {
		if slices.Contains(grants.Nodes, adapter.Node) {
			c.Sandbox.OnlyPrograms = append(c.Sandbox.OnlyPrograms, adapter.Binary)
		}
	}
	return c
}

// restrictedDialer refuses the private addresses that are not granted. It is nil if all of them are.
func restrictedDialer(grants *policy.Policy) outbound.Dialer {
	if grants.HostNetwork {
		return nil
	}
	guard := egress.NewGuard(grants.Addresses)
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := guard.Dial(ctx, network, address)
		if egress.IsRefusal(err) {
			return nil, grants.Refusal(policy.Host(address))
		}
		return conn, err
	}
}

// isolateJavaScript runs each JavaScript runtime in a sandboxed process of its own.
func isolateJavaScript(runner *sandbox.Runner) func(memory int) io.ReadWriteCloser {
	const processOverhead = 256 << 20
	return func(memory int) io.ReadWriteCloser { return runner.Companion(js.Arg, int64(memory)+processOverhead) }
}

// commandSettings returns those of the Execute Command node. The mounts come from --mount.
func commandSettings(c config.Config, mounts []string) (command.Settings, error) {
	settings := command.Settings{Level: c.CommandLevel, Env: map[string]string{}}
	for name, v := range c.Variables.Env {
		text, isSet := v.(string)
		if !isSet {
			continue
		}
		settings.Env[name] = text
		if slices.Contains(c.Secrets, text) {
			settings.Secrets = append(settings.Secrets, text)
		}
	}
	for i, given := range slices.Concat(mounts, c.CommandMounts) {
		mustExist := i < len(mounts) // The configuration's mounts are for every run, and may come and go.
		mount, err := parseMount(given, mustExist)
		if err != nil {
			return settings, fmt.Errorf("--mount: %w", err)
		}
		if !slices.ContainsFunc(settings.Mounts, func(m sandbox.Mount) bool { return m.Source == mount.Source }) {
			settings.Mounts = append(settings.Mounts, mount)
		}
	}
	return settings, nil
}

// parseMount reads PATH, PATH:rw or PATH:ro.
func parseMount(given string, mustExist bool) (sandbox.Mount, error) {
	given, readOnly := strings.CutSuffix(strings.TrimSuffix(given, ":rw"), ":ro")
	path, err := isolation.HostPath(given)
	if err == nil && mustExist {
		_, err = os.Stat(path)
	}
	return sandbox.Mount{Source: path, Destination: path, Writable: !readOnly}, err
}
