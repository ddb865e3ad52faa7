package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// State returns what a workflow remembers under a key, or nil, and the source of any untrusted data in it.
func (s *Store) State(ctx context.Context, workflow, key string) (*value.Object, string, error) {
	state, err := s.readState(ctx, s.reader, text(workflow), text(key))
	return state.data, state.untrusted, err
}

// storedState is a row of the table states.
type storedState struct {
	// stored is the column, which is JSON and may be sealed. data is what that holds.
	stored    string
	data      *value.Object
	untrusted string
}

func stateLabel(workflow, key string) string { return "state\x00" + workflow + "\x00" + key }

// readState returns the zero value if there is no such state.
func (s *Store) readState(ctx context.Context, db database, workflow, key string) (storedState, error) {
	fields := func(state *storedState) []any { return []any{&state.stored, &state.untrusted} }
	const query = `SELECT data, COALESCE(untrusted, '') FROM states WHERE workflow = $1 AND key = $2`
	state, err := queryOne(ctx, db, fields, query, workflow, key)
	if errors.Is(err, ErrNotFound) {
		return storedState{}, nil
	}
	if err == nil {
		state.data, err = s.decodeState(state.stored, stateLabel(workflow, key))
	}
	if err != nil {
		return storedState{}, fmt.Errorf("read the workflow's state: %w", err)
	}
	return state, nil
}

func (s *Store) decodeState(stored, label string) (*value.Object, error) {
	plain, err := s.Unseal(stored, label)
	if err != nil {
		return nil, err
	}
	return value.AsObject(plain)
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
	old, err := tx.store.readState(ctx, tx, workflow, key)
	if err != nil {
		return err
	}
	state, err := change.Update(old.data)
	if err != nil {
		return err
	}
	data := value.JSON(state)
	if isSealed(old.stored) || change.Redactor.Find(state) != nil {
		data, err = tx.seal(ctx, data, stateLabel(workflow, key))
		if err != nil {
			return fmt.Errorf("store the workflow's state, which holds a secret: %w", err)
		}
	}
	return exec(ctx, tx, `
		INSERT INTO states (workflow, key, data, updated_at, untrusted) VALUES ($1, $2, $3, $4, NULLIF($5, ''))
		ON CONFLICT (workflow, key) DO UPDATE SET data = $3, updated_at = $4, untrusted = COALESCE(NULLIF($5, ''), states.untrusted)`,
		workflow, key, data, time.Now().UnixMilli(), text(change.Untrusted))
}
