package store

import (
	"context"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

// Heartbeat records that the worker in the process named owner is alive. It also tries out whether
// the database takes writes, for [Store.Ping].
func (s *Store) Heartbeat(ctx context.Context, owner string, w execution.Worker) error {
	err := exec(ctx, s.writer, `
		INSERT INTO workers (owner, name, labels, running, draining, seen_at) VALUES ($1, $2, $3, $4, $5, `+s.dialect.now+`)
		ON CONFLICT (owner) DO UPDATE SET running = $4, draining = $5, seen_at = excluded.seen_at`,
		owner, w.Name, joinLabels(w.Labels), w.Running, w.Draining)
	if err != nil {
		s.noteFailedWrite(err)
	}
	return err
}

// RemoveWorker records that a worker has gone. It also forgets those that have been silent for an hour.
func (s *Store) RemoveWorker(ctx context.Context, owner string) error {
	return exec(ctx, s.writer, `DELETE FROM workers WHERE owner = $1 OR seen_at < `+s.dialect.now+` - $2`, owner, time.Hour.Milliseconds())
}

// Workers lists, by name, the workers that have sent a heartbeat within the time of a lease.
func (s *Store) Workers(ctx context.Context) ([]execution.Worker, error) {
	fields := func(w *execution.Worker) []any {
		return []any{&w.Name, labelsColumn{&w.Labels}, &w.Running, &w.Draining, timeColumn{&w.Seen}}
	}
	query := `SELECT name, labels, running, draining, seen_at FROM workers WHERE seen_at > ` + s.dialect.now + ` - $1 ORDER BY name`
	return queryAll(ctx, s.reader, fields, query, s.leaseTime.Milliseconds())
}
