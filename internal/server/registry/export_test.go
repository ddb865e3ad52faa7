package registry

import (
	"context"
	"errors"
	"time"
)

// Refresh does at once what [Registry.Run] does at each tick.
func (r *Registry) Refresh(ctx context.Context) error { return errors.Join(r.refresh(ctx)) }

// FireIfDue checks a schedule as if the clock showed the given time.
func (r *Registry) FireIfDue(ctx context.Context, s *Schedule, now time.Time) (time.Time, error) {
	return r.fireIfDue(ctx, s, now)
}
