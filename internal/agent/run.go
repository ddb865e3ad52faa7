package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/capture"
	"github.com/nightherd-dev/nightherd/internal/egress"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// lingerFor is how long a CLI may take to exit after its final event.
	lingerFor = 5 * time.Second

	versionTimeout = 20 * time.Second
)

// Runner runs turns. It is safe for concurrent use.
type Runner struct {
	sandbox       *sandbox.Runner
	redactor      *secret.Redactor
	conversations string
}

// NewRunner returns a runner that keeps conversations in the given folder.
func NewRunner(s *sandbox.Runner, redactor *secret.Redactor, conversations string) *Runner {
	return &Runner{sandbox: s, redactor: redactor, conversations: conversations}
}

// Run runs one turn. A turn that fails still has a result; an error means that
// the CLI did not run, or that ctx ended.
func (r *Runner) Run(ctx context.Context, a *Adapter, req Request) (result *Result, err error) {
	in := &invocation{Request: &req, args: []string{a.Binary}, env: map[string]string{}, files: map[string][]byte{}}
	in.dirAsGiven = req.Dir
	if req.Dir, err = filepath.EvalSymlinks(req.Dir); err != nil {
		return nil, err
	}
	in.top = RepositoryRoot(req.Dir)
	if _, err := r.sandbox.Admit(in.top, false); err != nil {
		in.top = req.Dir
	}
	if in.access, err = r.chooseAccess(a, &req); err != nil {
		return nil, err
	}
	if in.access.login != nil {
		// Renewing now keeps unsandboxed CLIs from racing to. A failure shows,
		// with its reason, at the first request.
		_, _ = in.access.authorize(ctx)
	}
	gateway, err := r.gateway(a, in)
	if err != nil {
		return nil, err
	}
	c, err := openConversation(ctx, filepath.Join(r.conversations, a.Binary), req.SessionID)
	if err != nil {
		return nil, err
	}
	t := &turn{}
	defer func() {
		if closeErr := c.close(t.sessionID); closeErr != nil && result != nil {
			result.SessionID = "" // the work is done, but it cannot be resumed
		}
	}()
	in.resumable = c.known

	var spec sandbox.Spec
	if req.Level == sandbox.None {
		var release func()
		spec, release, err = unsandboxed(ctx, a, in, gateway)
		defer release()
	} else {
		spec, err = sandboxed(a, in, gateway, c)
	}
	if err != nil {
		return nil, err
	}
	maps.Copy(spec.Env, in.env)
	maps.Copy(spec.Env, req.Env)
	spec.Args, spec.Stdin = in.args, strings.NewReader(in.stdin)
	spec.Level, spec.Dir, spec.Timeout, spec.Limits = req.Level, req.Dir, req.Timeout, req.Limits
	if req.Workspace != nil {
		req.Workspace.Enter(&spec)
	}

	result, stray, err := r.watch(ctx, a, &req, spec, t)
	if err != nil {
		return nil, err
	}
	result.Auth, result.SessionID = in.access.mode, t.sessionID
	result.Usage, result.Cost = c.ownShare(a, t)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	v := verdict{adapter: a, request: &req, turn: t, result: result, stray: stray}
	if gateway != nil {
		v.lastCall = gateway.Last()
	}
	if v.judge(); result.Kind == KindVersionMismatch {
		version, _ := r.Version(ctx, a, req.Level) // the mismatch is the news
		result.Problem = v.mismatch(cmp.Or(version, "(version unknown)"))
	}
	return result, nil
}

// gateway returns the step's way to its model, or nil if the CLI goes there
// itself: with the host's login and no sandbox, or because it must.
func (r *Runner) gateway(a *Adapter, in *invocation) (*egress.Gateway, error) {
	if a.api.url == "" || in.Level == sandbox.None && in.Key == nil && !in.KeyFromEnv {
		return nil, nil
	}
	upstream, err := url.Parse(in.access.url)
	if err != nil || upstream.Host == "" {
		return nil, fmt.Errorf("%s is not a URL", a.api.urlVariable)
	}
	in.placeholder = "nightherd-placeholder-" + rand.Text()
	g := &egress.Gateway{Upstream: upstream, Authorize: in.access.authorize, Placeholder: in.placeholder, Redactor: r.redactor}
	if g.Authorize != nil {
		g.Paths = a.api.paths
	}
	return g, nil
}

func sandboxed(a *Adapter, in *invocation, gateway *egress.Gateway, c *conversation) (sandbox.Spec, error) {
	spec := sandbox.Spec{Env: map[string]string{}, Network: sandbox.Allowlist, AllowHosts: in.AllowHosts, Files: in.files}
	in.filesDir = "/run/nightherd"
	if gateway != nil {
		spec.Gateway, in.gateway = gateway, "http://"+sandbox.GatewayAddress
	}
	in.access.login.copyTo(&spec)
	if err := a.command(in); err != nil {
		return spec, err
	}

	spec.Mounts = append([]sandbox.Mount{
		{Source: in.dirAsGiven, Destination: in.Dir, Writable: true},
		{Source: c.history(), Destination: filepath.Join(sandbox.Home, a.history), Writable: true, Own: true},
	}, append(worktreeMounts(in.Dir, in.GitWritable), in.Mounts...)...)
	if !in.GitWritable { // the host's git runs what its hooks and config say
		spec.ReadOnly = []string{filepath.Join(in.Dir, ".git"), filepath.Join(in.top, ".git")}
	} else {
		ShareGitIdentity(&spec)
	}
	spec.Hidden = append(HostConfigs(), in.hidden...)
	return spec, nil
}

// unsandboxed prepares a turn on the host. Call release afterwards, even if it
// failed.
func unsandboxed(ctx context.Context, a *Adapter, in *invocation, gateway *egress.Gateway) (_ sandbox.Spec, release func(), err error) {
	spec := sandbox.Spec{Env: hostEnvironment(), Network: sandbox.Host}
	stopServing := func() {}
	release = func() {
		stopServing()
		_ = os.RemoveAll(in.filesDir) // it is in the system's temporary folder
	}
	if in.filesDir, err = os.MkdirTemp("", "nightherd-agent-"); err != nil {
		return spec, release, err
	}
	if gateway != nil {
		if in.gateway, stopServing, err = serveOnHost(ctx, gateway); err != nil {
			return spec, release, err
		}
		delete(spec.Env, "CLAUDE_CODE_OAUTH_TOKEN")
		direct := strings.TrimSuffix("127.0.0.1,"+cmp.Or(spec.Env["NO_PROXY"], spec.Env["no_proxy"]), ",")
		spec.Env["NO_PROXY"], spec.Env["no_proxy"] = direct, direct
	}
	err = a.command(in)
	for path, content := range in.files {
		err = errors.Join(err, os.WriteFile(path, content, 0o600))
	}
	return spec, release, err
}

// watch runs the CLI, reading its events into t as they come. It also returns the
// output that was no event.
func (r *Runner) watch(ctx context.Context, a *Adapter, req *Request, spec sandbox.Spec, t *turn) (_ *Result, stray string, _ error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	var linger *time.Timer
	events := &lines{event: func(event *value.Object) {
		activity, tokens := t.activity, t.liveTokens
		t.events++
		if a.read(event, t); req.Event != nil {
			req.Event(event)
		}
		if t.final && linger == nil {
			linger = time.AfterFunc(lingerFor, stop)
		} else if !t.final && linger != nil {
			linger.Stop()
			linger = nil
		}
		if req.Progress != nil && (activity != t.activity || tokens != t.liveTokens) {
			req.Progress(t.activity, t.liveTokens)
		}
	}}
	stdout := capture.NewLog(filepath.Join(req.OutputDir, "transcript.jsonl"), r.redactor, events)
	stderr := capture.New(filepath.Join(req.OutputDir, "stderr"), r.redactor)
	spec.Stdout, spec.Stderr = stdout, stderr

	process, err := r.sandbox.Run(running, spec)
	transcript, stdoutErr := stdout.Finish()
	complaints, stderrErr := stderr.Finish()
	if events.flush(); linger != nil {
		linger.Stop()
	}
	if err := cmp.Or(err, stdoutErr, stderrErr); err != nil {
		return nil, "", err
	}
	return &Result{Process: process, Stderr: complaints, Transcript: transcript.File}, events.stray.String(), nil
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
			return word, nil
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
