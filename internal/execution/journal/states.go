package journal

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// A step that only computes is done again after a crash, but it may have changed what its
// workflow remembers: removeDuplicates would find that it has seen its own items. So each
// change is stored with what it replaced, until the step has finished. When the step is done
// again, it starts from that, and the changes that it had made are not stored twice.

// memo is what one step has done to one state.
type memo struct {
	Step, Workflow, Key string
	Old                 string // JSON
	Changes             int

	// These are for a step that is being done again.
	redo  int
	state *value.Object
}

type memos []*memo

func (ms *memos) restore(encoded string) error {
	if encoded == "" {
		return nil
	}
	err := json.Unmarshal([]byte(encoded), ms)
	for _, m := range *ms {
		old, parseErr := value.ParseStored(m.Old)
		m.state, _ = old.(*value.Object)
		m.redo, err = m.Changes, errors.Join(err, parseErr)
	}
	return err
}

func (ms *memos) encode() string {
	if len(*ms) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(ms) // nothing in them can fail
	return string(encoded)
}

func (ms *memos) forget(step string) {
	*ms = slices.DeleteFunc(*ms, func(m *memo) bool { return m.Step == step })
}

// memo returns that of the running step, which may be new. It needs j.committing.
func (j *Journal) memo(workflow, key string) *memo {
	m := &memo{Workflow: workflow, Key: key}
	if j.mu.Lock(); len(j.running) > 0 {
		m.Step = j.running[len(j.running)-1].key
	}
	j.mu.Unlock()
	if i := slices.IndexFunc(j.memos, func(o *memo) bool { return o.Step == m.Step && o.Workflow == workflow && o.Key == key }); i >= 0 {
		return j.memos[i]
	}
	return m
}

// State implements [engine.States].
func (j *Journal) State(ctx context.Context, workflow, key string) (*value.Object, string, error) {
	state, untrusted, err := j.store.State(ctx, workflow, key)
	j.committing.Lock()
	defer j.committing.Unlock()
	if m := j.memo(workflow, key); m.redo > 0 {
		state = m.state
	}
	return state, untrusted, err
}

// UpdateState implements [engine.States].
func (j *Journal) UpdateState(ctx context.Context, workflow, key, untrusted string, update func(*value.Object) (*value.Object, error)) (refusal error) {
	j.committing.Lock()
	defer j.committing.Unlock()
	m := j.memo(workflow, key)
	if m.redo > 0 {
		state, err := update(m.state)
		if err == nil {
			m.state, m.redo = state, m.redo-1
		}
		return err
	}
	changes := m.Changes
	err := j.commit(ctx, store.Change{Status: store.Running, Also: func(tx store.Tx, _ store.Execution) error {
		err := tx.UpdateState(ctx, workflow, key, untrusted, func(old *value.Object) (state *value.Object, _ error) {
			if changes == 0 {
				if m.Old = "null"; old != nil {
					m.Old = value.JSON(old)
				}
			}
			state, refusal = update(old)
			return state, refusal
		})
		if refusal != nil {
			return nil // the rest of the commit stands
		} else if err != nil {
			return err
		}
		if m.Changes = changes + 1; !slices.Contains(j.memos, m) {
			j.memos = append(j.memos, m)
		}
		return tx.SetMemo(ctx, j.id, j.memos.encode())
	}})
	return errors.Join(err, refusal)
}
