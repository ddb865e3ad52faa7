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

// ConnectCommand lets the agent CLIs that a sandboxed command names reach their models as they do in an
// agent step. Each uses the key that keys returns, or else the host's login, and the sandbox
// holds only a placeholder. A command that has no network, or that brings a login of its own,
// is left alone.
//
// The spec must have its Files. The caller must call release afterwards, even after an error.
func (r *Runner) ConnectCommand(
	ctx context.Context, spec *sandbox.Spec, payer budget.Payer, keys func(*Adapter) (*Key, error),
) (release func(), err error) {
	c := &commandAccess{runner: r, spec: spec, env: map[string]string{}, stopServing: func() {}}
	adapters := r.adaptersNeedingAccess(spec)
	if len(adapters) == 0 {
		return c.release, nil
	}
	spec.Gateway = c
	c.address = "http://" + sandbox.GatewayAddress
	if spec.Network == sandbox.Host {
		c.address, c.stopServing, err = serveOnHost(ctx, c)
		if err != nil {
			return c.release, err
		}
	}
	for _, a := range adapters {
		key, err := keys(a)
		if err != nil {
			return c.release, err
		}
		if err := c.connect(ctx, a, &Request{Level: spec.Level, Timeout: spec.Timeout, Payer: payer, Key: key}); err != nil {
			return c.release, err
		}
	}
	maps.Copy(c.env, spec.Env) // the command's own variables win
	spec.Env = c.env
	return c.release, nil
}

// adaptersNeedingAccess returns the CLIs that a command runs and that nightherd can connect to a model.
func (r *Runner) adaptersNeedingAccess(spec *sandbox.Spec) []*Adapter {
	hasNetwork := spec.Network == sandbox.Host || spec.Network == sandbox.Allowlist
	if spec.Level == sandbox.None || !hasNetwork {
		return nil
	}
	named := Among(append([]string{spec.Args[0]}, spec.Programs...))
	return slices.DeleteFunc(named, func(a *Adapter) bool {
		needsArguments := a.connectInShell == nil && a.apis != nil // only its command line can point it at the gateway
		return needsArguments || a.bringsLogin(spec) || !r.sandbox.Shows(a.Binary)
	})
}

// commandAccess is how the agent CLIs in one command reach their models. Their gateways share one address.
type commandAccess struct {
	runner      *Runner
	spec        *sandbox.Spec
	env         map[string]string
	address     string
	stopServing func()
	meters      []*traffic

	// mu guards gateways, since the address may be served before they are all there.
	mu       sync.Mutex
	gateways []*egress.Gateway
}

// connect gives one CLI its login or its gateway, and a place for its conversations.
func (c *commandAccess) connect(ctx context.Context, a *Adapter, req *Request) error {
	r := c.runner
	x, err := r.chooseAccess(ctx, a, req)
	if err != nil || x.authorize == nil {
		return err
	}
	// This has the login's secrets redacted. A failure shows, with its reason, at the first request.
	_, _ = x.authorize(ctx)
	x.login.copyTo(c.spec, c.env)

	in := &invocation{Request: req, sandbox: r.sandbox, access: x, gateway: c.address, env: c.env, files: c.spec.Files}
	meter := r.newTraffic(a, req)
	c.meters = append(c.meters, meter)
	gateway, err := r.gateway(in, meter)
	if err != nil {
		return err
	}
	if gateway != nil {
		in.Mounts = c.spec.Mounts
		if err := a.connectInShell(in); err != nil {
			return err
		}
		c.spec.Mounts = slices.Concat(c.spec.Mounts, in.mounts)
		c.mu.Lock()
		c.gateways = append(c.gateways, gateway)
		c.mu.Unlock()
	}

	// Nothing says which conversation a command will resume, so all commands share one history.
	history := filepath.Join(r.conversations, a.Binary, sharedHistory)
	mount := sandbox.Mount{Source: history, Destination: filepath.Join(sandbox.Home, a.history), Writable: true, Own: true}
	c.spec.Mounts = append(slices.Clip(c.spec.Mounts), mount)
	return os.MkdirAll(history, 0o700)
}

func (c *commandAccess) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	gateways := c.gateways
	c.mu.Unlock()
	for _, gateway := range gateways {
		if gateway.Handles(r) {
			gateway.ServeHTTP(w, r)
			return
		}
	}
	http.NotFound(w, r)
}

// release stops serving, and waits until every call has been charged.
func (c *commandAccess) release() {
	c.stopServing()
	for _, meter := range c.meters {
		meter.end()
	}
}

// bringsLogin reports whether a command sets up the CLI's access itself: it names one of the
// CLI's variables, or mounts the folder with its settings.
func (a *Adapter) bringsLogin(spec *sandbox.Spec) bool {
	words := strings.Join(append(slices.Collect(maps.Keys(spec.Env)), spec.Args...), " ")
	for _, name := range slices.Concat(a.keyVariables(), a.loginVariables) {
		if strings.Contains(words, name) {
			return true
		}
	}
	folder, _, _ := strings.Cut(a.history, "/")
	settings := filepath.Join(sandbox.Home, folder)
	return slices.ContainsFunc(spec.Mounts, func(m sandbox.Mount) bool {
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
		if rule, err := egress.ParseRule(host); err == nil { // any other shows among the refused hosts
			spec.AllowHosts = append(egress.Rules{rule}, spec.AllowHosts...)
		}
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
