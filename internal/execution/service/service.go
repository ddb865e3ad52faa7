// Package service is what can be done with executions. The command line and the API both go
// through it.
package service

import (
	"context"
	"io"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/home"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Service is safe for concurrent use. The errors that a caller may branch on are
// [store.ErrNotFound], [store.ErrDecided], [store.ErrAmbiguous], [worker.ErrConflict] and
// [worker.ErrBacklog].
type Service struct {
	store   *store.Store
	worker  *worker.Worker
	home    home.Dir
	secrets Secrets
}

// New returns a service. Only [Service.Start] needs the worker to be serving.
func New(s *store.Store, w *worker.Worker, dir home.Dir, secrets Secrets) *Service {
	return &Service{store: s, worker: w, home: dir, secrets: secrets}
}

// Secrets returns a redactor that knows the secrets which are stored now.
type Secrets func(ctx context.Context) (*secret.Redactor, error)

// List lists executions, newest first.
func (s *Service) List(ctx context.Context, f store.Filter) ([]store.Execution, error) {
	list, err := s.store.Executions(ctx, f)
	if err != nil {
		return nil, err
	}
	return list, s.explain(ctx, list)
}

// Get returns one execution.
func (s *Service) Get(ctx context.Context, id string) (store.Execution, error) {
	e, err := s.store.Execution(ctx, id)
	if list := []store.Execution{e}; e.Status == store.Queued {
		err = s.explain(ctx, list)
		return list[0], err
	}
	return e, err
}

func (s *Service) explain(ctx context.Context, list []store.Execution) error {
	workers, err := s.store.Workers(ctx)
	worker.Explain(list, workers)
	return err
}

// Report is an execution with all that its steps have given.
type Report struct {
	store.Execution
	// Error is Detail for one that failed or was cancelled, and null otherwise.
	Error *string `json:"error"`
	Steps []Step  `json:"steps"`
	// Nodes has the items of every step, as nodes[name][run][output].
	Nodes JSON `json:"nodes"`
	// Binary lists the binary data of those items.
	Binary JSON `json:"binary,omitzero"`
	// Items is what the last step gave, if the execution has succeeded.
	Items     JSON             `json:"items,omitzero"`
	Approvals []store.Approval `json:"approvals,omitempty"`
}

// Step is a finished step.
type Step struct {
	Node     string    `json:"node"`
	Run      int       `json:"run"`
	Attempt  int       `json:"attempt"`
	Started  time.Time `json:"startedAt"`
	Finished time.Time `json:"finishedAt"`
	Items    int       `json:"items"`
	Error    string    `json:"error,omitempty"`
}

// JSON is a value of package value, inside a struct that encoding/json handles.
type JSON struct{ Value any }

// MarshalJSON keeps the order of keys, and every digit.
func (j JSON) MarshalJSON() ([]byte, error) { return []byte(value.JSON(j.Value)), nil }

// UnmarshalJSON does too.
func (j *JSON) UnmarshalJSON(text []byte) (err error) {
	j.Value, err = value.ParseStored(string(text))
	return err
}

// Report returns one execution in full.
func (s *Service) Report(ctx context.Context, id string) (r Report, err error) {
	if r.Execution, err = s.Get(ctx, id); err != nil {
		return r, err
	}
	past, err := journal.Read(ctx, s.store, id)
	if err != nil {
		return r, err
	}
	steps := past.Steps()
	r.Nodes.Value, r.Steps = steps.Nodes(), []Step{}
	for _, step := range steps.Steps {
		if !step.Idle() {
			r.Steps = append(r.Steps, Step{step.Node, step.Run, step.Attempt, step.Started, step.Finished, len(step.Items()), step.Error})
		}
	}
	if files := steps.Files(s.home.Blobs(id)); files != nil {
		r.Binary.Value = files
	}
	if r.Status == store.Success {
		r.Items.Value = value.Bare(past.Items())
	} else if r.Status.Ended() {
		r.Error = &r.Detail
	}
	r.Approvals, err = s.store.Approvals(ctx, id)
	return r, err
}

// File writes one of an execution's files to w. Its name is its path below the execution's
// folder, such as binary/ID for binary data.
func (s *Service) File(ctx context.Context, w io.Writer, id, name string) error {
	if _, err := s.store.Execution(ctx, id); err != nil {
		return err
	}
	return journal.NewFiles(s.store, id, s.home.Execution(id)).Copy(ctx, w, name)
}

// Log calls f with each of an execution's events after the one with the given number. With
// follow, it goes on until the execution is neither running, nor queued, nor about to be woken.
func (s *Service) Log(ctx context.Context, id string, after int64, follow bool, f func(store.Event) error) error {
	for wait := (backoff{}); ; {
		// The status comes first, so that no event before it is missed.
		e, err := s.store.Execution(ctx, id)
		if err != nil {
			return err
		}
		events, err := s.store.Events(ctx, id, after)
		for i := 0; i < len(events) && err == nil; i++ {
			after, err, wait = events[i].Number, f(events[i]), backoff{}
		}
		if err == nil && len(events) == 0 {
			justDue := e.Status == store.Waiting && time.Since(e.Wake) >= 0 && time.Since(e.Wake) < store.LeaseTime
			if !follow || e.Status != store.Running && e.Status != store.Queued && !justDue {
				return nil
			}
			err = s.pause(ctx, &wait, e)
		}
		if err != nil {
			return err
		}
	}
}

// backoff is the time between looks at the database.
type backoff struct{ last time.Duration }

// pause waits before the next look at an execution. There may be no server to notice if its
// owner dies meanwhile.
func (s *Service) pause(ctx context.Context, b *backoff, e store.Execution) error {
	b.last = min(2*b.last+5*time.Millisecond, 200*time.Millisecond)
	select {
	case <-time.After(b.last):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if e.Status == store.Running && e.Host != "" {
		return s.worker.Reap(ctx, true)
	}
	return nil
}

// Cancel ends an execution. For one that is running, it waits until its steps have stopped.
func (s *Service) Cancel(ctx context.Context, id string) (store.Execution, error) {
	e, err := s.worker.Cancel(ctx, id)
	for wait := (backoff{}); err == nil && e.Status == store.Running; {
		if err = s.pause(ctx, &wait, e); err == nil && e.Expired {
			err = s.worker.Reap(ctx, true)
		}
		if err == nil {
			e, err = s.store.Execution(ctx, id)
		}
	}
	return e, err
}

// Resume queues an execution that is interrupted, has failed or was cancelled.
func (s *Service) Resume(ctx context.Context, id string) (store.Execution, error) {
	return s.worker.Requeue(ctx, id)
}

// Approvals lists the questions that await a decision, oldest first.
func (s *Service) Approvals(ctx context.Context) ([]store.Approval, error) {
	return s.store.OpenApprovals(ctx)
}

// Decide settles an approval, given its id or that of its execution. It sets the time.
func (s *Service) Decide(ctx context.Context, id string, d node.Decision) (store.Approval, error) {
	defer s.worker.Nudge()
	d.At, d.TimedOut = time.Now().UTC().Truncate(time.Millisecond), false
	redactor, err := s.secrets(ctx)
	if err != nil {
		return store.Approval{}, err
	}
	return s.store.Decide(ctx, id, d, redactor)
}

// Workers lists those that are alive.
func (s *Service) Workers(ctx context.Context) ([]store.Worker, error) { return s.store.Workers(ctx) }

// Counts returns how many executions have each status.
func (s *Service) Counts(ctx context.Context) (map[store.Status]int, error) {
	return s.store.Counts(ctx)
}
