package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

const selectState = `SELECT data FROM states WHERE workflow = $1 AND key = $2`

// State returns what a workflow remembers under a key, or nil.
func (s *Store) State(ctx context.Context, workflow, key string) (*value.Object, error) {
	return scanState(s.db.QueryRowContext(ctx, selectState, workflow, key))
}

func scanState(row *sql.Row) (state *value.Object, err error) {
	var data string
	if err = row.Scan(&data); err == nil {
		state, err = value.AsObject(data)
	}
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("read the workflow's state: %w", err)
	}
	return state, nil
}

// UpdateState replaces what a workflow remembers under a key by what update makes of
// it. Every other writer waits for update, so it must be quick.
func (s *Store) UpdateState(ctx context.Context, workflow, key string, update func(old *value.Object) (*value.Object, error)) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("store the workflow's state: %w", err)
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after a commit
	state, err := scanState(tx.QueryRowContext(ctx, selectState, workflow, key))
	if err == nil {
		state, err = update(state)
	}
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `
		INSERT INTO states (workflow, key, data, updated_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (workflow, key) DO UPDATE SET data = $3, updated_at = $4`,
		workflow, key, value.JSON(state), time.Now().UnixMilli())
	if err == nil {
		err = tx.Commit()
	}
	if err != nil {
		return fmt.Errorf("store the workflow's state: %w", err)
	}
	return nil
}
