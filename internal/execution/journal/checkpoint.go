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
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// pollDecisionEvery is how often a live question looks for its decision.
const pollDecisionEvery = 200 * time.Millisecond

// checkpoint is one step's part of the journal. It implements [node.Checkpoint].
type checkpoint struct {
	journal *Journal
	step    *engine.Step
	// earlier is what the step's earlier attempts have stored, and notes is what this one has noted.
	earlier *progress
	notes   sync.Map
}

func (c *checkpoint) Begin(ctx context.Context) error { return c.journal.Flush(ctx, nil) }

func (c *checkpoint) Proceed() error { return c.journal.segment.Proceed() }

func (c *checkpoint) Noted(key string) any {
	if v, ok := c.notes.Load(key); ok {
		return v
	}
	return c.earlier.notes[key]
}

func (c *checkpoint) Note(ctx context.Context, key string, v any) error {
	c.notes.Store(key, v)
	return c.storeNow(ctx, func(r *secret.Redactor) *value.Object {
		return value.NewObject(noteEntry, c.step.Key, "name", key, "value", r.Value(v))
	})
}

func (c *checkpoint) Done(index int) ([]value.Item, bool) {
	items, done := c.earlier.items[index]
	return items, done
}

func (c *checkpoint) Finish(ctx context.Context, index int, result []value.Item) error {
	if err := c.journal.files.shareAll(ctx, result, c.step.Redactor); err != nil {
		c.journal.segment.Abandon(err)
		return err
	}
	build := func(r *secret.Redactor) *value.Object {
		return value.NewObject(itemEntry, c.step.Key, "index", value.Int(index), "result", storedItems(result, r))
	}
	return c.journal.storeInTurn(ctx, value.Size(value.Bare(result), largeBytes), func() error { return c.storeNow(ctx, build) })
}

func (c *checkpoint) storeNow(ctx context.Context, build buildEntry) error {
	if err := c.journal.addData(c.step, build); err != nil {
		return err
	}
	return c.journal.Flush(ctx, nil)
}

func (c *checkpoint) Ask(ctx context.Context, key string, q node.Question) (node.Decision, error) {
	db := c.journal.store
	key = c.step.Key + " " + key
	var approval *execution.Approval
	err := db.OutlastOutage(ctx, func(ctx context.Context) (err error) {
		approval, err = db.ExactApproval(ctx, c.journal.id, key)
		return err
	})
	if err == nil && approval == nil {
		approval, err = c.addApproval(ctx, key, q)
	}
	if err != nil {
		return node.Decision{}, err
	}
	if q.Live {
		defer db.WithdrawApproval(context.WithoutCancel(ctx), approval.ID) //nolint:errcheck // The next claim does it too.
	}
	for approval.Decision == nil {
		if err := c.waitForDecision(ctx, *approval); err != nil {
			return node.Decision{}, err
		}
		latest, err := db.ExactApproval(ctx, c.journal.id, key)
		switch {
		case store.Unreachable(err):
			continue
		case err != nil:
			return node.Decision{}, err
		case latest == nil:
			return node.Decision{}, errors.New("the question has been withdrawn")
		}
		approval = latest
	}
	return *approval.Decision, nil
}

// waitForDecision returns nil when an open question is worth reading again. Unless the question is
// live or has timed out, it returns a [node.Pause] instead.
func (c *checkpoint) waitForDecision(ctx context.Context, a execution.Approval) error {
	if !a.Deadline.IsZero() && time.Now().After(a.Deadline) {
		_, err := c.journal.store.Decide(ctx, a.ID, node.Decision{TimedOut: true, At: a.Deadline}, nil)
		if errors.Is(err, execution.ErrDecided) {
			return nil // A person was just in time.
		}
		return err
	}
	if !a.Live {
		firstLine, _, _ := strings.Cut(a.Message, "\n")
		detail := fmt.Sprintf("waiting for approval: %.200s", firstLine)
		return &node.Pause{Reason: node.WaitForApproval, Until: a.Deadline, Detail: detail}
	}
	select {
	case <-time.After(pollDecisionEvery):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *checkpoint) addApproval(ctx context.Context, key string, q node.Question) (*execution.Approval, error) {
	a := execution.Approval{
		ID:        uuid.Must(uuid.NewV7()).String(),
		Execution: c.journal.id,
		Node:      c.step.Label,
		Message:   c.step.Redactor.Text(q.Message),
		Details:   c.step.Redactor.Text(q.Details),
		Live:      q.Live,
		Created:   time.Now(),
	}
	if q.Timeout > 0 {
		a.Deadline = a.Created.Add(q.Timeout)
	}
	var stored store.Row
	err := c.journal.Flush(ctx, func(tx store.Tx, row store.Row) error {
		stored = row
		return tx.AddApproval(ctx, key, a)
	})
	if err != nil {
		return nil, err
	}
	c.journal.segment.Asked(stored, a)
	return &a, nil
}

func (c *checkpoint) Respond(_ context.Context, r node.Response) error {
	r.Body = c.step.Redactor.Text(r.Body)
	header := map[string][]string{}
	for name, values := range r.Header {
		for _, v := range values {
			header[name] = append(header[name], c.step.Redactor.Text(v))
		}
	}
	r.Header = header

	j := c.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.responded {
		j.responded = true
		j.response = &r
		j.scheduleFlushLocked(shortDelay)
	}
	return nil
}

func encodeResponse(r *node.Response) string {
	if r == nil {
		return ""
	}
	encoded, _ := json.Marshal(r) // Nothing in it can fail.
	return string(encoded)
}

// Response returns what an execution has answered its request with, or nil.
func Response(ctx context.Context, s *store.Store, id string) (*node.Response, error) {
	encoded, err := s.Response(ctx, id)
	if err != nil || encoded == "" {
		return nil, err
	}
	response := &node.Response{}
	return response, json.Unmarshal([]byte(encoded), response)
}
