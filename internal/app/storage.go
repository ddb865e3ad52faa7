package app

import (
	"context"
	"fmt"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/security/vault"
)

// Storage is the state folder with its database and its credentials. It is all that the commands for
// credentials and tokens need, so they work even if the configuration or a credential cannot be read.
type Storage struct {
	Dir   config.Dir
	Vault *vault.Vault
	// Redactor knows the secrets of the process: stored credentials, env.secret and agents' logins.
	Redactor *secret.Redactor
	// OpenStore returns the database. The first call opens it, and creates it if need be.
	OpenStore func() (*store.Store, error)

	opened *store.Store
}

// NewStorage returns the storage in a state folder, or in the default one for "". It opens nothing
// yet. The caller must close it.
func NewStorage(ctx context.Context, dir config.Dir) (*Storage, error) {
	if dir == "" {
		found, err := config.FindDir()
		if err != nil {
			return nil, SettingsError{err}
		}
		dir = found
	}
	s := &Storage{Dir: dir, Redactor: &secret.Redactor{}}
	s.OpenStore = sync.OnceValues(func() (_ *store.Store, err error) {
		if err := dir.Create(); err != nil {
			return nil, err
		}
		s.opened, err = store.Open(ctx, dir.Database(), store.Options{Keys: dir.Key, WasUsed: dir.HasRunExecutions})
		if store.Full(err) {
			return nil, fmt.Errorf("the disk is full, and `nightherd executions prune` may make room: %w", err)
		}
		return s.opened, err
	})
	s.Vault = &vault.Vault{
		HasStore:  dir.HasDatabase,
		OpenStore: func() (vault.Store, error) { return s.OpenStore() },
		Key:       dir.Key,
		Redactor:  s.Redactor,
	}
	return s, nil
}

// Close closes the database, if it has been opened.
func (s *Storage) Close() error {
	if s.opened == nil {
		return nil
	}
	return s.opened.Close()
}
