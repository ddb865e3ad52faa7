package store

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// encodeNight returns the column night_limits, which is NULL for an execution without a night.
func encodeNight(night *node.Night) sql.NullString {
	if night == nil {
		return sql.NullString{}
	}
	encoded, _ := json.Marshal(night) // Nothing in it can fail.
	return sql.NullString{String: string(encoded), Valid: true}
}

// SetNight makes an execution a task of a night, whichever it has belonged to so far.
func (s *Store) SetNight(ctx context.Context, id string, night *node.Night) error {
	return exec(ctx, s.writer, `UPDATE executions SET night = $2, night_limits = $3 WHERE id = $1`, id, night.ID, encodeNight(night))
}

// LastNight returns the id of the newest execution that has had tasks, or "".
func (s *Store) LastNight(ctx context.Context) (string, error) {
	return queryOne(ctx, s.reader, oneColumn[string], `SELECT COALESCE(MAX(night), '') FROM executions WHERE night IS NOT NULL`)
}

// LockOpenTasks reads the tasks of a night that have not ended. Nobody else can change them until the transaction ends.
func (tx Tx) LockOpenTasks(ctx context.Context, night string) ([]Row, error) {
	return tx.store.queryRows(ctx, tx, `WHERE night = $1 AND finished_at IS NULL ORDER BY id`+tx.store.dialect.forUpdate, night)
}

// ClearFingerprint keeps an execution from being found by its fingerprint.
func (tx Tx) ClearFingerprint(ctx context.Context, id string) error {
	return exec(ctx, tx, `UPDATE executions SET fingerprint = NULL WHERE id = $1`, id)
}
