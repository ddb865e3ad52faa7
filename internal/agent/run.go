package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent/hold"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

const versionTimeout = 20 * time.Second

// Runner runs turns. It is safe for concurrent use.
type Runner struct {
	sandbox       *sandbox.Runner
	redactor      *secret.Redactor
	keeper        *budget.Keeper
	openHolds     func() (hold.Store, error)
	conversations string
}

// NewRunner returns a runner that keeps conversations in the given folder.
func NewRunner(
	s *sandbox.Runner, redactor *secret.Redactor, keeper *budget.Keeper, openHolds func() (hold.Store, error), conversations string,
) *Runner {
	return &Runner{sandbox: s, redactor: redactor, keeper: keeper, openHolds: openHolds, conversations: conversations}
}

// Run runs one turn. A turn that fails, or is refused, still has a result; an error means
// that the CLI could not be started, or that ctx ended.
func (r *Runner) Run(ctx context.Context, a *Adapter, req Request) (*Result, error) {
	in, err := r.invoke(ctx, a, &req)
	if err != nil {
		return nil, err
	}
	meter := r.newTraffic(a, &req)
	gateway, err := r.gateway(in, meter)
	if err != nil {
		return nil, err
	}
	v := &verdict{adapter: a, request: &req, turn: &turn{}, result: &Result{Auth: in.access.mode}}
	if v.fault = r.admit(ctx, a, in, gateway); v.fault.kind == "" {
		err = r.converse(ctx, v, in, gateway, meter)
	}
	switch {
	case errors.Is(err, errNoSession):
		v.fault = fault{kind: KindSession, words: err.Error()}
	case err != nil:
		return nil, err
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	if v.judge(); v.result.Kind == KindVersionMismatch {
		version, _ := r.Version(ctx, a, req.Level) // the mismatch is the news
		v.result.Problem = v.mismatch(cmp.Or(version, "(version unknown)"))
	}
	spent, err := r.keeper.Spent(ctx, req.Payer)
	if err != nil {
		req.warn("what the agent has spent cannot be read: %v", err)
	} else if spent.Total() > 0 {
		v.result.Usage = &spent.Usage
	}
	if spent.Calls > 0 && spent.Unpriced == 0 {
		v.result.Cost = &spent.USD
	}
	return v.result, nil
}

// invoke finds the turn's place and its way to a model.
func (r *Runner) invoke(ctx context.Context, a *Adapter, req *Request) (_ *invocation, err error) {
	in := &invocation{Request: req, sandbox: r.sandbox, dirAsGiven: req.Dir, args: []string{a.Binary}, env: map[string]string{}, files: map[string][]byte{}}
	if req.Dir, err = filepath.EvalSymlinks(req.Dir); err != nil {
		return nil, err
	}
	if in.top, in.place = RepositoryRoot(req.Dir), req.Dir; req.Workspace != nil {
		in.place = req.Workspace.Place
	}
	if _, err := r.sandbox.Admit(in.top, false); err != nil {
		in.top = req.Dir
	}
	if in.access, err = r.chooseAccess(ctx, a, req); err != nil {
		return nil, err
	}
	if in.access.login != nil {
		// Renewing now keeps unsandboxed CLIs from racing to. A failure shows,
		// with its reason, at the first request.
		_, _ = in.access.authorize(ctx)
	}
	return in, nil
}

// admit returns what is known to keep the turn from starting. A CLI that has no login
// still runs where it says so itself, at once.
func (r *Runner) admit(ctx context.Context, a *Adapter, in *invocation, gateway *egress.Gateway) fault {
	switch {
	case gateway != nil:
		if err := r.keeper.Admit(ctx, in.Payer); err != nil {
			return budgetFault(err)
		}
		return fault{}
	case in.access.mode == authNone && in.Level != sandbox.None && a.apis != nil && !a.startsWithoutLogin:
		return fault{kind: KindAuth, words: "it has no key and no login"}
	}
	return r.admitUnmetered(ctx, a, in.Request)
}

// converse runs the CLI within its conversation, and gathers the evidence for a verdict.
func (r *Runner) converse(ctx context.Context, v *verdict, in *invocation, gateway *egress.Gateway, meter *traffic) error {
	a, t := v.adapter, v.turn
	c, err := openConversation(ctx, filepath.Join(r.conversations, a.Binary), in.SessionID, in.place)
	if err != nil {
		return err
	}
	defer func() {
		if c.close(t.sessionID) == nil { // or else the work is done, but it cannot be resumed
			v.result.SessionID = t.sessionID
		}
	}()
	in.resumable, in.began, in.history = c.known, c.before.Dir, c.history()
	in.name = func(id string) {
		// A CLI may name a conversation only to say that it has no such one.
		if t.sessionID = id; (in.SessionID == "" || c.known) && c.file(id) && in.Started != nil {
			in.Started(id)
		}
		if in.Level == sandbox.None {
			in.history = c.history()
		}
	}

	defer in.removeTempDirs()
	var spec sandbox.Spec
	release := func() {}
	if in.Level == sandbox.None {
		spec, release, err = unsandboxed(ctx, a, in, gateway)
	} else {
		spec, err = sandboxed(a, in, gateway, c)
	}
	if err != nil {
		release()
		return err
	}
	stopSharing, err := in.shareDirectLogin(ctx, &spec)
	defer stopSharing()
	if err != nil {
		release()
		return err
	}
	maps.Copy(spec.Env, in.env)
	maps.Copy(spec.Env, in.Env)
	spec.Programs = append(spec.Programs, in.programs...)
	spec.Args, spec.Stdin = in.args, strings.NewReader(in.stdin)
	a.skipLaunchers(&spec, in)
	spec.Level, spec.Dir, spec.Timeout, spec.Limits = in.Level, in.Dir, in.Timeout, in.Limits
	for _, server := range in.MCPServers {
		if t.servers = append(t.servers, server.Name); server.Command != "" {
			spec.Programs = append(spec.Programs, server.Command)
		}
	}
	if in.Workspace != nil {
		in.Workspace.Enter(&spec)
	}

	result, stray, err := r.watch(ctx, &watcher{adapter: a, request: in.Request, turn: t, traffic: meter, named: in.name}, spec)
	release()
	calls, fault := meter.end()
	if err != nil {
		return err
	}
	if a.readText != nil && meter.unanswered && !result.Process.Stopped && !result.Process.TimedOut { // Continue stops at a command that it dislikes, and exits 0
		t.final, t.denied = true, []string{"a tool"}
	}
	result.Auth = v.result.Auth
	if v.result, v.stray, v.fault = result, stray, fault; gateway != nil {
		v.lastCall = gateway.Last()
	}
	if usage, cost := c.ownShare(a, t); calls == 0 && (usage != nil || gateway == nil) {
		r.chargeTurn(ctx, a, in.Request, cmp.Or(in.Model, t.model, "unknown"), usage, cost)
	}
	return nil
}

// skipLaunchers has a sandboxed turn start the CLI's real program, without a version manager or
// a script in between. It does not if the step has a PATH of its own to find the CLI on. The
// sandbox still shows the CLI under its name, for the agent's own commands.
func (a *Adapter) skipLaunchers(spec *sandbox.Spec, in *invocation) {
	if in.Level == sandbox.None || in.Env["PATH"] != "" {
		return
	}
	command := in.sandbox.RealCommand(a.Binary)
	if a.launched != nil {
		path, _ := exec.LookPath(command[len(command)-1]) // The sandbox reports that it is missing.
		if program := a.launched(path); program != "" {
			command = []string{program}
		}
	}
	spec.Args = slices.Concat(command, spec.Args[1:])
	spec.Programs = append(spec.Programs, a.Binary)
}

func sandboxed(a *Adapter, in *invocation, gateway *egress.Gateway, c *conversation) (sandbox.Spec, error) {
	spec := sandbox.Spec{Env: map[string]string{}, Network: sandbox.Allowlist, AllowHosts: in.AllowHosts, Files: in.files}
	in.filesDir, in.history = "/run/nightherd", filepath.Join(sandbox.Home, a.history)
	if gateway != nil {
		spec.Gateway, in.gateway = gateway, "http://"+sandbox.GatewayAddress
	}
	in.access.login.copyTo(&spec, in.env)
	if err := a.command(in); err != nil {
		return spec, err
	}

	spec.Mounts = append([]sandbox.Mount{
		{Source: in.dirAsGiven, Destination: in.Dir, Writable: true},
		{Source: c.history(), Destination: in.history, Writable: true, Own: true},
	}, slices.Concat(worktreeMounts(in.Dir, in.GitWritable), in.Mounts, in.mounts)...)
	if !in.GitWritable { // the host's git runs what its hooks and config say
		spec.ReadOnly = []string{filepath.Join(in.Dir, ".git"), filepath.Join(in.top, ".git")}
	} else {
		ShareGitIdentity(&spec)
	}
	if spec.Hidden, spec.Spared = HostConfigs(), Worktrees; in.Workspace != nil {
		return spec, coverInWorkspace(&spec, in, c.dir)
	}
	spec.Hidden = append(spec.Hidden, in.hidden...)
	spec.RunsAgent = true // This hides .env files, which a workspace leaves out by itself.
	spec.ScratchDir = in.OutputDir
	return spec, nil
}

// unsandboxed prepares a turn on the host. Call release afterwards, even if it
// failed.
func unsandboxed(ctx context.Context, a *Adapter, in *invocation, gateway *egress.Gateway) (_ sandbox.Spec, release func(), err error) {
	spec := sandbox.Spec{Env: in.access.unsandboxedEnvironment(), Network: sandbox.Host}
	stopServing := func() {}
	release = func() {
		stopServing()
		for path := range in.files {
			_ = os.Remove(path) // only this user can read it
		}
		_ = os.RemoveAll(in.filesDir)
	}
	if in.filesDir, err = os.MkdirTemp("", "nightherd-agent-"); err != nil {
		return spec, release, err
	}
	if gateway != nil {
		if in.gateway, stopServing, err = serveOnHost(ctx, gateway); err != nil {
			return spec, release, err
		}
		delete(spec.Env, "CLAUDE_CODE_OAUTH_TOKEN")
		bypassProxyForLoopback(spec.Env)
	}
	err = a.command(in)
	for path, content := range in.files {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
	}
	return spec, release, err
}

// Version asks the CLI for its version, at the given level of isolation.
func (r *Runner) Version(ctx context.Context, a *Adapter, level sandbox.Level) (string, error) {
	out := capture.New("", r.redactor)
	process, err := r.sandbox.Run(ctx, sandbox.Spec{Args: []string{a.Binary, "--version"}, Stdout: out, Level: level, Network: offline(level), Timeout: versionTimeout})
	if err != nil {
		return "", err
	}
	printed, err := out.Finish()
	for word := range strings.FieldsSeq(printed.Text) {
		if word = strings.TrimPrefix(word, "v"); strings.Contains(word, ".") && word[0] >= '0' && word[0] <= '9' {
			return strings.TrimSuffix(word, "."), nil
		}
	}
	return "", errors.Join(err, fmt.Errorf("`%s --version` gave no version (exit code %d)", a.Binary, process.ExitCode))
}

func offline(level sandbox.Level) sandbox.Network {
	if level == sandbox.None {
		return sandbox.Host
	}
	return sandbox.Isolated
}
