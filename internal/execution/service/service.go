// Package service is the one way to start and to control executions. The command line, the Go API,
// n8n's steps, the API and the triggers all go through its verbs:
//
//   - [Service.Run] runs a new execution in the calling process.
//   - [Service.Start] hands a new execution to the workers.
//   - [Service.Resume] goes on with an execution in the calling process, and [Service.Requeue] has
//     the workers do so.
//   - [Service.Postpone] stores a new execution, for another process on this machine to resume.
//   - [Service.RunTask] runs or resumes one task of a night.
//   - [Service.Wait] waits for an execution that has been started.
//   - [Service.Cancel] ends one.
//   - [Service.Decide] answers its approval.
//
// The other methods only read, or clear up.
package service

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/vault"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Config is what a service is made of.
type Config struct {
	Store *store.Store
	// Worker must be serving for [Service.Start]. The other verbs work without that.
	Worker      *worker.Worker
	Definitions *definition.Archive
	Vault       *vault.Vault
	Dir         config.Dir
	Retention   config.Retention
}

// Service is safe for concurrent use. The errors that a caller may branch on are [store.ErrNotFound]
// and those of package execution.
type Service struct {
	store       *store.Store
	worker      *worker.Worker
	definitions *definition.Archive
	vault       *vault.Vault
	dir         config.Dir
	retention   config.Retention

	// writtenAtPruning is what [store.Store.Written] gave when this process last pruned.
	writtenAtPruning atomic.Int64
}

// New returns a service.
func New(c Config) *Service {
	return &Service{store: c.Store, worker: c.Worker, definitions: c.Definitions, vault: c.Vault, dir: c.Dir, retention: c.Retention}
}

// NewID returns the id for a new execution. Later ids sort after earlier ones.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// Request asks for a new execution.
type Request struct {
	// ID is from [NewID], or empty for a new one. The binary data of Input must be in the blob store
	// of that id.
	ID     string
	Origin execution.Origin
	// Workflow names the workflow for people. Limits and delivery keys are counted by this name too.
	Workflow   string
	Definition *store.Definition
	// StartNode is the node to start at, and Input is its items. Nil means one empty item.
	StartNode string
	Input     []value.Item

	// Night is set for a task of a night. Fingerprint is as in an [execution.Execution].
	Night       *node.Night
	Fingerprint string

	// The remaining fields are for [Service.Start].

	// DeliveryKey, if set, makes a second request with the same key start nothing.
	DeliveryKey string
	// InTransaction, if set, runs in the transaction that creates the execution. If it fails, there
	// is no execution.
	InTransaction func(store.Tx) error
	// Unacknowledged means that the caller tells nobody of the execution until that has responded or
	// ended. It then need not be stored before its first step with side effects.
	Unacknowledged bool
}

// NewRequest freezes a loaded workflow, and returns the request to run it from its start.
func (s *Service) NewRequest(ctx context.Context, origin execution.Origin, w *definition.Workflow, input []value.Item) (Request, error) {
	frozen, err := s.definitions.Freeze(ctx, w)
	startNode, _ := w.Plan.Start()
	return Request{Origin: origin, Workflow: w.Name(), Definition: frozen, StartNode: startNode, Input: input}, err
}

// newLease returns the lease under which the execution will be created.
func (r Request) newLease() *store.Lease {
	if r.ID == "" {
		r.ID = NewID()
	}
	e := execution.Execution{ID: r.ID, Origin: r.Origin, Workflow: r.Workflow, StartNode: r.StartNode, Fingerprint: r.Fingerprint}
	lease := store.NewLease(e, r.Definition, r.DeliveryKey)
	if r.Night != nil {
		lease.Night = r.Night.ID
		lease.NightLimits = r.Night
	}
	return lease
}

// Cancel ends an execution. If it is running, Cancel waits until its steps have stopped.
func (s *Service) Cancel(ctx context.Context, id string) (execution.Execution, error) {
	e, err := s.worker.Cancel(ctx, id)
	if err != nil {
		return e, err
	}
	var delay backoff
	for e.Status == execution.Running {
		if err := s.pause(ctx, &delay, e); err != nil {
			return e, err
		}
		row, err := s.store.Row(ctx, id)
		if err != nil {
			return e, err
		}
		e = row.Execution
		if e.Status != execution.Running || !row.LeaseExpired {
			continue
		}
		// Its worker is never going to answer.
		if err := s.worker.Recover(ctx); err != nil {
			return e, err
		}
	}
	return e, nil
}

// Decide settles an approval, given its id or that of its execution. It sets the decision's time.
func (s *Service) Decide(ctx context.Context, id string, d node.Decision) (execution.Approval, error) {
	defer s.worker.SweepSoon()
	d.At = time.Now().UTC().Truncate(time.Millisecond)
	d.TimedOut = false
	redactor, err := s.vault.CurrentRedactor(ctx)
	if err != nil {
		return execution.Approval{}, err
	}
	return s.store.Decide(ctx, id, d, redactor)
}

// Recover takes executions away from processes that have died. A server does that by itself.
func (s *Service) Recover(ctx context.Context) error { return s.worker.Recover(ctx) }
