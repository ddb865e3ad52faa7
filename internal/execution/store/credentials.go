package store

import (
	"context"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// SealedCredential is a stored credential whose fields are still encrypted.
type SealedCredential struct {
	Name, Type string
	Updated    time.Time

	keyID  string
	sealed []byte
}

func label(typ, name string) string { return "credential\x00" + typ + "\x00" + name }

// Open decrypts the credential.
func (c SealedCredential) Open(key *secret.Key) (credential.Credential, error) {
	if c.keyID != key.ID {
		return credential.Credential{}, fmt.Errorf("the credential %q was stored with another encryption key; restore that key, or delete the credential", c.Name)
	}
	var fields *value.Object
	plain, err := key.Open(c.sealed, label(c.Type, c.Name))
	if err == nil {
		fields, err = value.AsObject(string(plain))
	}
	if err != nil {
		return credential.Credential{}, fmt.Errorf("the credential %q is damaged; set or delete it", c.Name)
	}
	return credential.Credential{Name: c.Name, Type: c.Type, Fields: fields}, nil
}

// SetCredential stores c, in place of any other of its name. It fails with [ErrWrongKey] if the
// others who use the database could not open it.
func (s *Store) SetCredential(ctx context.Context, c credential.Credential, key *secret.Key) error {
	sealed := key.Seal([]byte(value.JSON(c.Fields)), label(c.Type, c.Name))
	err := s.Write(ctx, func(tx Tx) error {
		if err := tx.Lock(ctx, keyLock); err != nil {
			return err
		}
		if err := checkKey(ctx, tx, key); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `
			INSERT INTO credentials (name, type, key_id, sealed, updated_at) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (name) DO UPDATE SET type = $2, key_id = $3, sealed = $4, updated_at = $5`,
			c.Name, c.Type, key.ID, sealed, time.Now().UnixMilli())
		return err
	})
	if err != nil {
		return fmt.Errorf("store the credential: %w", err)
	}
	return nil
}

// DeleteCredential removes a credential, and reports whether it was there.
func (s *Store) DeleteCredential(ctx context.Context, name string) (bool, error) {
	result, err := s.db.ExecContext(ctx, `DELETE FROM credentials WHERE name = $1`, name)
	if err != nil {
		return false, fmt.Errorf("delete the credential: %w", err)
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// Credentials lists the stored credentials by name.
func (s *Store) Credentials(ctx context.Context) ([]SealedCredential, error) {
	rows, err := s.db.QueryContext(ctx, `SELECT name, type, key_id, sealed, updated_at FROM credentials ORDER BY name`)
	if err != nil {
		return nil, fmt.Errorf("read the credentials: %w", err)
	}
	defer rows.Close()
	var list []SealedCredential
	for rows.Next() {
		var c SealedCredential
		var updated int64
		if err := rows.Scan(&c.Name, &c.Type, &c.keyID, &c.sealed, &updated); err != nil {
			return nil, fmt.Errorf("read the credentials: %w", err)
		}
		c.Updated = time.UnixMilli(updated).UTC()
		list = append(list, c)
	}
	return list, rows.Err()
}
