package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const selectState = `SELECT data, COALESCE(untrusted, '') FROM states WHERE workflow = $1 AND key = $2`

// State returns what a workflow remembers under a key, or nil, and the source of any
// untrusted data in it.
func (s *Store) State(ctx context.Context, workflow, key string) (*value.Object, string, error) {
	workflow, key = text(workflow), text(key)
	state, err := s.scanState(s.reader.QueryRowContext(ctx, selectState, workflow, key), stateLabel(workflow, key))
	return state.data, state.untrusted, err
}

// storedState is a row of the table states.
type storedState struct {
	data      *value.Object
	untrusted string
	sealed    bool
}

func stateLabel(workflow, key string) string { return "state\x00" + workflow + "\x00" + key }

func (s *Store) scanState(row *sql.Row, label string) (state storedState, err error) {
	var data string
	err = row.Scan(&data, &state.untrusted)
	if errors.Is(err, sql.ErrNoRows) {
		return state, nil
	}
	if err == nil {
		state.sealed = isSealed(data)
		data, err = s.Unseal(data, label)
	}
	if err == nil {
		state.data, err = value.AsObject(data)
	}
	if err != nil {
		return storedState{}, fmt.Errorf("read the workflow's state: %w", err)
	}
	return state, nil
}

// StateChange is a change to what a workflow remembers under a key.
type StateChange struct {
	Workflow, Key string
	// Untrusted is the source of untrusted data in the new state. If it is empty, the old one stays.
	Untrusted string
	// Update returns the new state. It is given nil if there is none yet.
	Update func(old *value.Object) (*value.Object, error)
	// Redactor tells whether the new state holds a secret. It is then sealed, now and from now on.
	Redactor *secret.Redactor
}

// UpdateState makes a change, while no other transaction can change the same state.
func (tx Tx) UpdateState(ctx context.Context, change StateChange) error {
	workflow, key := text(change.Workflow), text(change.Key)
	if err := tx.lockName(ctx, "state "+workflow+" "+key); err != nil {
		return err
	}
	label := stateLabel(workflow, key)
	old, err := tx.store.scanState(tx.QueryRowContext(ctx, selectState, workflow, key), label)
	if err != nil {
		return err
	}
	state, err := change.Update(old.data)
	if err != nil {
		return err
	}
	data := value.JSON(state)
	if old.sealed || change.Redactor.Find(state) != nil {
		if data, err = tx.seal(ctx, data, label); err != nil {
			return fmt.Errorf("store the workflow's state, which holds a secret: %w", err)
		}
	}
	return exec(ctx, tx, `
		INSERT INTO states (workflow, key, data, updated_at, untrusted) VALUES ($1, $2, $3, $4, NULLIF($5, ''))
		ON CONFLICT (workflow, key) DO UPDATE SET data = $3, updated_at = $4, untrusted = COALESCE(NULLIF($5, ''), states.untrusted)`,
		workflow, key, data, time.Now().UnixMilli(), text(change.Untrusted))
}
