package store

import (
	"context"
	"database/sql"
	"strings"
	"time"
)

// batch is how many rows one sweep takes on, of each kind.
const batch = 500

// Due lists waiting executions whose time has come: those of workers, and the runs by hand
// on one host.
func (s *Store) Due(ctx context.Context, host string) ([]Execution, error) {
	// The index on wake_at is the one to use, since most that are waiting are not due.
	return s.executions(ctx, s.read, `WHERE id IN (
		SELECT id FROM executions WHERE wake_at <= `+s.now+` AND status || '' = 'waiting' AND host IN ('', $1) ORDER BY wake_at LIMIT $2)`, host, batch)
}

// MakeDue ends an execution's wait, or the next that its leg begins.
func (tx Tx) MakeDue(ctx context.Context, id string) error {
	_, err := tx.ExecContext(ctx, `UPDATE executions SET wake_at = `+tx.store.now+` WHERE id = $1`, id)
	return err
}

// Line is what the queued executions that are alike in these ways are waiting for.
type Line struct {
	Needs, Lane string
	HasJob      bool
}

// Lines lists the kinds of queued execution.
func (s *Store) Lines(ctx context.Context) ([]Line, error) {
	return all(ctx, s.read, func(rows *sql.Rows, l *Line) error { return rows.Scan(&l.Needs, &l.Lane, &l.HasJob) },
		`SELECT DISTINCT needs, lane, job <> 0 FROM executions WHERE status = 'queued' AND host = ''`)
}

// Stranded lists queued executions whose job was fetched over a lease ago, or has ended.
// Its worker died, or lost the database, before it could claim them.
func (s *Store) Stranded(ctx context.Context) ([]Execution, error) {
	ago := `datetime('now', '-10 seconds')`
	if s.Shared() {
		ago = `now() - INTERVAL '10 seconds'`
	}
	return s.executions(ctx, s.read, `WHERE status = 'queued' AND job <> 0 AND NOT EXISTS (
		SELECT 1 FROM river_job j WHERE j.id = job AND (j.state = 'available' OR j.state = 'running' AND j.attempted_at > `+ago+`)) LIMIT $1`, batch)
}

// Admissible returns, oldest first, the queued executions of a lane that have no job and
// that its limit has room for, and holds them. The lane "" has no limit.
func (tx Tx) Admissible(ctx context.Context, lane string) ([]Execution, error) {
	in, active := `lane = $1 AND host = ''`, 0
	if lane = text(lane); lane != "" {
		in += ` AND lane <> ''` // which lets the index be used
		if err := tx.Lock(ctx, "lane "+lane); err != nil {
			return nil, err
		}
		err := tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM executions WHERE `+in+` AND status IN ('running', 'queued') AND (status = 'running' OR job <> 0)`, lane).Scan(&active)
		if err != nil {
			return nil, err
		}
	}
	locking := tx.store.forUpdate
	if locking != "" {
		locking += ` SKIP LOCKED` // whoever holds one may be waiting for the lane
	}
	list, err := tx.store.executions(ctx, tx, `WHERE `+in+` AND status = 'queued' AND job = 0 ORDER BY id LIMIT 50`+locking, lane)
	for i, e := range list {
		if lane != "" && active+i >= e.LaneLimit {
			return list[:i], nil
		}
	}
	return list, err
}

// SetJob notes the job that will run the next leg of an execution.
func (tx Tx) SetJob(ctx context.Context, id string, job int64) error {
	_, err := tx.ExecContext(ctx, `UPDATE executions SET job = $2 WHERE id = $1`, id, job)
	return err
}

// Backlog counts a workflow's queued executions.
func (tx Tx) Backlog(ctx context.Context, workflow string) (n int, err error) {
	if err = tx.Lock(ctx, "backlog "+workflow); err == nil {
		// The index on status is the one to use, since most of a workflow's have ended.
		err = tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM executions WHERE status = 'queued' AND workflow || '' = $1`, text(workflow)).Scan(&n)
	}
	return n, err
}

// Worker is a process that takes legs from the queue.
type Worker struct {
	Owner   string    `json:"-"`
	Name    string    `json:"name"`
	Labels  []string  `json:"labels"`
	Running int       `json:"running"`
	Seen    time.Time `json:"seenAt"`
}

// Announce says that a worker is alive.
func (s *Store) Announce(ctx context.Context, w Worker) error {
	_, err := s.db.ExecContext(ctx, `
		INSERT INTO workers (owner, name, labels, running, seen_at) VALUES ($1, $2, $3, $4, `+s.now+`)
		ON CONFLICT (owner) DO UPDATE SET running = $4, seen_at = excluded.seen_at`, w.Owner, w.Name, strings.Join(w.Labels, ","), w.Running)
	return err
}

// Withdraw says that a worker has gone, and forgets those that went long ago without a word.
func (s *Store) Withdraw(ctx context.Context, owner string) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM workers WHERE owner = $1 OR seen_at < `+s.now+` - 3600000`, owner)
	return err
}

// Workers lists those that are alive.
func (s *Store) Workers(ctx context.Context) ([]Worker, error) {
	return all(ctx, s.read, func(rows *sql.Rows, w *Worker) error {
		var labels string
		err := rows.Scan(&w.Owner, &w.Name, &labels, &w.Running, instant{&w.Seen})
		w.Labels = strings.Split(labels, ",")
		return err
	}, `SELECT owner, name, labels, running, seen_at FROM workers WHERE seen_at > `+s.now+` - $1 ORDER BY name`, LeaseTime.Milliseconds())
}
