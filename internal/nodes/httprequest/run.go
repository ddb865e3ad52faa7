package httprequest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// concurrency is how many items have a request under way at a time.
const concurrency = 32

// step is one run of the node.
type step struct {
	call    *node.Call
	client  *outbound.Client
	version float64

	evaluating sync.Mutex // held to evaluate the expressions of paging
}

// given reports whether the node has a group of options, which turns on its defaults.
func (s *step) given(path ...string) bool {
	_, ok := value.Path(path).Get(s.call.Node.Parameters.Get("options"))
	return ok
}

func (s *step) run(ctx context.Context) (node.Outputs, error) {
	waiting, giveUp := context.WithCancel(ctx) // for the items whose batch has not begun
	defer giveUp()
	failures, line := make([]error, len(s.call.Input)), &queue{}
	outputs, err := s.call.WorkItems(ctx, len(failures), concurrency, func(i int, args node.Args) (node.ItemsTask, error) {
		j, err := s.newJob(i, args)
		if err != nil {
			return nil, err
		}
		turn, tries := line.join(s.pauseBefore(i, args)), 0
		return func(ctx context.Context, _ string) ([]value.Item, error) {
			if tries++; tries == 1 {
				if err := turn(waiting); err != nil {
					return nil, node.Permanent(err)
				}
			}
			items, err := j.fetch(ctx)
			if err != nil && !s.call.ContinuesAfter(ctx, err) && (tries >= s.call.Node.Tries || node.IsPermanent(err)) {
				giveUp()
			}
			failures[i] = err
			return items, err
		}, nil
	})
	if err != nil {
		return nil, err
	}
	for i, item := range outputs[0] {
		if cause := failures[item.From[0]]; item.Failed && cause != nil {
			outputs[0][i].JSON = s.describeFailure(cause)
		}
	}
	return outputs, nil
}

func (s *step) pauseBefore(index int, args node.Args) time.Duration {
	batch := args.Nested("options").Nested("batching").Nested("batch")
	if !s.given("batching", "batch") || index == 0 || index%max(1, batch.Int("batchSize")) != 0 {
		return 0
	}
	return milliseconds(batch.Float("batchInterval"))
}

func milliseconds(n float64) time.Duration { return time.Duration(n * float64(time.Millisecond)) }

// queue starts tasks in order, each some time after the one before it.
type queue struct{ last chan struct{} }

// join returns a function that waits for the task's turn.
func (q *queue) join(pause time.Duration) func(context.Context) error {
	ahead, started := q.last, make(chan struct{})
	q.last = started
	return func(ctx context.Context) error {
		defer close(started)
		if ahead != nil {
			select {
			case <-ahead:
			case <-ctx.Done():
			}
		}
		return outbound.Sleep(ctx, pause)
	}
}

// describeFailure returns n8n's item for a request that failed. Unlike that of
// other nodes, its error is an object.
func (s *step) describeFailure(err error) *value.Object {
	failure, details := value.NewObject("message", err.Error()), value.NewObject("message", err.Error(), "httpCode", nil)
	if status, ok := errors.AsType[*statusError](err); ok {
		failure = value.NewObject("message", fmt.Sprintf("%d - %s", status.code, value.JSON(status.body)), "status", value.Int(status.code))
		details.Merge(value.NewObject("httpCode", fmt.Sprint(status.code), "body", jsonOrText(status.body)))
	} else if _, unread := errors.AsType[*formatError](err); unread {
		return value.NewObject("error", err.Error())
	}
	if code := errorCode(err); code != "" {
		failure.Set("code", code)
	}
	if s.version < 4.5 {
		return value.NewObject("error", failure)
	}
	return value.NewObject("error", failure, "details", details)
}

// errorCode returns n8n's name for the common kinds of failure, which workflows test.
func errorCode(err error) string {
	status, answered := errors.AsType[*statusError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case answered && status.code/100 == 4:
		return "ERR_BAD_REQUEST"
	case answered:
		return "ERR_BAD_RESPONSE"
	case unresolved:
		return "ENOTFOUND"
	case errors.Is(err, outbound.ErrTimeout):
		return "ECONNABORTED"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "ECONNREFUSED"
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "ECONNRESET"
	}
	return ""
}

func (j *job) fetch(ctx context.Context) ([]value.Item, error) {
	if j.paging.Object != nil {
		return j.fetchPages(ctx)
	}
	p, err := j.fetchPage(ctx, j.draft)
	if err != nil {
		return nil, err
	}
	if !p.succeeded() && !j.response.Bool("neverError") {
		return nil, p.failure()
	}
	return j.items(p)
}
