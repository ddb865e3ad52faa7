package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// askEvery is how often a live question looks for its decision.
const askEvery = 200 * time.Millisecond

// checkpoint implements [node.Checkpoint].
type checkpoint struct {
	*Journal
	step  *engine.Step
	known *progress // from earlier attempts
	notes sync.Map  // of this one
}

func (l *checkpoint) Begin(ctx context.Context) error { return l.Flush(ctx, nil) }

func (l *checkpoint) Noted(key string) any {
	if v, ok := l.notes.Load(key); ok {
		return v
	}
	return l.known.notes[key]
}

func (l *checkpoint) Note(ctx context.Context, key string, v any) error {
	l.notes.Store(key, v)
	err := l.addData(l.step, func(r *secret.Redactor) *value.Object {
		return value.NewObject(noteEntry, l.step.Key, "name", key, "value", r.Value(v))
	})
	if err != nil {
		return err
	}
	return l.Flush(ctx, nil)
}

func (l *checkpoint) Done(index int) ([]value.Item, bool) {
	items, done := l.known.items[index]
	return items, done
}

func (l *checkpoint) Finish(ctx context.Context, index int, result []value.Item) error {
	if err := l.files.share(ctx, result, true, l.step.Redactor); err != nil {
		l.leg.Broken(err)
		return err
	}
	err := l.addData(l.step, func(r *secret.Redactor) *value.Object {
		return value.NewObject(itemEntry, l.step.Key, "index", value.Int(index), "result", storedItems(result, r))
	})
	if err != nil {
		return err
	}
	return l.Flush(ctx, nil)
}

func (l *checkpoint) Proceed() error { return l.leg.Proceed() }

func (l *checkpoint) Ask(ctx context.Context, key string, q node.Question) (node.Decision, error) {
	key = l.step.Key + " " + key
	a, err := l.store.Approval(ctx, l.id, key)
	if err == nil && a == nil {
		a, err = l.put(ctx, key, q)
	}
	if err != nil {
		return node.Decision{}, err
	}
	if q.Live {
		defer l.store.Retract(context.WithoutCancel(ctx), a.ID) //nolint:errcheck // the next claim does it too
	}
	for a.Decision == nil {
		switch {
		case !a.Deadline.IsZero() && time.Now().After(a.Deadline):
			_, err = l.store.Decide(ctx, a.ID, node.Decision{TimedOut: true, At: a.Deadline}, nil)
		case !q.Live:
			message, _, _ := strings.Cut(a.Message, "\n")
			detail := fmt.Sprintf("waiting for approval: %.200s", message)
			return node.Decision{}, &node.Pause{Reason: node.WaitForApproval, Until: a.Deadline, Detail: detail}
		default:
			select {
			case <-time.After(askEvery):
			case <-ctx.Done():
				return node.Decision{}, context.Cause(ctx)
			}
		}
		if err != nil && !errors.Is(err, store.ErrDecided) {
			return node.Decision{}, err
		} else if now, err := l.store.Approval(ctx, l.id, key); now != nil {
			a = now
		} else if !store.Unreachable(err) {
			return node.Decision{}, errors.Join(err, errors.New("the question has been withdrawn"))
		}
	}
	return l.store.ExactDecision(a)
}

func (l *checkpoint) put(ctx context.Context, key string, q node.Question) (*store.Approval, error) {
	a := store.Approval{
		ID: uuid.Must(uuid.NewV7()).String(), Execution: l.id, Key: key, Node: l.step.Label, Live: q.Live, Created: time.Now(),
		Message: l.step.Redactor.Text(q.Message), Details: l.step.Redactor.Text(q.Details),
	}
	if q.Timeout > 0 {
		a.Deadline = a.Created.Add(q.Timeout)
	}
	return &a, l.Flush(ctx, func(tx store.Tx, _ store.Execution) error { return tx.Ask(ctx, a) })
}

func (l *checkpoint) Respond(_ context.Context, r node.Response) error {
	r.Body = l.step.Redactor.Text(r.Body)
	header := map[string][]string{}
	for name, values := range r.Header {
		for _, v := range values {
			header[name] = append(header[name], l.step.Redactor.Text(v))
		}
	}
	r.Header = header
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.answered {
		l.response, l.answered = &r, true
		l.flushSoonLocked(moment)
	}
	return nil
}

func encodeResponse(r *node.Response) string {
	if r == nil {
		return ""
	}
	encoded, _ := json.Marshal(r) // nothing in it can fail
	return string(encoded)
}

// Response returns what an execution has answered its request with, or nil.
func Response(ctx context.Context, s *store.Store, id string) (r *node.Response, _ error) {
	encoded, err := s.Response(ctx, id)
	if err != nil || encoded == "" {
		return nil, err
	}
	return r, json.Unmarshal([]byte(encoded), &r)
}
