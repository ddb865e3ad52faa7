package agent

import (
	"context"
	"maps"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// Among returns the adapters of the CLIs that are among the given programs.
func Among(programs []string) []*Adapter {
	return slices.DeleteFunc(Adapters(), func(a *Adapter) bool {
		return !slices.ContainsFunc(programs, func(program string) bool { return path.Base(program) == a.Binary })
	})
}

// Worktrees is the folder, among a CLI's settings, in which it keeps checkouts of projects.
const Worktrees = "worktrees"

// HostConfigs lists where the CLIs keep their settings and logins on this host.
func HostConfigs() (paths []string) {
	for _, a := range Adapters() {
		paths = append(paths, a.hostConfig()...)
	}
	return paths
}

// Lend lets the agent CLIs that a sandboxed command names reach their models as in an
// agent step: with the key that keys gives, or else the host's login, and with only a
// placeholder in the sandbox. It leaves alone a command that has no way to a model, or
// brings a login of its own. The spec must have its Files. Call release afterwards,
// even if it failed.
func (r *Runner) Lend(ctx context.Context, spec *sandbox.Spec, payer budget.Payer, keys func(*Adapter) (*Key, error)) (release func(), err error) {
	release = func() {}
	adapters := slices.DeleteFunc(Among(append([]string{spec.Args[0]}, spec.Programs...)), func(a *Adapter) bool {
		return a.lend == nil && a.apis != nil || a.bringsLogin(spec) || !r.sandbox.Shows(a.Binary)
	})
	if len(adapters) == 0 || spec.Level == sandbox.None || spec.Network != sandbox.Host && spec.Network != sandbox.Allowlist {
		return release, nil
	}
	gateways, address := http.NewServeMux(), "http://"+sandbox.GatewayAddress
	if spec.Gateway = gateways; spec.Network == sandbox.Host {
		if address, release, err = serveOnHost(ctx, gateways); err != nil {
			return release, err
		}
	}
	env := map[string]string{}
	for _, a := range adapters {
		in := &invocation{Request: &Request{Level: spec.Level, Payer: payer}, gateway: address, env: env, files: spec.Files}
		meter, stopServing := r.newTraffic(a, in.Request), release
		release = func() {
			stopServing()
			meter.end()
		}
		if in.Key, err = keys(a); err == nil {
			err = r.lend(ctx, a, in, spec, gateways, meter)
		}
		if err != nil {
			return release, err
		}
	}
	maps.Copy(env, spec.Env)
	spec.Env = env
	return release, nil
}

func (r *Runner) lend(ctx context.Context, a *Adapter, in *invocation, spec *sandbox.Spec, gateways *http.ServeMux, meter *traffic) (err error) {
	if in.access, err = r.chooseAccess(a, in.Request); err != nil || in.access.authorize == nil {
		return err
	}
	_, _ = in.access.authorize(ctx) // which makes its secrets known; a failure shows at the first request
	in.access.login.copyTo(spec, in.env)
	gateway, err := r.gateway(in, meter)
	if gateway != nil {
		a.lend(in)
		for _, path := range slices.Concat(gateway.Paths, gateway.FreePaths) {
			gateways.Handle(path, gateway)
		}
	}
	if err != nil {
		return err
	}
	// Nothing says which conversation a line will resume, so all lines share a history.
	history := filepath.Join(r.conversations, a.Binary, sharedHistory)
	spec.Mounts = append(slices.Clip(spec.Mounts), sandbox.Mount{Source: history, Destination: filepath.Join(sandbox.Home, a.history), Writable: true, Own: true})
	return os.MkdirAll(history, 0o700)
}

// bringsLogin reports whether a command sets up the CLI's access itself.
func (a *Adapter) bringsLogin(spec *sandbox.Spec) bool {
	own := strings.Join(append(slices.Collect(maps.Keys(spec.Env)), spec.Args...), " ")
	settings := filepath.Join(sandbox.Home, strings.Split(a.history, "/")[0])
	return slices.ContainsFunc(slices.Concat(a.keyVariables(), a.loginVariables), func(name string) bool { return strings.Contains(own, name) }) ||
		slices.ContainsFunc(spec.Mounts, func(m sandbox.Mount) bool {
			return m.Destination == sandbox.Home || strings.HasPrefix(m.Destination+"/", settings+"/")
		})
}

// copyTo gives a sandbox what a login needs where it cannot stay outside.
func (l *login) copyTo(spec *sandbox.Spec, env map[string]string) {
	if l == nil {
		return
	}
	maps.Copy(env, l.env)
	for name, content := range l.files {
		spec.Files[filepath.Join(sandbox.Home, name)] = content
	}
	for _, host := range l.hosts {
		rule, _ := egress.ParseRule(host) // an adapter's own
		spec.AllowHosts = append(egress.Rules{rule}, spec.AllowHosts...)
	}
}

// serveOnHost serves a gateway on the host's loopback, for a step that shares that.
func serveOnHost(ctx context.Context, gateway http.Handler) (url string, stop func(), err error) {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", func() {}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var server sync.WaitGroup
	server.Go(func() { egress.Serve(ctx, l, gateway) })
	return "http://" + l.Addr().String(), func() {
		cancel()
		server.Wait()
	}, nil
}
