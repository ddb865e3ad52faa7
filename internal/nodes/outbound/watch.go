package outbound

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// ErrTimeout reports an exchange that stood still for too long.
var ErrTimeout = errors.New("timed out")

// watch ends an exchange that stands still. A deadline for all of it would also end
// a large transfer that is going well.
type watch struct {
	patience time.Duration
	timer    *time.Timer
	cancel   context.CancelCauseFunc
	cause    func() error
}

func newWatch(ctx context.Context, patience time.Duration) (context.Context, *watch) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(patience, func() { cancel(fmt.Errorf("%w: nothing came for %v", ErrTimeout, patience)) })
	return ctx, &watch{patience, timer, cancel, func() error { return context.Cause(ctx) }}
}

func (w *watch) moved() { w.timer.Reset(w.patience) }

func (w *watch) end() {
	w.timer.Stop()
	w.cancel(nil)
}

// explain returns why the exchange was ended, if it was, and otherwise err.
func (w *watch) explain(err error) error {
	if cause := w.cause(); cause != nil {
		return cause
	}
	return err
}

// watched is a body whose progress a watch is told of.
type watched struct {
	io.ReadCloser
	watch *watch
	last  bool // closing it ends the exchange
}

func (b *watched) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == nil {
		b.watch.moved()
	} else if !errors.Is(err, io.EOF) {
		err = b.watch.explain(err)
	}
	return n, err
}

func (b *watched) Close() error {
	if b.last {
		defer b.watch.end()
	}
	return b.ReadCloser.Close()
}
