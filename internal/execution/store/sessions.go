package store

import (
	"context"
	"errors"
	"time"
)

// AddSession stores a session of the web page. It also forgets those that have expired.
func (s *Store) AddSession(ctx context.Context, id string, expires time.Time) error {
	return s.Write(ctx, func(tx Tx) error {
		if err := exec(ctx, tx, `DELETE FROM web_sessions WHERE expires_at <= `+s.dialect.now); err != nil {
			return err
		}
		return exec(ctx, tx, `INSERT INTO web_sessions (id, expires_at) VALUES ($1, $2)`, id, millis(expires))
	})
}

// HasSession reports whether a session has begun, and has neither expired nor been deleted.
func (s *Store) HasSession(ctx context.Context, id string) (bool, error) {
	query := `SELECT 1 FROM web_sessions WHERE id = $1 AND expires_at > ` + s.dialect.now
	_, err := queryOne(ctx, s.reader, oneColumn[int], query, text(id))
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// DeleteSession ends a session. It is no error if there is none.
func (s *Store) DeleteSession(ctx context.Context, id string) error {
	return exec(ctx, s.writer, `DELETE FROM web_sessions WHERE id = $1`, text(id))
}
