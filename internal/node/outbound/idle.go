package outbound

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// ErrTimeout reports a request that made no progress for too long.
var ErrTimeout = errors.New("timed out")

// idleTimer cancels a request that makes no progress. A deadline for the whole request would also
// end a large transfer that is going well.
type idleTimer struct {
	timeout time.Duration
	timer   *time.Timer
	ctx     context.Context
	cancel  context.CancelCauseFunc
}

// startIdleTimer returns a context that ends with [ErrTimeout] unless the timer is reset in time.
func startIdleTimer(ctx context.Context, timeout time.Duration) (context.Context, *idleTimer) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(timeout, func() {
		cancel(fmt.Errorf("%w: nothing came for %v", ErrTimeout, timeout))
	})
	return ctx, &idleTimer{timeout: timeout, timer: timer, ctx: ctx, cancel: cancel}
}

func (t *idleTimer) reset() { t.timer.Reset(t.timeout) }

func (t *idleTimer) stop() {
	t.timer.Stop()
	t.cancel(nil)
}

// explain returns why the request was cancelled, if it was, and otherwise err.
func (t *idleTimer) explain(err error) error {
	if cause := context.Cause(t.ctx); cause != nil {
		return cause
	}
	return err
}

// timedBody is the body of a request or a response, which resets an idle timer whenever it is read.
type timedBody struct {
	io.ReadCloser
	timer *idleTimer
	// stopOnClose is set for the body of a response, after which there is nothing left to time.
	stopOnClose bool
}

func (b *timedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	switch {
	case err == nil:
		b.timer.reset()
	case !errors.Is(err, io.EOF):
		err = b.timer.explain(err)
	}
	return n, err
}

func (b *timedBody) Close() error {
	if b.stopOnClose {
		defer b.timer.stop()
	}
	return b.ReadCloser.Close()
}
