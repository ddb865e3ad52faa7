package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

const selectState = `SELECT data, COALESCE(untrusted, '') FROM states WHERE workflow = $1 AND key = $2`

// State returns what a workflow remembers under a key, or nil, and the source of any
// untrusted data in it.
func (s *Store) State(ctx context.Context, workflow, key string) (*value.Object, string, error) {
	return scanState(s.read.QueryRowContext(ctx, selectState, text(workflow), text(key)))
}

func scanState(row *sql.Row) (state *value.Object, untrusted string, err error) {
	var data string
	if err = row.Scan(&data, &untrusted); err == nil {
		state, err = value.AsObject(data)
	}
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, "", fmt.Errorf("read the workflow's state: %w", err)
	}
	return state, untrusted, nil
}

// UpdateState replaces what a workflow remembers under a key by what update makes of
// it. An empty source of untrusted data leaves the one that there is.
func (tx Tx) UpdateState(ctx context.Context, workflow, key, untrusted string, update func(old *value.Object) (*value.Object, error)) error {
	workflow, key = text(workflow), text(key)
	if err := tx.Lock(ctx, "state "+workflow+" "+key); err != nil {
		return err
	}
	state, _, err := scanState(tx.QueryRowContext(ctx, selectState, workflow, key))
	if err == nil {
		state, err = update(state)
	}
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `
		INSERT INTO states (workflow, key, data, updated_at, untrusted) VALUES ($1, $2, $3, $4, NULLIF($5, ''))
		ON CONFLICT (workflow, key) DO UPDATE SET data = $3, updated_at = $4, untrusted = COALESCE(NULLIF($5, ''), states.untrusted)`,
		workflow, key, value.JSON(state), time.Now().UnixMilli(), text(untrusted))
	return err
}
