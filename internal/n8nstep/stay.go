package n8nstep

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// stay runs a step, and sits out its pauses, since a guest cannot be set aside.
func stay(ctx context.Context, t *node.Type, call *node.Call) (node.Outputs, error) {
	call.Checkpoint = &staying{Checkpoint: call.Checkpoint}
	for ; ; call.Attempt++ {
		outputs, err := t.Run(ctx, call)
		pause, paused := errors.AsType[*node.Pause](err)
		if !paused {
			return outputs, err
		}
		call.Report(node.Event{Kind: node.Warning, Text: fmt.Sprintf("%s, until %s", pause.Detail, pause.Until.UTC().Format(time.RFC3339))})
		select {
		case <-time.After(time.Until(pause.Until)):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// staying is the checkpoint of a step whose attempts are all in one leg.
type staying struct {
	node.Checkpoint
	finished sync.Map
}

func (s *staying) Finish(ctx context.Context, index int, result []value.Item) error {
	s.finished.Store(index, result)
	return s.Checkpoint.Finish(ctx, index, result)
}

func (s *staying) Done(index int) ([]value.Item, bool) {
	result, done := s.finished.Load(index)
	items, _ := result.([]value.Item)
	return items, done
}

// Proceed lets the step finish on a server that is shutting down. No other could take it over.
func (*staying) Proceed() error { return nil }
