package home

import (
	"context"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/budget"
	"github.com/nightherd-dev/nightherd/internal/store"
)

// charges opens the database when it is first asked.
type charges func() (*store.Store, error)

// Charges returns the store of what agents have spent.
func (d Dir) Charges() budget.Store {
	return charges(sync.OnceValues(func() (*store.Store, error) { return d.OpenStore(context.Background()) }))
}

func (open charges) PutCharge(ctx context.Context, c budget.Charge) error {
	s, err := open()
	if err != nil {
		return err
	}
	return s.PutCharge(ctx, c)
}

func (open charges) DeleteCharge(ctx context.Context, id string) error {
	s, err := open()
	if err != nil {
		return err
	}
	return s.DeleteCharge(ctx, id)
}

func (open charges) Charges(ctx context.Context, scope budget.Scope) ([]budget.Line, error) {
	s, err := open()
	if err != nil {
		return nil, err
	}
	return s.Charges(ctx, scope)
}
