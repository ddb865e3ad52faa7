package service

import (
	"context"
	"errors"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Options say how a caller takes part in an execution that runs in its own process. All are optional.
type Options struct {
	// Observe takes the events of the steps, from any goroutine.
	Observe func(node.Event)

	// OnWait is called each time the execution begins to wait, with its open question if it has one.
	// If it returns true, the call stays and goes on when the wait is over. Otherwise, or if OnWait
	// is nil, the call returns and leaves the execution waiting.
	//
	// OnWait may block, such as to ask a person. Its context ends when the wait is over.
	OnWait func(ctx context.Context, e execution.Execution, question *execution.Approval) (stay bool)
	// OnLog takes the execution's log, if another process is quicker to go on after a wait.
	OnLog func(execution.Event) error

	// Prepare is for a step of n8n's. It gives the plan and the credentials, which are never stored.
	Prepare worker.Prepare
	// Needs lists the labels that such a step counts against, if this process is a server.
	Needs []string

	// input is that of the request, which [Service.Run] sets.
	input []value.Item
}

func (o Options) forWorker() worker.LocalOptions {
	return worker.LocalOptions{Input: o.input, Observe: o.Observe, Prepare: o.Prepare}
}

// Run runs a new execution in this process, until it ends or is left waiting. Ending ctx cancels a
// running execution, and leaves a waiting one as it is.
//
// An execution that fails is an outcome, and no error. An error means that it could not be recorded.
func (s *Service) Run(ctx context.Context, r Request, o Options) (execution.Outcome, error) {
	ctx, release, err := s.worker.Reserve(ctx, o.Needs)
	if err != nil {
		return execution.Outcome{}, err
	}
	defer release()
	o.input = r.Input
	outcome, err := s.worker.Run(ctx, r.newLease(), o.forWorker())
	if err != nil {
		return outcome, err
	}
	outcome, err = s.stayThroughWaits(ctx, outcome, o)
	if err == nil && outcome.Status == execution.Waiting && r.Origin == execution.FromN8N {
		// No other process could go on with it.
		outcome.Execution, err = s.worker.Cancel(context.WithoutCancel(ctx), outcome.ID)
	}
	return outcome, err
}

// Postpone stores a new execution with a local origin, and runs none of it. The execution is due at
// once, for [Service.Resume] in another process, or else for a server on this machine.
func (s *Service) Postpone(ctx context.Context, r Request) (execution.Execution, error) {
	return s.worker.Postpone(ctx, r.newLease(), r.Input)
}

// stayThroughWaits resumes an execution after each wait, for as long as the caller wants to stay.
func (s *Service) stayThroughWaits(ctx context.Context, outcome execution.Outcome, o Options) (execution.Outcome, error) {
	for outcome.Status == execution.Waiting && o.OnWait != nil {
		over, err := s.waitOut(ctx, outcome.Execution, o)
		if err != nil || !over {
			return outcome, err
		}
		outcome, err = s.worker.Resume(ctx, outcome.Execution, o.forWorker())
		if errors.Is(err, execution.ErrConflict) {
			outcome, err = s.follow(ctx, outcome.ID, o.OnLog)
		}
		if err != nil {
			return outcome, err
		}
	}
	return outcome, nil
}

// waitOut reports true once a waiting execution is due, or someone else has moved it on. It reports
// false if the caller leaves first.
func (s *Service) waitOut(ctx context.Context, e execution.Execution, o Options) (over bool, err error) {
	question, err := s.openQuestion(context.WithoutCancel(ctx), e.ID)
	if err != nil {
		return false, err
	}
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	polled := make(chan error, 1)
	go func() {
		defer stop()
		_, err := s.pollUntil(waiting, e, func(now execution.Execution) bool { return now.Epoch != e.Epoch || now.Due() })
		polled <- err
	}()
	stay := o.OnWait(waiting, e, question)
	if !stay {
		stop()
	}
	err = <-polled
	if !stay || ctx.Err() != nil {
		return false, nil
	}
	return err == nil, err
}

// openQuestion returns the oldest of an execution's questions that has no decision, or nil.
func (s *Service) openQuestion(ctx context.Context, id string) (*execution.Approval, error) {
	approvals, err := s.store.Approvals(ctx, id)
	open := slices.IndexFunc(approvals, func(a execution.Approval) bool { return a.Decision == nil })
	if open < 0 {
		return nil, err
	}
	return &approvals[open], nil
}

// follow returns the outcome of an execution that another process is running. onLog may be nil.
func (s *Service) follow(ctx context.Context, id string, onLog func(execution.Event) error) (execution.Outcome, error) {
	if onLog == nil {
		onLog = func(execution.Event) error { return nil }
	}
	if err := s.Log(ctx, id, 0, true, onLog); err != nil {
		return execution.Outcome{Execution: execution.Execution{ID: id}}, err
	}
	return s.storedOutcome(ctx, id)
}
