package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/security/vault"
)

// Credentials implements [vault.Store].
func (s *Store) Credentials(ctx context.Context) ([]vault.Sealed, error) {
	fields := func(c *vault.Sealed) []any {
		return []any{&c.Name, &c.Type, &c.KeyID, &c.Content, timeColumn{&c.Updated}}
	}
	list, err := queryAll(ctx, s.writer, fields, `SELECT name, type, key_id, sealed, updated_at FROM credentials ORDER BY name`)
	if err != nil {
		return nil, fmt.Errorf("read the credentials: %w", err)
	}
	return list, nil
}

// PutCredential implements [vault.Store]. It fails with [ErrWrongKey] if the others who use the
// database could not open the credential.
func (s *Store) PutCredential(ctx context.Context, c vault.Sealed) error {
	err := s.Write(ctx, func(tx Tx) error {
		if err := tx.lockName(ctx, keyLock); err != nil {
			return err
		}
		if err := checkKey(ctx, tx, c.KeyID); err != nil {
			return err
		}
		return exec(ctx, tx, `
			INSERT INTO credentials (name, type, key_id, sealed, updated_at) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (name) DO UPDATE SET type = $2, key_id = $3, sealed = $4, updated_at = $5`,
			c.Name, c.Type, c.KeyID, c.Content, millis(c.Updated))
	})
	if err != nil {
		return fmt.Errorf("store the credential: %w", err)
	}
	return nil
}

// DeleteCredential implements [vault.Store].
func (s *Store) DeleteCredential(ctx context.Context, name string) (bool, error) {
	err := mustChange(ctx, s.writer, ErrNotFound, `DELETE FROM credentials WHERE name = $1`, name)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("delete the credential: %w", err)
	}
	return true, nil
}
