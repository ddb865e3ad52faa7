package service

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// List lists executions, newest first.
func (s *Service) List(ctx context.Context, f execution.Filter) ([]execution.Execution, error) {
	rows, err := s.store.Rows(ctx, f)
	if err != nil {
		return nil, err
	}
	return s.describe(ctx, rows)
}

// Get returns one execution.
func (s *Service) Get(ctx context.Context, id string) (execution.Execution, error) {
	row, err := s.store.Row(ctx, id)
	if err != nil {
		return execution.Execution{}, err
	}
	list, err := s.describe(ctx, []store.Row{row})
	if err != nil {
		return execution.Execution{}, err
	}
	return list[0], nil
}

// describe returns the executions of rows. If one is queued and no worker can run it, its detail says so.
func (s *Service) describe(ctx context.Context, rows []store.Row) (list []execution.Execution, err error) {
	isQueued := func(row store.Row) bool { return row.Status == execution.Queued }
	var workers []execution.Worker
	if slices.ContainsFunc(rows, isQueued) {
		workers, err = s.store.Workers(ctx)
	}
	list = make([]execution.Execution, len(rows))
	for i, row := range rows {
		list[i] = row.Execution
		if isQueued(row) && !worker.AnySuits(workers, row.Needs) {
			list[i].NoWorker = true
			list[i].Detail = missingWorker(row)
		}
	}
	return list, err
}

func missingWorker(row store.Row) string {
	if len(row.Needs) == 0 {
		return "no worker is running"
	}
	return `no worker can run node "` + row.Step + `": it needs one with ` + strings.Join(row.Needs, ", ")
}

// History returns what an execution's journal holds, with its secrets masked.
func (s *Service) History(ctx context.Context, id string) (*journal.History, error) {
	return journal.Read(ctx, s.store, id)
}

// ExactInput returns an execution's first items as they were given, for starting another with them.
func (s *Service) ExactInput(ctx context.Context, id string) ([]value.Item, error) {
	history, err := journal.ReadExact(ctx, s.store, id)
	return history.Input, err
}

// Document returns the workflow as it was when an execution began.
func (s *Service) Document(ctx context.Context, e execution.Execution) (any, error) {
	d, err := s.definitions.Read(ctx, e.Definition)
	if err != nil {
		return nil, err
	}
	return value.ParseStored(d.Documents[d.File])
}

// Report returns one execution in full.
func (s *Service) Report(ctx context.Context, id string) (execution.Report, error) {
	e, err := s.Get(ctx, id)
	if err != nil {
		return execution.Report{}, err
	}
	history, err := s.History(ctx, id)
	if err != nil {
		return execution.Report{}, err
	}
	steps := history.Steps()
	r := execution.Report{Execution: e, Steps: []execution.Step{}, Nodes: value.Box{Value: steps.Nodes()}}
	for _, step := range steps.Steps {
		if step.Idle() {
			continue
		}
		r.Steps = append(r.Steps, execution.Step{
			Node:     step.Node,
			Run:      step.Run,
			Attempt:  step.Attempt,
			Started:  step.Started,
			Finished: step.Finished,
			Items:    len(step.Items()),
			Error:    step.Error,
		})
	}
	if files := steps.Files(s.dir.Blobs(id)); files != nil {
		r.Binary.Value = files
	}
	switch e.Status {
	case execution.Success:
		r.Items.Value = value.Bare(history.Result())
	case execution.Error, execution.Cancelled:
		r.Error = &e.Detail
	}
	r.Approvals, err = s.store.Approvals(ctx, id)
	return r, err
}

// storedOutcome reads back how an execution stands that has not run in this call.
func (s *Service) storedOutcome(ctx context.Context, id string) (execution.Outcome, error) {
	e, err := s.Get(ctx, id)
	if err != nil {
		return execution.Outcome{Execution: execution.Execution{ID: id}}, err
	}
	return s.withResult(ctx, e)
}

// withResult adds the items of an execution that has succeeded.
func (s *Service) withResult(ctx context.Context, e execution.Execution) (execution.Outcome, error) {
	outcome := execution.Outcome{Execution: e}
	if e.Status != execution.Success {
		return outcome, nil
	}
	history, err := s.History(ctx, e.ID)
	if err != nil {
		return outcome, err
	}
	outcome.Items = history.Result()
	return outcome, nil
}

// File writes one of an execution's files to w. The name is its path below the execution's folder,
// such as binary/ID for binary data.
func (s *Service) File(ctx context.Context, w io.Writer, id, name string) error {
	if _, err := s.store.Row(ctx, id); err != nil {
		return err
	}
	return journal.NewFiles(s.store, id, s.dir.Execution(id)).Copy(ctx, w, name)
}

// Log calls f with each of an execution's events after the one with the given number. With follow,
// it goes on until the execution is neither running, nor queued, nor about to be woken.
func (s *Service) Log(ctx context.Context, id string, after int64, follow bool, f func(execution.Event) error) error {
	var delay backoff
	for {
		// The status is read first, so that no event before it is missed.
		row, err := s.store.Row(ctx, id)
		if err != nil {
			return err
		}
		events, err := s.store.Events(ctx, id, after)
		if err != nil {
			return err
		}
		for _, event := range events {
			if err := f(event); err != nil {
				return err
			}
			after = event.Number
		}
		if len(events) > 0 {
			delay = backoff{}
			continue
		}
		aboutToWake := row.Due() && time.Since(row.Wake) < s.store.LeaseTime()
		moreToCome := row.Status.Active() || aboutToWake
		if !follow || !moreToCome {
			return nil
		}
		if err := s.pause(ctx, &delay, row.Execution); err != nil {
			return err
		}
	}
}

// LogPages returns the next pages of an execution's log that go beyond the event with the given number.
func (s *Service) LogPages(ctx context.Context, id string, after int64) ([]execution.EventPage, error) {
	return s.store.EventPages(ctx, id, after)
}

// Approvals lists the questions that await a decision, oldest first.
func (s *Service) Approvals(ctx context.Context) ([]execution.Approval, error) {
	return s.store.OpenApprovals(ctx)
}

// ApprovalsOf lists all the questions of one execution, oldest first.
func (s *Service) ApprovalsOf(ctx context.Context, id string) ([]execution.Approval, error) {
	return s.store.Approvals(ctx, id)
}

// Workers lists the workers that are alive.
func (s *Service) Workers(ctx context.Context) ([]execution.Worker, error) {
	return s.store.Workers(ctx)
}

// Counts returns how many executions have each status.
func (s *Service) Counts(ctx context.Context) (map[execution.Status]int, error) {
	return s.store.Counts(ctx)
}
