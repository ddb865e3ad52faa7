package service_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/executiontest"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	oneEffect = `nodes: [{name: A, type: effect}]`
	asking    = `nodes: [{name: A, type: effect}, {name: Ask, type: approval, parameters: {message: "Go on?"}}, {name: B, type: effect}]`
)

// process is a service with a worker of its own. Several can share a machine.
type process struct {
	*service.Service
	*executiontest.Machine
	t      *testing.T
	worker *worker.Worker
}

func newProcess(t *testing.T, m *executiontest.Machine) process {
	definitions := m.NewArchive()
	w := worker.New(worker.Options{Store: m.Store, Dir: m.Dir, Prepare: definitions.Prepare, SweepEvery: 10 * time.Millisecond})
	t.Cleanup(w.Close)
	s := service.New(service.Config{Store: m.Store, Worker: w, Definitions: definitions, Vault: m.Loader.Vault, Dir: m.Dir})
	return process{s, m, t, w}
}

func newLoneProcess(t *testing.T) process { return newProcess(t, executiontest.NewMachine(t, 0)) }

func (p process) serve() {
	keepAll := func(context.Context) error { return nil }
	c := worker.ServeConfig{Slots: 1, Backlog: 10, Prune: keepAll, Alert: p.StartErrorWorkflows, Log: slog.New(slog.DiscardHandler)}
	if err := p.worker.Serve(p.t.Context(), c); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { p.worker.Drain(p.t.Context()) })
}

func (p process) request(origin execution.Origin, yaml string, input ...value.Item) service.Request {
	return executiontest.Must(p.NewRequest(p.t.Context(), origin, p.Load(yaml), input))
}

func (p process) run(ctx context.Context, yaml string, o service.Options) execution.Outcome {
	return executiontest.Must(p.Run(ctx, p.request(execution.FromCommandLine, yaml), o))
}

func (p process) approve(id string) {
	executiontest.Must(p.Decide(p.t.Context(), id, node.Decision{Approved: true}))
}

func wantStatus(t *testing.T, o execution.Outcome, want execution.Status) {
	t.Helper()
	if o.Status != want {
		t.Fatalf("the execution is %s (%s), want %s", o.Status, o.Detail, want)
	}
}

func stay(context.Context, execution.Execution, *execution.Approval) bool { return true }

func TestARunIsLeftWaitingWithItsOriginAndItsReason(t *testing.T) {
	p := newLoneProcess(t)
	outcome := executiontest.Must(p.Run(t.Context(), p.request(execution.FromGoProgram, asking), service.Options{}))
	for _, e := range []execution.Execution{outcome.Execution, executiontest.Must(p.Get(t.Context(), outcome.ID))} {
		if e.Status != execution.Waiting || e.WaitingFor != node.WaitForApproval || e.Origin != execution.FromGoProgram || e.Mode != "cli" {
			t.Errorf("got %+v", e)
		}
	}

	p.approve(outcome.ID)
	wantStatus(t, executiontest.Must(p.Resume(t.Context(), outcome.Execution, service.Options{})), execution.Success)
	report := executiontest.Must(p.Report(t.Context(), outcome.ID))
	if report.WaitingFor != "" || len(report.Steps) != 3 || !report.Approvals[0].Decision.Approved || len(report.Outcome().Items) != 1 {
		t.Errorf("got %+v", report)
	}
	p.WantRuns(map[string]int{"A": 1, "B": 1})
}

func TestACallerCanStayThroughEachWait(t *testing.T) {
	p := newLoneProcess(t)
	p.PauseOnce("A", time.Now().Add(20*time.Millisecond))
	var reasons []node.WaitReason
	onWait := func(ctx context.Context, e execution.Execution, question *execution.Approval) bool {
		reasons = append(reasons, e.WaitingFor)
		if question != nil {
			p.approve(question.ID)
		}
		<-ctx.Done() // The end of the wait lets go of a caller that blocks.
		return true
	}
	wantStatus(t, p.run(t.Context(), asking, service.Options{OnWait: onWait}), execution.Success)
	if want := []node.WaitReason{node.WaitForTime, node.WaitForApproval}; !slices.Equal(reasons, want) {
		t.Errorf("it waited for %v, want %v", reasons, want)
	}
}

func TestLeavingAWaitCancelsOnlyAStepOfN8ns(t *testing.T) {
	p := newLoneProcess(t)
	wantByOrigin := map[execution.Origin]execution.Status{
		execution.FromCommandLine: execution.Waiting,
		execution.FromN8N:         execution.Cancelled,
	}
	for origin, want := range wantByOrigin {
		for _, bySignal := range []bool{false, true} {
			ctx, cancel := context.WithCancel(t.Context())
			leave := func(context.Context, execution.Execution, *execution.Approval) bool {
				if bySignal {
					cancel()
				}
				return bySignal
			}
			outcome := executiontest.Must(p.Run(ctx, p.request(origin, asking), service.Options{OnWait: leave}))
			cancel()
			wantStatus(t, outcome, want)
			p.AwaitStatus(outcome.ID, want)
		}
	}
}

func TestACallerFollowsAnotherProcessThatWasQuicker(t *testing.T) {
	p := newLoneProcess(t)
	other := newProcess(t, p.Machine)
	var logged []string
	outcome := p.run(t.Context(), asking, service.Options{
		OnWait: func(_ context.Context, e execution.Execution, _ *execution.Approval) bool {
			other.approve(e.ID)
			executiontest.Must(other.Resume(t.Context(), e, service.Options{}))
			return true
		},
		OnLog: func(event execution.Event) error {
			logged = append(logged, event.Kind+" "+event.Node)
			return nil
		},
	})
	wantStatus(t, outcome, execution.Success)
	if len(outcome.Items) != 1 || !slices.Contains(logged, "finished B") {
		t.Errorf("got the items %v and the log %q", outcome.Items, logged)
	}
	p.WantRuns(map[string]int{"B": 1})
}

func TestAStepOfN8nsKeepsItsExactInputThroughAWaitAndStoresNoSecret(t *testing.T) {
	p := newLoneProcess(t)
	const token = "a-token-from-n8n-0123"
	p.Loader.Engine.Redactor.Add(token)
	var seen []any
	p.On("A", func(_ context.Context, call *node.Call) error {
		seen = append(seen, call.Input[0].JSON.Get("token"))
		if call.Attempt == 1 {
			return &node.Pause{Reason: node.WaitForUsageLimit, Until: time.Now()}
		}
		return errors.New("refused")
	})
	request := p.request(execution.FromN8N, oneEffect, value.Item{JSON: value.NewObject("token", token)})
	outcome := executiontest.Must(p.Run(t.Context(), request, service.Options{Prepare: p.Definitions.Prepare, OnWait: stay}))
	wantStatus(t, outcome, execution.Error)
	if !slices.Equal(seen, []any{token, token}) {
		t.Errorf("the attempts saw %v", seen)
	}
	if stored := executiontest.Must(p.ExactInput(t.Context(), outcome.ID)); stored[0].JSON.Get("token") == token {
		t.Error("the token can be read from the database")
	}
	if _, err := p.ResumeWhenDue(t.Context(), outcome.Execution, service.Options{}); !errors.Is(err, execution.ErrConflict) {
		t.Errorf("resuming it later gave %v, want a conflict", err)
	}
}

func TestResumeWhenDueWaitsForTheDecision(t *testing.T) {
	p := newLoneProcess(t)
	waiting := p.run(t.Context(), asking, service.Options{}).Execution
	impatient, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := p.ResumeWhenDue(impatient, waiting, service.Options{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
	if now := p.Row(waiting.ID); now.Epoch != waiting.Epoch {
		t.Errorf("the execution was touched: %+v", now)
	}

	p.approve(waiting.ID)
	wantStatus(t, executiontest.Must(p.ResumeWhenDue(t.Context(), waiting, service.Options{})), execution.Success)
}

func TestResumeWhenDueDoesNotRetryWhatSomeoneElseHasEnded(t *testing.T) {
	p := newLoneProcess(t)
	waiting := p.run(t.Context(), asking, service.Options{}).Execution
	executiontest.Must(p.Cancel(t.Context(), waiting.ID))
	wantStatus(t, executiontest.Must(p.ResumeWhenDue(t.Context(), waiting, service.Options{})), execution.Cancelled)
}

func TestCancelReturnsOnceTheStepHasStopped(t *testing.T) {
	p := newLoneProcess(t)
	p.Block("A")
	request := p.request(execution.FromCommandLine, oneEffect)
	request.ID = service.NewID()
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { executiontest.Must(p.Run(t.Context(), request, service.Options{})) })
	p.AwaitRuns("A", 1)
	if e := executiontest.Must(newProcess(t, p.Machine).Cancel(t.Context(), request.ID)); e.Status != execution.Cancelled {
		t.Errorf("got %+v", e)
	}
}

func TestADeliveryStartsOneExecutionAndEachSenderGetsItsResponse(t *testing.T) {
	p := newLoneProcess(t)
	p.serve()
	p.On("A", func(ctx context.Context, call *node.Call) error {
		return call.Checkpoint.Respond(ctx, node.Response{Status: 201, Body: "made"})
	})
	request := p.request(execution.FromWebhook, oneEffect)
	request.DeliveryKey = "delivery 1"
	first := executiontest.Must(p.Start(t.Context(), request))
	second := executiontest.Must(p.Start(t.Context(), request))
	if first.Duplicate || !second.Duplicate || first.ID != second.ID {
		t.Errorf("got the tickets %+v and %+v", first, second)
	}
	for _, ticket := range []service.Ticket{first, second} {
		if answer := executiontest.Must(p.Wait(t.Context(), ticket)); answer.Response == nil || answer.Response.Body != "made" {
			t.Errorf("got %+v", answer)
		}
	}
	p.WantRuns(map[string]int{"A": 1})
}

func TestWaitFollowsAnExecutionThroughTheQueue(t *testing.T) {
	p := newLoneProcess(t)
	p.serve()
	request := p.request(execution.FromAPI, "settings: {concurrency: {limit: 1}}\n"+oneEffect, value.Item{JSON: value.NewObject("n", "1")})
	answer := executiontest.Must(p.Wait(t.Context(), executiontest.Must(p.Start(t.Context(), request))))
	wantStatus(t, answer.Outcome, execution.Success)
	if got := value.JSON(value.Bare(answer.Items)); got != `[{"n":"1"}]` {
		t.Errorf("got %s", got)
	}
}

func TestAQueuedExecutionSaysWhichWorkerIsMissing(t *testing.T) {
	p := newLoneProcess(t)
	p.serve()
	ticket := executiontest.Must(p.Start(t.Context(), p.request(execution.FromAPI, `nodes: [{name: A, type: effect, runsOn: [gpu]}]`)))
	p.AwaitStatus(ticket.ID, execution.Queued)
	list := executiontest.Must(p.List(t.Context(), execution.Filter{Origin: execution.FromAPI}))
	if len(list) != 1 || !strings.Contains(list[0].Detail, `no worker can run node "A": it needs one with gpu`) {
		t.Errorf("got %+v", list)
	}
}

func TestPruningTakesOnlyWhatHasEnded(t *testing.T) {
	p := newLoneProcess(t) // It keeps nothing, since it has no retention.
	ended := p.run(t.Context(), oneEffect, service.Options{}).ID
	waiting := p.run(t.Context(), asking, service.Options{}).ID
	for _, id := range []string{ended, waiting, "not stored yet"} {
		if err := os.MkdirAll(filepath.Join(p.Dir.Execution(id), "logs"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if deleted := executiontest.Must(p.Prune(t.Context())).Deleted; deleted != 1 {
		t.Errorf("%d were deleted, want 1", deleted)
	}
	if _, err := p.Get(t.Context(), ended); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("reading the one that had ended gave %v", err)
	}
	if left := executiontest.Must(os.ReadDir(p.Dir.Executions())); len(left) != 2 || left[0].Name() != waiting {
		t.Errorf("the folders that are left are %v", left)
	}
}
