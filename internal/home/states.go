package home

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/store"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// States is what workflows remember, for one goroutine. It opens the database when
// a workflow first asks, and creates it only to write.
type States struct {
	dir   Dir
	store *store.Store
}

// States returns the stored states. The caller must close them.
func (d Dir) States() *States { return &States{dir: d} }

func (s *States) open(ctx context.Context) (err error) {
	if s.store == nil {
		s.store, err = s.dir.OpenStore(ctx)
	}
	return err
}

// State is [store.Store.State].
func (s *States) State(ctx context.Context, workflow, key string) (*value.Object, string, error) {
	if s.store == nil && !s.dir.hasStore() {
		return nil, "", nil
	}
	if err := s.open(ctx); err != nil {
		return nil, "", err
	}
	return s.store.State(ctx, workflow, key)
}

// UpdateState is [store.Store.UpdateState].
func (s *States) UpdateState(ctx context.Context, workflow, key, untrusted string, update func(*value.Object) (*value.Object, error)) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	return s.store.UpdateState(ctx, workflow, key, untrusted, update)
}

// Close closes the database, if it was opened.
func (s *States) Close() {
	if s.store != nil {
		_ = s.store.Close() // every change has been committed
	}
}
