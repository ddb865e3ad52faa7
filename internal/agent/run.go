package agent

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/agent/hold"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// Runner runs turns. It is safe for concurrent use.
type Runner struct {
	sandbox       *sandbox.Runner
	redactor      *secret.Redactor
	keeper        *budget.Keeper
	openHolds     func() (hold.Store, error)
	conversations string
	// reached has, as its keys, the base URL of each API that has answered a turn.
	reached sync.Map
}

// NewRunner returns a runner that keeps conversations in the given folder.
func NewRunner(
	s *sandbox.Runner, redactor *secret.Redactor, keeper *budget.Keeper, openHolds func() (hold.Store, error), conversations string,
) *Runner {
	return &Runner{sandbox: s, redactor: redactor, keeper: keeper, openHolds: openHolds, conversations: conversations}
}

// turnRun is one start of a CLI, with all that the runner sets up around it.
type turnRun struct {
	runner  *Runner
	adapter *Adapter
	in      *invocation
	// gateway is nil if the CLI goes to its model by itself.
	gateway      *egress.Gateway
	meter        *traffic
	conversation *conversation
	// verdict gathers the evidence, and holds the result.
	verdict *verdict
}

// runOnce starts the CLI once, and judges how that went. A turn that fails or is refused still
// has a result. An error means that the CLI could not be started, or that ctx ended.
func (r *Runner) runOnce(ctx context.Context, a *Adapter, req Request) (*Result, error) {
	run, err := r.prepare(ctx, a, &req)
	if err != nil {
		return nil, err
	}
	v := run.verdict
	v.fault = run.admit(ctx)
	if v.fault.kind == "" {
		err = run.converse(ctx)
	}
	switch {
	case errors.Is(err, errNoSession):
		v.fault = fault{kind: KindSession, words: err.Error()}
	case err != nil:
		return nil, err
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}

	v.judge()
	// A turn that was refused, or whose CLI failed before it named the conversation, has left that as it was.
	if v.result.SessionID == "" && v.result.Kind != "" && v.result.Kind != KindSession && r.Knows(a, req.SessionID) {
		v.result.SessionID = req.SessionID
	}
	if v.result.Kind == KindVersionMismatch {
		v.result.Problem = v.mismatch(cmp.Or(run.in.askVersion(), "(version unknown)"))
	}
	run.addSpending(ctx)
	return v.result, nil
}

// prepare finds where the turn works and how it reaches its model.
func (r *Runner) prepare(ctx context.Context, a *Adapter, req *Request) (*turnRun, error) {
	in, err := r.newInvocation(a, req)
	if err != nil {
		return nil, err
	}
	in.askVersion = func() string {
		version, _ := r.Version(ctx, a, req.Level) // The turn itself shows why a CLI does not start.
		return version
	}
	in.access, err = r.chooseAccess(ctx, a, req)
	if err != nil {
		return nil, AccessError{Err: err}
	}
	if in.access.login != nil {
		// Renewing the login now keeps unsandboxed CLIs from racing each other to do so.
		// A failure shows, with its reason, at the first request.
		_, _ = in.access.authorize(ctx)
	}
	meter := r.newTraffic(a, req)
	gateway, err := r.gateway(in, meter)
	if err != nil {
		return nil, AccessError{Err: err}
	}
	v := &verdict{adapter: a, request: req, turn: &turn{}, result: &Result{Auth: in.access.mode}}
	return &turnRun{runner: r, adapter: a, in: in, gateway: gateway, meter: meter, verdict: v}, nil
}

// newInvocation also resolves the symbolic links in the request's folder.
func (r *Runner) newInvocation(a *Adapter, req *Request) (*invocation, error) {
	dir, err := filepath.EvalSymlinks(req.Dir)
	if err != nil {
		return nil, err
	}
	in := &invocation{
		Request:    req,
		sandbox:    r.sandbox,
		dirAsGiven: req.Dir,
		top:        RepositoryRoot(dir),
		place:      dir,
		args:       []string{a.Binary},
		env:        map[string]string{},
		files:      map[string][]byte{},
	}
	req.Dir = dir
	if req.Workspace != nil {
		in.place = req.Workspace.Place
	}
	// Nothing is read from the rest of a repository that the step would not be allowed to mount.
	if _, err := r.sandbox.Admit(in.top, false); err != nil {
		in.top = dir
	}
	return in, nil
}

// admit returns the fault that keeps the turn from starting, if one is known. A CLI that has no
// login is still started if it would say so itself, at once.
func (run *turnRun) admit(ctx context.Context) fault {
	a, in := run.adapter, run.in
	if run.gateway != nil {
		if err := run.runner.keeper.Admit(ctx, in.Payer); err != nil {
			return budgetFault(err)
		}
		return fault{}
	}
	needsLogin := in.Level != sandbox.None && a.apis != nil && !a.startsWithoutLogin
	if needsLogin && in.access.mode == authNone {
		return fault{kind: KindAuth, words: "it has no key and no login"}
	}
	return run.runner.admitUnmetered(ctx, a, in.Request)
}

// converse runs the CLI within its conversation, and gathers the evidence for a verdict.
func (run *turnRun) converse(ctx context.Context) error {
	in, v := run.in, run.verdict
	c, err := openConversation(ctx, filepath.Join(run.runner.conversations, run.adapter.Binary), in.SessionID, in.place)
	if err != nil {
		return err
	}
	defer func() {
		// After an error here the work is still done, but it cannot be continued.
		if c.close(v.turn.sessionID) == nil {
			v.result.SessionID = v.turn.sessionID
		}
	}()
	run.conversation = c
	in.resumable = c.known
	in.firstDir = c.before.Dir
	in.history = c.history()
	in.setSessionID = run.nameConversation

	err = run.runCLI(ctx)
	in.cleanUp() // This closes the gateway, so that the meter can end.
	calls, fault := run.meter.end()
	if err != nil {
		return err
	}
	v.fault = fault
	if run.gateway != nil {
		v.lastCall = run.gateway.Last()
		if run.gateway.Reached() {
			run.runner.reached.Store(in.access.url, true)
		}
	}
	run.noticeUnansweredToolCall()

	// If the gateway saw no call, the only record of the spending is the CLI's own.
	usage, cost := c.ownShare(run.adapter, v.turn)
	neverBegan := v.turn.events == 0 && run.adapter.readText == nil && saysBadArguments(v.complaint())
	if calls == 0 && !neverBegan && (usage != nil || run.gateway == nil) {
		run.runner.chargeTurn(ctx, run.adapter, in.Request, cmp.Or(in.Model, v.turn.model, "unknown"), usage, cost)
	}
	return nil
}

// runCLI starts the CLI, and reads its events until it ends.
func (run *turnRun) runCLI(ctx context.Context) error {
	in, v := run.in, run.verdict
	spec, err := run.spec(ctx)
	if err != nil {
		return err
	}
	for _, server := range in.MCPServers {
		v.turn.servers = append(v.turn.servers, server.Name)
	}
	w := &watcher{adapter: run.adapter, request: in.Request, turn: v.turn, traffic: run.meter, named: in.setSessionID}
	result, stray, err := run.runner.watch(ctx, w, spec)
	if err != nil {
		return err
	}
	result.Auth = v.result.Auth
	v.result = result
	v.stray = stray
	return nil
}

// nameConversation stores the conversation under its id, as soon as that is known.
func (run *turnRun) nameConversation(id string) {
	in, c := run.in, run.conversation
	run.verdict.turn.sessionID = id
	// A CLI may repeat an id only to say that it has no such conversation.
	isUnknown := in.SessionID != "" && !c.known
	if !isUnknown {
		filed := c.file(id)
		if filed && in.Started != nil {
			in.Started(id)
		}
	}
	if in.Level == sandbox.None {
		in.history = c.history() // The folder has moved.
	}
}

// noticeUnansweredToolCall finds that a CLI which prints only prose has exited while the model was
// asking for a tool. Continue does that at a command that it finds dangerous, and exits with 0.
func (run *turnRun) noticeUnansweredToolCall() {
	process := run.verdict.result.Process
	exitedByItself := !process.Stopped && !process.TimedOut
	if run.adapter.readText != nil && run.meter.unanswered && exitedByItself {
		run.verdict.turn.final = true
		run.verdict.turn.denied = []string{"a tool"}
	}
}

// addSpending puts into the result what the payer's item has spent in all its turns.
func (run *turnRun) addSpending(ctx context.Context) {
	spent, err := run.runner.keeper.Spent(ctx, run.in.Payer)
	if err != nil {
		run.in.warn("what the agent has spent cannot be read: %v", err)
		return
	}
	result := run.verdict.result
	if spent.Total() > 0 {
		result.Usage = &spent.Usage
	}
	if spent.Calls > 0 && spent.Unpriced == 0 {
		result.Cost = &spent.USD
	}
}
