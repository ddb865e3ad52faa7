// Package home is the folder in which nightherd keeps its state and its
// configuration. No step sees it.
package home

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/filelock"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// Dir is the absolute path of the folder.
type Dir string

// Find returns $NIGHTHERD_HOME, or else nightherd's folder in the XDG state
// folder. It may not exist yet.
func Find() (Dir, error) {
	if dir := os.Getenv("NIGHTHERD_HOME"); dir != "" {
		abs, err := filepath.Abs(dir)
		return Dir(abs), err
	}
	return Default()
}

// Default returns the folder that is used when NIGHTHERD_HOME is not set.
func Default() (Dir, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return Dir(filepath.Join(state, "nightherd")), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set NIGHTHERD_HOME to a folder for nightherd's state", err)
	}
	abs, err := filepath.Abs(filepath.Join(home, ".local", "state", "nightherd"))
	return Dir(abs), err
}

// Create makes the folder, for its owner alone.
func (d Dir) Create() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return fmt.Errorf("create the state folder (NIGHTHERD_HOME): %w", err)
	}
	return nil
}

// Execution returns the folder for the files of one execution.
func (d Dir) Execution(id string) string { return d.join("executions/" + id) }

// Blobs returns the store for the binary data of one execution.
func (d Dir) Blobs(id string) blob.Store {
	return blob.Store(filepath.Join(d.Execution(id), blob.Folder))
}

// Conversations returns the folder for agents' conversations.
func (d Dir) Conversations() string { return d.join("conversations") }

// Owners returns the folder in which each process that runs executions holds a lock.
func (d Dir) Owners() string { return d.join("owners") }

// PruneStamp returns a file that is as old as the last pruning.
func (d Dir) PruneStamp() string { return d.join("pruned") }

// LockMigrations waits until no other process is changing the tables of the SQLite database.
func (d Dir) LockMigrations(ctx context.Context) (unlock func(), _ error) {
	return filelock.Lock(ctx, d.join(store.MigrationLock))
}

func (d Dir) join(name string) string { return filepath.Join(string(d), name) }

// DatabaseVariable may hold the URL of PostgreSQL, or the path of another SQLite file.
const DatabaseVariable = "NIGHTHERD_DATABASE"

const databaseFile = "nightherd.db"

// Database returns the URL or the path of the database.
func (d Dir) Database() string { return cmp.Or(os.Getenv(DatabaseVariable), d.join(databaseFile)) }

// OpenStore opens the database, creating it if need be.
func (d Dir) OpenStore(ctx context.Context) (*store.Store, error) {
	if err := d.Create(); err != nil {
		return nil, err
	}
	return store.Open(ctx, d.Database(), d.Key)
}

// SharesDatabase reports whether the database lies outside the folder, where processes with other
// folders, and so with other keys, may use it too.
func (d Dir) SharesDatabase() bool { return d.Database() != d.join(databaseFile) }

// HasStore reports whether there may be a database.
func (d Dir) HasStore() bool {
	_, err := os.Stat(d.Database())
	return store.IsURL(d.Database()) || !errors.Is(err, fs.ErrNotExist)
}

// Key returns the key for secrets: $NIGHTHERD_KEY, or else the key file. With
// create, a missing file is made.
func (d Dir) Key(create bool) (*secret.Key, error) {
	if text := os.Getenv("NIGHTHERD_KEY"); text != "" {
		key, err := secret.ParseKey(text)
		if err != nil {
			return nil, fmt.Errorf("NIGHTHERD_KEY: %w", err)
		}
		return key, nil
	}
	if create {
		if err := secret.CreateKey(d.join("key")); err != nil {
			return nil, fmt.Errorf("create the encryption key: %w", err)
		}
	}
	return secret.LoadKey(d.join("key"))
}

// SealedCredentials lists the stored credentials. It creates nothing.
func (d Dir) SealedCredentials(ctx context.Context) ([]store.SealedCredential, error) {
	if !d.HasStore() {
		return nil, nil
	}
	s, err := d.OpenStore(ctx)
	if err != nil {
		return nil, err
	}
	list, err := s.Credentials(ctx)
	return list, errors.Join(err, s.Close())
}

// Credentials decrypts the stored credentials. One that will not open is an
// error even if nothing uses it, since its secret could not be redacted.
func (d Dir) Credentials(sealed []store.SealedCredential) (credential.Set, error) {
	if len(sealed) == 0 {
		return nil, nil
	}
	key, err := d.Key(false)
	if err != nil {
		return nil, fmt.Errorf("%w; restore the key or set NIGHTHERD_KEY, or else delete the stored credentials", err)
	}
	set := make(credential.Set, len(sealed))
	for i, c := range sealed {
		if set[i], err = c.Open(key); err != nil {
			return nil, err
		}
	}
	return set, nil
}
