package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// Workflow is one that came through the API, but for its document.
type Workflow struct {
	ID, Version string
	Active      bool
	Updated     time.Time
}

// Workflows lists them by id.
func (s *Store) Workflows(ctx context.Context) ([]Workflow, error) {
	return all(ctx, s.read, func(rows *sql.Rows, w *Workflow) error {
		return rows.Scan(&w.ID, &w.Version, &w.Active, instant{&w.Updated})
	},
		`SELECT id, version, active, updated_at FROM workflows ORDER BY id`)
}

// WorkflowDocument returns a workflow as JSON.
func (s *Store) WorkflowDocument(ctx context.Context, id string) (document string, err error) {
	if err = s.read.QueryRowContext(ctx, `SELECT document FROM workflows WHERE id = $1`, text(id)).Scan(&document); errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("workflow %q: %w", id, ErrNotFound)
	}
	return document, err
}

// PutWorkflow stores a workflow, with replace in place of any other of its id.
func (s *Store) PutWorkflow(ctx context.Context, w Workflow, document string, replace bool) error {
	return changeOne(ctx, s.db, fmt.Errorf("workflow %q: %w", w.ID, ErrExists), `
		INSERT INTO workflows (id, version, active, updated_at, document) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET version = $2, active = $3, updated_at = $4, document = $5 WHERE $6`,
		w.ID, w.Version, w.Active, millis(w.Updated), document, replace)
}

// DeleteWorkflow removes a workflow. Its executions stay.
func (s *Store) DeleteWorkflow(ctx context.Context, id string) error {
	return changeOne(ctx, s.db, fmt.Errorf("workflow %q: %w", id, ErrNotFound), `DELETE FROM workflows WHERE id = $1`, text(id))
}
