package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// undoLog lets a step that only computes be done again after a crash, even if it has changed what its
// workflow remembers between executions. Without it, removeDuplicates would find that it has seen its
// own items.
//
// Each change is stored together with the state that it replaced, until the step has finished. When
// the step is done again, it starts from that state, and the changes that it had made are not stored twice.
type undoLog []*undoRecord

// undoRecord is what one step has done to one state. Its exported fields are a stored format.
type undoRecord struct {
	Step, Workflow, Key string
	// Old is the state before the step, as JSON. It is sealed if it holds a secret.
	Old string
	// Changes counts the step's changes that have been stored.
	Changes int

	// For a step that is being done again, toReplay is how many of those changes it has yet to
	// repeat, and replayed is the state that it sees meanwhile.
	toReplay int
	replayed *value.Object
}

func (l undoLog) encode() string {
	if len(l) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(l) // Nothing in it can fail.
	return string(encoded)
}

// forget drops the records of a step that has finished.
func (l *undoLog) forget(step string) {
	*l = slices.DeleteFunc(*l, func(r *undoRecord) bool { return r.Step == step })
}

// record returns the record of a step and a state. If there is none, it returns a new one without adding it.
func (l undoLog) record(step, workflow, key string) *undoRecord {
	for _, r := range l {
		if r.Step == step && r.Workflow == workflow && r.Key == key {
			return r
		}
	}
	return &undoRecord{Step: step, Workflow: workflow, Key: key}
}

func (j *Journal) restoreUndoLog() error {
	if j.lease.UndoLog == "" {
		return nil
	}
	if err := json.Unmarshal([]byte(j.lease.UndoLog), &j.undoLog); err != nil {
		return err
	}
	for _, r := range j.undoLog {
		old, err := j.store.Unseal(r.Old, sealLabel(j.id))
		if err != nil {
			return fmt.Errorf("read the workflow's state: %w", err)
		}
		r.toReplay = r.Changes
		r.replayed, err = parseObject(old)
		if err != nil {
			return err
		}
	}
	return nil
}

// encodeOld returns a state as [undoRecord.Old] has it.
func (j *Journal) encodeOld(state *value.Object, redactor *secret.Redactor) (string, error) {
	if state == nil {
		return "null", nil
	}
	if redactor.Find(state) == nil {
		return value.JSON(state), nil
	}
	return j.store.SealOwn(value.JSON(state), sealLabel(j.id))
}

// innermostStep returns the step that is running. Between steps, it returns one with no key.
func (j *Journal) innermostStep() openStep {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.openSteps) == 0 {
		return openStep{redactor: j.redactor}
	}
	return j.openSteps[len(j.openSteps)-1]
}

// State implements [engine.States].
func (j *Journal) State(ctx context.Context, workflow, key string) (state *value.Object, untrusted string, err error) {
	j.committing.Lock()
	defer j.committing.Unlock()
	err = j.store.OutlastOutage(ctx, func(ctx context.Context) (err error) {
		state, untrusted, err = j.readState(ctx, stateKey{workflow, key})
		return err
	})
	if r := j.undoLog.record(j.innermostStep().key, workflow, key); r.toReplay > 0 {
		state = r.replayed
	}
	return state, untrusted, err
}

// updateFunc returns the new state, given the old one or nil.
type updateFunc = func(*value.Object) (*value.Object, error)

// UpdateState implements [engine.States].
func (j *Journal) UpdateState(ctx context.Context, workflow, key, untrusted string, update updateFunc) error {
	change := store.StateChange{Workflow: workflow, Key: key, Untrusted: untrusted, Update: update}
	return j.changeState(ctx, change, func(tx store.Tx, change store.StateChange) error { return tx.UpdateState(ctx, change) })
}

// SeenHistory implements [engine.States].
func (j *Journal) SeenHistory(ctx context.Context, workflow, key string) (history *value.Object, err error) {
	err = j.store.OutlastOutage(ctx, func(ctx context.Context) (err error) {
		history, err = j.store.SeenHistory(ctx, workflow, key)
		return err
	})
	return history, err
}

// UpdateSeenHistory implements [engine.States].
func (j *Journal) UpdateSeenHistory(ctx context.Context, workflow, key string, hashes []string, update updateFunc) error {
	change := store.StateChange{Workflow: workflow, Key: key, Update: update}
	return j.changeState(ctx, change, func(tx store.Tx, change store.StateChange) error {
		return tx.UpdateSeenHistory(ctx, change, hashes)
	})
}

// changeState makes a change of the running step's, unless an earlier attempt of that step has made it.
func (j *Journal) changeState(ctx context.Context, change store.StateChange, apply applyFunc) error {
	j.committing.Lock()
	defer j.committing.Unlock()
	step := j.innermostStep()
	record := j.undoLog.record(step.key, change.Workflow, change.Key)
	if record.toReplay > 0 {
		return record.replay(change.Update)
	}
	change.Redactor = step.redactor
	defer delete(j.largeStates, stateKey{change.Workflow, change.Key})
	return j.commitState(ctx, record, change, apply)
}

// applyFunc makes a change within a transaction.
type applyFunc = func(store.Tx, store.StateChange) error

// replay repeats in memory a change that has been stored already.
func (r *undoRecord) replay(update updateFunc) error {
	state, err := update(r.replayed)
	if err != nil {
		return err
	}
	r.replayed = state
	r.toReplay--
	return nil
}

// commitState stores a change to a state in one transaction with its undo record.
func (j *Journal) commitState(ctx context.Context, record *undoRecord, change store.StateChange, apply applyFunc) error {
	// The transaction may be tried again, so it works from the count as it is now.
	changesBefore := record.Changes
	// A refusal fails only the step. The rest of the commit stands, and the segment goes on.
	var refusal error
	update := change.Update
	change.Update = func(old *value.Object) (state *value.Object, err error) {
		if changesBefore == 0 {
			record.Old, err = j.encodeOld(old, change.Redactor)
			if err != nil {
				return nil, err
			}
		}
		state, refusal = update(old)
		return state, refusal
	}
	inTransaction := func(tx store.Tx, _ store.Row) error {
		err := apply(tx, change)
		if errors.Is(err, store.ErrWrongKey) {
			refusal = err
		}
		if refusal != nil {
			return nil
		}
		if err != nil {
			return err
		}
		record.Changes = changesBefore + 1
		if !slices.Contains(j.undoLog, record) {
			j.undoLog = append(j.undoLog, record)
		}
		return tx.SetUndoLog(ctx, j.id, j.undoLog.encode())
	}
	err := j.commit(ctx, store.Change{Status: execution.Running, InTransaction: inTransaction})
	return errors.Join(err, refusal)
}
