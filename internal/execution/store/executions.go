package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Status is where an execution stands.
type Status string

// The statuses.
const (
	Queued      Status = "queued"
	Running     Status = "running"
	Waiting     Status = "waiting"     // for a time or a decision
	Interrupted Status = "interrupted" // and only a person may resume it
	Success     Status = "success"
	Error       Status = "error"
	Cancelled   Status = "cancelled"
)

// Statuses lists them.
func Statuses() []Status {
	return []Status{Queued, Running, Waiting, Interrupted, Success, Error, Cancelled}
}

// Ended reports whether an execution is over, unless someone resumes it.
func (s Status) Ended() bool { return s == Success || s == Error || s == Cancelled }

// Execution is the row of one execution.
type Execution struct {
	ID       string `json:"id"`
	Workflow string `json:"workflow"`
	Status   Status `json:"status"`
	// Mode is how it came about, as in $execution.mode.
	Mode string `json:"mode"`
	// Step is the node that is running, or that ran last.
	Step string `json:"step,omitempty"`
	// Detail is the error, or what it is waiting for.
	Detail   string    `json:"detail,omitempty"`
	Worker   string    `json:"worker,omitempty"`
	Created  time.Time `json:"createdAt"`
	Finished time.Time `json:"finishedAt,omitzero"`
	Wake     time.Time `json:"wakeAt,omitzero"`

	Definition string `json:"-"` // its hash
	Start      string `json:"-"` // the node
	// Host is set for a run by hand, which needs its user's folder and logins, and so is
	// no worker's to take.
	Host string `json:"-"`
	// Of the executions in one Lane, only LaneLimit run at a time.
	Lane      string `json:"-"`
	LaneLimit int    `json:"-"`
	// Needs is the labels that a worker must have for the next leg, with commas between.
	Needs string `json:"-"`
	Job   int64  `json:"-"`

	Epoch     int64  `json:"-"`
	Owner     string `json:"-"`
	Expired   bool   `json:"-"` // its lease, by the database's clock
	Doubt     bool   `json:"-"` // a step is under way that must not be repeated unasked
	Cancel    bool   `json:"-"`
	Takeovers int    `json:"-"`

	pages int64
}

// ErrNotFound is wrapped by the error for an id that nothing has.
var ErrNotFound = errors.New("not found")

func (s *Store) selectExecutions() string {
	return `SELECT id, workflow, status, mode, step, detail, worker, created_at, finished_at, wake_at, definition, start, host, lane, lane_limit,
		needs, job, epoch, owner, lease_until < ` + s.now + `, doubt, cancel, takeovers, pages FROM executions `
}

func scanExecution(rows *sql.Rows, e *Execution) error {
	return rows.Scan(&e.ID, &e.Workflow, &e.Status, &e.Mode, &e.Step, &e.Detail, &e.Worker, instant{&e.Created}, instant{&e.Finished}, instant{&e.Wake},
		&e.Definition, &e.Start, &e.Host, &e.Lane, &e.LaneLimit, &e.Needs, &e.Job, &e.Epoch, &e.Owner, &e.Expired, &e.Doubt, &e.Cancel, &e.Takeovers, &e.pages)
}

func (s *Store) executions(ctx context.Context, q querier, where string, args ...any) ([]Execution, error) {
	list, err := all(ctx, q, scanExecution, s.selectExecutions()+where, args...)
	if err != nil {
		return nil, fmt.Errorf("read the executions: %w", err)
	}
	return list, nil
}

func (s *Store) execution(ctx context.Context, q querier, id, suffix string) (Execution, error) {
	list, err := s.executions(ctx, q, `WHERE id = $1`+suffix, text(id))
	if err != nil {
		return Execution{}, err
	} else if len(list) == 0 {
		return Execution{}, fmt.Errorf("execution %q: %w", id, ErrNotFound)
	}
	return list[0], nil
}

// Execution returns one execution.
func (s *Store) Execution(ctx context.Context, id string) (Execution, error) {
	return s.execution(ctx, s.read, id, "")
}

// Filter chooses executions. What is left empty chooses all.
type Filter struct {
	Workflow string
	// Space is how the workflow's name begins, in ASCII.
	Space  string
	Status Status
	// Before is an id: the last of the page before this one.
	Before string
	// After is an id too.
	After string
	Limit int
}

// Executions lists executions, newest first.
func (s *Store) Executions(ctx context.Context, f Filter) ([]Execution, error) {
	conditions, args := []string{"TRUE"}, []any{}
	for _, c := range [][2]string{{"workflow =", f.Workflow}, {"status =", string(f.Status)}, {"id <", f.Before}, {"id >", f.After}, {fmt.Sprintf("substr(workflow, 1, %d) =", len(f.Space)), f.Space}} {
		if c[1] != "" {
			args = append(args, text(c[1]))
			conditions = append(conditions, fmt.Sprintf("%s $%d", c[0], len(args)))
		}
	}
	query := `WHERE ` + strings.Join(conditions, " AND ") + ` ORDER BY id DESC`
	if f.Limit > 0 {
		query += fmt.Sprint(` LIMIT `, f.Limit)
	}
	return s.executions(ctx, s.read, query, args...)
}

// Counts returns how many executions have each status.
func (s *Store) Counts(ctx context.Context) (map[Status]int, error) {
	counts := map[Status]int{}
	_, err := all(ctx, s.read, func(rows *sql.Rows, status *Status) error {
		var n int
		err := rows.Scan(status, &n)
		counts[*status] = n
		return err
	}, `SELECT status, COUNT(*) FROM executions GROUP BY status`)
	return counts, err
}

// Response returns what an execution has answered its request with, as JSON, or "".
func (s *Store) Response(ctx context.Context, id string) (response string, err error) {
	err = s.read.QueryRowContext(ctx, `SELECT response FROM executions WHERE id = $1`, id).Scan(&response)
	return response, err
}

// Hold reads an execution, which nobody else can change until the transaction ends.
func (tx Tx) Hold(ctx context.Context, id string) (Execution, error) {
	return tx.store.execution(ctx, tx, id, tx.store.forUpdate)
}

// freshTime gives an execution that had ended, and now goes on, its whole executionTimeout again.
const freshTime = `used_ms = CASE WHEN finished_at IS NULL THEN used_ms ELSE 0 END`

// Move gives an execution that is held another status. That raises its epoch, so it ends
// any lease on it and makes any job for it stale.
func (tx Tx) Move(ctx context.Context, e *Execution, status Status, detail string) error {
	e.Status, e.Detail, e.Job, e.Cancel, e.Wake, e.Finished = status, detail, 0, false, time.Time{}, time.Time{}
	if e.Epoch, e.pages = e.Epoch+1, e.pages+1; status.Ended() {
		e.Finished = time.Now().UTC()
	}
	var last int64
	err := tx.QueryRowContext(ctx, `
		UPDATE executions SET status = $2, detail = $3, epoch = $4, pages = $5, finished_at = $6, takeovers = $7, needs = $8,
			job = 0, cancel = FALSE, wake_at = NULL, disk_bytes = NULL, `+freshTime+`, events = events + 1
		WHERE id = $1 RETURNING events`,
		e.ID, status, text(detail), e.Epoch, e.pages, millis(e.Finished), e.Takeovers, e.Needs).Scan(&last)
	if err != nil {
		return err
	}
	return tx.addPage(ctx, e, last, encodeEvents([]Event{StatusEvent(status, detail)}), "")
}

// AskToCancel tells the leg that is running an execution to stop.
func (tx Tx) AskToCancel(ctx context.Context, id string) error {
	_, err := tx.ExecContext(ctx, `UPDATE executions SET cancel = TRUE WHERE id = $1`, id)
	return err
}
