package cloudcli

import (
	"context"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// ApprovalPolicy says what to do when an agent asks for permission to use a tool.
type ApprovalPolicy string

// These are the approval policies. An empty policy means AbortAndReturn.
const (
	AbortAndReturn ApprovalPolicy = "abort"
	Approve        ApprovalPolicy = "approve"
	Deny           ApprovalPolicy = "deny"
	Ask            ApprovalPolicy = "ask"
)

// Asker asks a person to decide a request for permission. A denial may come with a reason, which
// is passed on to the agent. An Asker must return when ctx ends.
type Asker func(ctx context.Context, id, tool string, input any) (approved bool, reason string, _ error)

// handlePermissionRequest applies the approval policy to a request for permission.
func (f *follower) handlePermissionRequest(request any) {
	// A run that is being aborted gets no more answers. If a request caused the abort, further
	// requests are still recorded below.
	if f.abort.status != "" && f.abort.status != ApprovalRequired {
		return
	}
	switch {
	case f.policy == Ask && !isQuestion(request):
		f.askPerson(request)
	case f.policy == Approve || f.policy == Deny || f.policy == Ask:
		f.socket.send(f.respond(request, f.policy == Approve))
	default:
		f.recordPermission(request, "aborted")
		f.agentStarted = true
		reason := "the agent asked for permission to use " + Text(request, "toolName") + ", so the run was aborted"
		f.requestAbort(ApprovalRequired, reason)
	}
}

// isQuestion reports whether a request for permission is really a question for the user.
func isQuestion(request any) bool { return Text(request, "toolName") == "AskUserQuestion" }

// respond records the decision on a request for permission, and returns the frame that tells the server.
func (r *recorder) respond(request any, approve bool) *value.Object {
	frame := value.NewObject("type", "chat.permission-response", "requestId", Text(request, "requestId"), "allow", false)
	decision := "denied"
	switch {
	case isQuestion(request):
		// A question is always denied. Allowing it would give the agent an empty answer, as if a person had given it.
		frame.Set("message", "Nobody is there to answer. Go on as you think best, and say what you assumed.")
	case approve:
		frame.Set("allow", true)
		decision = "approved"
	default:
		frame.Set("message", "The workflow's approval policy denies this.")
	}
	r.recordPermission(request, decision)
	return frame
}

// approvals tracks the requests of one run that a person has been asked to decide. Each is asked in
// a goroutine of its own, because the run may end or withdraw the request in the meantime.
type approvals struct {
	ask        Asker
	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	decisions  chan decision

	// Only the follower's goroutine uses these maps, whose keys are request ids.
	pending map[string]pendingRequest
	// responses holds the frames that were sent, in case one is lost and the server asks again.
	responses map[string]*value.Object
}

type pendingRequest struct {
	request    any
	stopAsking context.CancelFunc
}

// decision is what an [Asker] returned.
type decision struct {
	requestID string
	approved  bool
	reason    string
	err       error
}

func newApprovals(ctx context.Context, ask Asker) *approvals {
	ctx, cancel := context.WithCancel(ctx)
	return &approvals{
		ask:       ask,
		ctx:       ctx,
		cancel:    cancel,
		decisions: make(chan decision),
		pending:   map[string]pendingRequest{},
		responses: map[string]*value.Object{},
	}
}

// close stops asking, and waits for the goroutines to end.
func (a *approvals) close() {
	a.cancel()
	a.goroutines.Wait()
}

// start asks a person in the background, unless they are being asked already. The decision arrives on a.decisions.
func (a *approvals) start(id string, request any) {
	if _, asking := a.pending[id]; asking {
		return
	}
	ctx, cancel := context.WithCancel(a.ctx)
	a.pending[id] = pendingRequest{request: request, stopAsking: cancel}
	a.goroutines.Go(func() {
		approved, reason, err := a.ask(ctx, id, Text(request, "toolName"), At(request, "input"))
		select {
		case a.decisions <- decision{requestID: id, approved: approved, reason: reason, err: err}:
		case <-ctx.Done():
		}
	})
}

// remove stops asking about a request, and returns it if it was pending.
func (a *approvals) remove(id string) (request any, wasPending bool) {
	pending, ok := a.pending[id]
	if !ok {
		return nil, false
	}
	pending.stopAsking()
	delete(a.pending, id)
	return pending.request, true
}

// askPerson asks a person about a request, or repeats their decision if they have made one already.
func (f *follower) askPerson(request any) {
	id := Text(request, "requestId")
	if response := f.approvals.responses[id]; response != nil {
		f.socket.send(response)
		return
	}
	f.approvals.start(id, request)
}

// sendDecision passes a person's decision on to the server. If asking them failed, the request is denied.
func (f *follower) sendDecision(d decision) {
	if f.approvals.ctx.Err() != nil {
		return
	}
	request, wasPending := f.approvals.remove(d.requestID)
	if !wasPending {
		return
	}
	response := f.respond(request, d.approved && d.err == nil)
	if !d.approved && d.err == nil {
		response.Set("message", "A person has denied this. "+d.reason)
	}
	f.approvals.responses[d.requestID] = response
	f.socket.send(response)
}

// withdrawRequest stops asking about a request that the server no longer waits for.
func (f *follower) withdrawRequest(id string) {
	if request, wasPending := f.approvals.remove(id); wasPending {
		f.recordPermission(request, "withdrawn")
	}
}
