// Package queue hands legs to workers, through River. A job only says which execution is
// ready; whether it still is, and everything else, is in the execution's row.
package queue

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

// Job is the next leg of an execution. It is stale once the epoch has moved on.
type Job struct {
	Execution string `json:"execution"`
	Epoch     int64  `json:"epoch"`
}

// Kind names the job to River.
func (Job) Kind() string { return "leg" }

// Queue is this process's end of the queue.
type Queue struct {
	client *river.Client[*sql.Tx]
	close  func()

	mu    sync.Mutex
	taken map[string]bool
}

// Start brings River's tables up to date, and calls work for the jobs that need nothing of a
// worker, up to slots at a time. No other process may be migrating an SQLite database.
func Start(ctx context.Context, s *store.Store, log *slog.Logger, slots int, work func(Job)) (_ *Queue, err error) {
	q := &Queue{close: func() {}, taken: map[string]bool{"": true}}
	defer func() {
		if err != nil {
			q.close()
			err = fmt.Errorf("start the queue: %w", err)
		}
	}()
	var driver riverdriver.Driver[*sql.Tx] = riversqlite.New(s.DB())
	if s.Shared() {
		listener, err := s.Listener(ctx)
		if err != nil {
			return nil, err
		}
		driver, q.close = riverdatabasesql.NewWithPgxListener(s.DB(), listener), listener.Close
	}
	log = slog.New(warnings{log.Handler()})
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: log})
	if err == nil {
		err = s.Alone(ctx, func() error {
			_, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[Job]) error {
		work(job.Args)
		return nil
	}))
	q.client, err = river.NewClient(driver, &river.Config{
		Workers: workers, Logger: log, Queues: map[string]river.QueueConfig{name(""): {MaxWorkers: slots}},
		// The cooldown also throttles wake-ups, and polling bounds those that are missed.
		FetchCooldown: 5 * time.Millisecond, FetchPollInterval: 250 * time.Millisecond,
		// Leases find dead workers. These only clear away their jobs, and a leg ignores them.
		MaxAttempts: 1, JobTimeout: 7 * 24 * time.Hour,
		CompletedJobRetentionPeriod: time.Minute, CancelledJobRetentionPeriod: time.Minute, DiscardedJobRetentionPeriod: time.Minute,
	})
	if err != nil {
		return nil, err
	}
	return q, q.client.Start(context.WithoutCancel(ctx))
}

// name returns the queue for a set of labels. River's names allow little.
func name(needs string) string {
	if needs == "" {
		return river.QueueDefault
	}
	return fmt.Sprintf("needs_%.12x", sha256.Sum256([]byte(needs)))
}

// Take starts on the jobs that need a set of labels too, up to slots at a time.
func (q *Queue) Take(needs string, slots int) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.taken[needs] {
		return nil
	}
	err := q.client.Queues().Add(name(needs), river.QueueConfig{MaxWorkers: slots})
	q.taken[needs] = err == nil
	return err
}

// Insert adds the job for a queued execution, which exists only if the transaction commits.
func (q *Queue) Insert(ctx context.Context, tx store.Tx, e store.Execution) error {
	inserted, err := q.client.InsertTx(ctx, tx.Tx, Job{e.ID, e.Epoch}, &river.InsertOpts{Queue: name(e.Needs)})
	if err != nil {
		return err
	}
	return tx.SetJob(ctx, e.ID, inserted.Job.ID)
}

// Stop takes no more jobs, and waits for those under way. Jobs can still be inserted.
func (q *Queue) Stop(ctx context.Context) error {
	defer q.close()
	return q.client.Stop(ctx)
}

// warnings keeps River's routine out of the log.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
