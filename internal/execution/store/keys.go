package store

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// KeySource returns this machine's encryption key. With create, it makes one if there is none.
type KeySource func(create bool) (*secret.Key, error)

// ErrWrongKey is wrapped by the error for an encryption key that is not the database's.
var ErrWrongKey = errors.New("this machine has another encryption key than the database")

// sealedMark begins a text that has been sealed. This is a stored format.
const sealedMark = "sealed:"

// Key returns this machine's key, which is read only once. With create, it makes one if there is none.
func (s *Store) Key(create bool) (*secret.Key, error) {
	if key := s.knownKey.Load(); key != nil {
		return key, nil
	}
	if s.keys == nil {
		return nil, errors.New("the database was opened without an encryption key")
	}
	key, err := s.keys(create)
	if err != nil {
		return nil, err
	}
	s.knownKey.Store(key)
	return key, nil
}

// SharedKey returns the key with which to seal what other machines must be able to open. It
// refuses a key that they do not have.
func (s *Store) SharedKey(ctx context.Context) (*secret.Key, error) {
	key, err := s.Key(true)
	if err != nil {
		return nil, err
	}
	return key, checkKey(ctx, s.reader, key.ID)
}

// Seal encrypts a text for every machine that uses the database. It opens only with the same label.
func (s *Store) Seal(ctx context.Context, plain, label string) (string, error) {
	key, err := s.SharedKey(ctx)
	if err != nil {
		return "", err
	}
	return sealWith(key, plain, label), nil
}

// seal is [Store.Seal] within a transaction.
func (tx Tx) seal(ctx context.Context, plain, label string) (string, error) {
	key, err := tx.store.Key(true)
	if err != nil {
		return "", err
	}
	return sealWith(key, plain, label), checkKey(ctx, tx, key.ID)
}

// SealOwn is [Store.Seal] without the check of the key. It is for the work of an execution that is
// under way, which must not be lost. Whoever runs an execution that other machines may take over
// has had its key checked before.
func (s *Store) SealOwn(plain, label string) (string, error) {
	key, err := s.Key(true)
	if err != nil {
		return "", err
	}
	return sealWith(key, plain, label), nil
}

func sealWith(key *secret.Key, plain, label string) string {
	return sealedMark + base64.StdEncoding.EncodeToString(key.Seal([]byte(plain), label))
}

func isSealed(stored string) bool { return strings.HasPrefix(stored, sealedMark) }

// Unseal undoes [Store.Seal]. It returns a text that was not sealed as it is.
func (s *Store) Unseal(stored, label string) (string, error) {
	if !isSealed(stored) {
		return stored, nil
	}
	sealed, _ := base64.StdEncoding.DecodeString(stored[len(sealedMark):]) // Opening finds any damage.
	plain, err := s.open(sealed, label)
	return string(plain), err
}

func (s *Store) open(sealed []byte, label string) (plain []byte, err error) {
	key, err := s.Key(false)
	if err == nil {
		plain, err = key.Open(sealed, label)
	}
	if err != nil {
		return nil, fmt.Errorf("it holds a secret, and needs the encryption key that it was stored with: %w", err)
	}
	return plain, nil
}

// checkKey refuses a key that is not that of the stored credentials, or not that of the workers.
func checkKey(ctx context.Context, db database, keyID string) error {
	if err := checkCredentialsKey(ctx, db, keyID); err != nil {
		return err
	}
	others, err := queryAll(ctx, db, oneColumn[string], `SELECT key_id FROM worker_key WHERE key_id <> $1`, keyID)
	if err != nil || len(others) == 0 {
		return err
	}
	return fmt.Errorf("%w, so its workers could not open what is stored from here; set NIGHTHERD_KEY to their key", ErrWrongKey)
}

func checkCredentialsKey(ctx context.Context, db database, keyID string) error {
	others, err := queryAll(ctx, db, oneColumn[string], `SELECT name FROM credentials WHERE key_id <> $1 ORDER BY name`, keyID)
	if err != nil || len(others) == 0 {
		return err
	}
	return fmt.Errorf("%w, whose credential %q it cannot open; set NIGHTHERD_KEY to that key, "+
		"or if it is lost, delete the stored credentials", ErrWrongKey, others[0])
}

// RegisterWorkerKey records this machine's key as that of the workers, for a worker that is
// starting. The key may differ from the last one only if no credential and no worker depends on that.
func (s *Store) RegisterWorkerKey(ctx context.Context) error {
	key, err := s.Key(true)
	if err != nil {
		return err
	}
	alive, err := s.Workers(ctx)
	if err != nil {
		return err
	}
	check := checkKey
	if len(alive) == 0 {
		check = checkCredentialsKey
	}
	return s.Write(ctx, func(tx Tx) error {
		if err := tx.lockName(ctx, keyLock); err != nil {
			return err
		}
		if err := check(ctx, tx, key.ID); err != nil {
			return err
		}
		return exec(ctx, tx, `INSERT INTO worker_key (id, key_id) VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET key_id = $1`, key.ID)
	})
}

// keyLock keeps two machines from each being the first to use the database with their key.
const keyLock = "encryption key"
