// Package queue hands executions to workers, through River. A job only says that an execution is ready.
// Which one has the job, whether it is still ready, and everything else, is in the executions' rows.
package queue

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

// segmentJob asks for the next segment of an execution. It is stale once no queued execution has its id.
type segmentJob struct{}

// Kind names the job to River. The name is stored with every job, so it must not change.
func (segmentJob) Kind() string { return "leg" }

// Queue is this process's end of the queue. River has one named queue for each set of labels.
type Queue struct {
	client        *river.Client[*sql.Tx]
	closeListener func()

	mu sync.Mutex
	// subscribed holds the names of the queues that this process takes jobs from.
	subscribed map[string]bool
}

// Open brings River's tables up to date. Once the queue is started, it calls work with the id of each job
// that needs no label, up to slots at a time. The caller must stop it.
func Open(ctx context.Context, s *store.Store, log *slog.Logger, slots int, work func(job int64)) (_ *Queue, err error) {
	q := &Queue{closeListener: func() {}, subscribed: map[string]bool{river.QueueDefault: true}}
	defer func() {
		if err != nil {
			q.closeListener()
			err = fmt.Errorf("open the queue: %w", err)
		}
	}()
	var driver riverdriver.Driver[*sql.Tx] = riversqlite.New(s.DB())
	if s.Shared() {
		driver = riverdatabasesql.New(s.DB()) // With this driver, River only polls.
	}
	if s.CanListen() {
		listener, err := s.Listener(ctx)
		if err != nil {
			return nil, err
		}
		q.closeListener = listener.Close
		driver = riverdatabasesql.NewWithPgxListener(s.DB(), listener)
	}
	log = slog.New(warningsOnly{log.Handler()})
	if err := s.WithMigrationLock(ctx, func() error { return migrate(ctx, driver, log) }); err != nil {
		return nil, err
	}
	q.client, err = river.NewClient(driver, clientConfig(log, slots, work))
	if err != nil {
		return nil, err
	}
	return q, nil
}

func migrate(ctx context.Context, driver riverdriver.Driver[*sql.Tx], log *slog.Logger) error {
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: log})
	if err != nil {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

func clientConfig(log *slog.Logger, slots int, work func(job int64)) *river.Config {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[segmentJob]) error {
		work(job.ID)
		return nil
	}))
	return &river.Config{
		Workers: workers,
		Logger:  log,
		Queues:  map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: slots}},

		// The cooldown also throttles wake-ups, and polling bounds the delay of those that are missed.
		FetchCooldown:     5 * time.Millisecond,
		FetchPollInterval: 250 * time.Millisecond,

		// Leases find dead workers and decide about retries. These settings only clear away old jobs,
		// and a running segment ignores the timeout.
		MaxAttempts:                 1,
		JobTimeout:                  7 * 24 * time.Hour,
		CompletedJobRetentionPeriod: time.Minute,
		CancelledJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: time.Minute,
	}
}

// Start begins to take jobs, until [Queue.Stop].
func (q *Queue) Start(ctx context.Context) error {
	if err := q.client.Start(context.WithoutCancel(ctx)); err != nil {
		q.closeListener()
		return fmt.Errorf("start the queue: %w", err)
	}
	return nil
}

// queueName returns River's queue for a set of labels. It is a hash, since River allows few characters in a name.
func queueName(needs []string) string {
	if len(needs) == 0 {
		return river.QueueDefault
	}
	return fmt.Sprintf("needs_%.12x", sha256.Sum256([]byte(strings.Join(needs, ","))))
}

// Subscribe also takes the jobs that need a set of labels, up to slots at a time.
func (q *Queue) Subscribe(needs []string, slots int) error {
	name := queueName(needs)
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.subscribed[name] {
		return nil
	}
	if err := q.client.Queues().Add(name, river.QueueConfig{MaxWorkers: slots}); err != nil {
		return err
	}
	q.subscribed[name] = true
	return nil
}

// Insert adds the job for a queued execution. The job exists only if the transaction commits.
func (q *Queue) Insert(ctx context.Context, tx store.Tx, row store.Row) error {
	inserted, err := q.client.InsertTx(ctx, tx.Tx, segmentJob{}, &river.InsertOpts{Queue: queueName(row.Needs)})
	if err != nil {
		return err
	}
	return tx.SetJob(ctx, row.ID, inserted.Job.ID)
}

// Stop takes no more jobs, and waits for those under way. Jobs can still be inserted.
func (q *Queue) Stop(ctx context.Context) error {
	defer q.closeListener()
	return q.client.Stop(ctx)
}

// warningsOnly keeps River's routine messages out of the log.
type warningsOnly struct{ slog.Handler }

func (w warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
