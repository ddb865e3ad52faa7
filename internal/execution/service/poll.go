package service

import (
	"context"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

// backoff is the time between two looks at the database. It grows from 5 to 200 milliseconds.
type backoff struct{ last time.Duration }

func (b *backoff) next() time.Duration {
	b.last = min(2*b.last+5*time.Millisecond, 200*time.Millisecond)
	return b.last
}

// pause waits before the next look at an execution. If that is a local one, it also checks that its
// process is alive, since there may be no server to notice.
func (s *Service) pause(ctx context.Context, delay *backoff, e execution.Execution) error {
	select {
	case <-time.After(delay.next()):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if e.Status == execution.Running && e.Origin.Local() {
		return s.worker.Recover(ctx)
	}
	return nil
}

// pollUntil reads an execution again and again until done is true of it, and returns it as last
// read. It is for waits that can take days, so it outlasts an outage of the database.
func (s *Service) pollUntil(ctx context.Context, e execution.Execution, done func(execution.Execution) bool) (execution.Execution, error) {
	var delay backoff
	for {
		var row store.Row
		err := s.pause(ctx, &delay, e)
		if err == nil {
			row, err = s.store.Row(ctx, e.ID)
		}
		switch {
		case ctx.Err() != nil:
			return e, context.Cause(ctx)
		case store.Unreachable(err):
			continue
		case err != nil:
			return e, err
		}
		e = row.Execution
		if done(e) {
			return e, nil
		}
	}
}
