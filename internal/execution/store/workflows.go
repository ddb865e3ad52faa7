package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Workflow describes a workflow that came through the API. Its document is read separately.
type Workflow struct {
	ID, Version string
	Active      bool
	Updated     time.Time
}

// Workflows lists the stored workflows by id.
func (s *Store) Workflows(ctx context.Context) ([]Workflow, error) {
	fields := func(w *Workflow) []any { return []any{&w.ID, &w.Version, &w.Active, timeColumn{&w.Updated}} }
	return queryAll(ctx, s.reader, fields, `SELECT id, version, active, updated_at FROM workflows ORDER BY id`)
}

// WorkflowDocument returns the text that was stored with a workflow.
func (s *Store) WorkflowDocument(ctx context.Context, id string) (string, error) {
	document, err := queryOne(ctx, s.reader, oneColumn[string], `SELECT document FROM workflows WHERE id = $1`, text(id))
	if errors.Is(err, ErrNotFound) {
		return "", fmt.Errorf("workflow %q: %w", id, err)
	}
	return document, err
}

// WorkflowSource returns the text that a person has typed for a workflow, or "" if that is not known.
func (s *Store) WorkflowSource(ctx context.Context, id string) (string, error) {
	return queryOne(ctx, s.reader, oneColumn[string], `SELECT source FROM workflows WHERE id = $1`, text(id))
}

// PutWorkflow stores a workflow. Unless replace is set, it fails with [ErrExists] if the id is taken.
func (s *Store) PutWorkflow(ctx context.Context, w Workflow, document, source string, replace bool) error {
	return mustChange(ctx, s.writer, fmt.Errorf("workflow %q: %w", w.ID, ErrExists), `
		INSERT INTO workflows (id, version, active, updated_at, document, source) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET version = $2, active = $3, updated_at = $4, document = $5, source = $6 WHERE $7`,
		w.ID, w.Version, w.Active, millis(w.Updated), document, text(source), replace)
}

// DeleteWorkflow removes a workflow. Its executions stay.
func (s *Store) DeleteWorkflow(ctx context.Context, id string) error {
	return mustChange(ctx, s.writer, fmt.Errorf("workflow %q: %w", id, ErrNotFound), `DELETE FROM workflows WHERE id = $1`, text(id))
}
