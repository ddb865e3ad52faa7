package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// A step that only computes is done again after a crash, but it may have changed what its
// workflow remembers: removeDuplicates would find that it has seen its own items. So each
// change is stored with what it replaced, until the step has finished. When the step is done
// again, it starts from that, and the changes that it had made are not stored twice.

// memo is what one step has done to one state.
type memo struct {
	Step, Workflow, Key string
	Old                 string // JSON, sealed if it holds a secret
	Changes             int

	// These are for a step that is being done again.
	redo  int
	state *value.Object
}

type memos []*memo

func (j *Journal) restoreMemos() error {
	if j.lease.Memo == "" {
		return nil
	}
	if err := json.Unmarshal([]byte(j.lease.Memo), &j.memos); err != nil {
		return err
	}
	for _, m := range j.memos {
		old, err := j.store.Unseal(m.Old, sealLabel(j.id))
		if err != nil {
			return fmt.Errorf("read the workflow's state: %w", err)
		}
		if m.state, err = parseEntry(old); err != nil {
			return err
		}
		m.redo = m.Changes
	}
	return nil
}

// encodeOld returns a state as [memo.Old] has it.
func (j *Journal) encodeOld(state *value.Object, redactor *secret.Redactor) (string, error) {
	if state == nil {
		return "null", nil
	}
	if redactor.Find(state) == nil {
		return value.JSON(state), nil
	}
	return j.store.SealOwn(value.JSON(state), sealLabel(j.id))
}

// runningStep returns the innermost step that is under way, if there is one.
func (j *Journal) runningStep() running {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.running) == 0 {
		return running{redactor: j.redactor}
	}
	return j.running[len(j.running)-1]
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
	m := &memo{Step: j.runningStep().key, Workflow: workflow, Key: key}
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
	changes, redactor := m.Changes, j.runningStep().redactor
	change := store.StateChange{Workflow: workflow, Key: key, Untrusted: untrusted, Redactor: redactor}
	change.Update = func(old *value.Object) (state *value.Object, err error) {
		if changes == 0 {
			if m.Old, err = j.encodeOld(old, redactor); err != nil {
				return nil, err
			}
		}
		state, refusal = update(old)
		return state, refusal
	}
	err := j.commit(ctx, store.Change{Status: store.Running, Also: func(tx store.Tx, _ store.Execution) error {
		err := tx.UpdateState(ctx, change)
		if errors.Is(err, store.ErrWrongKey) {
			refusal = err
		}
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
