package registry

import (
	"context"
	"time"
)

// FireIfDue checks a schedule as if the clock showed the given time.
func (r *Registry) FireIfDue(ctx context.Context, s *Schedule, now time.Time) (time.Time, error) {
	return r.fireIfDue(ctx, s, now)
}
