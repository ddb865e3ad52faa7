package journal

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// A state is read and written as a whole, so a loop that adds to a large one would take quadratic time.
// Such a state is therefore kept in memory, and its changes share the commits of the steps that have made
// them. Since a change is stored with its step's record or not at all, it needs no undo record.

type stateKey struct{ workflow, key string }

func (k stateKey) compare(other stateKey) int {
	return cmp.Or(cmp.Compare(k.workflow, other.workflow), cmp.Compare(k.key, other.key))
}

// largeState is a state that is kept in memory.
type largeState struct {
	// stored is what the database had at the time readAt, and current also has the changes of finished steps.
	stored, current *value.Object
	readAt          time.Time
	untrusted       string
	// redactor knows the secrets of the steps that have made those changes.
	redactor *secret.Redactor
}

func (s *largeState) hasChanges() bool { return s.current != s.stored }

// isFresh reports whether the state may be used without a look at the database.
func (s *largeState) isFresh() bool {
	return s != nil && (s.hasChanges() || time.Since(s.readAt) < longDelay)
}

// stateSave is a change by the step that is running.
type stateSave struct {
	stateKey
	untrusted     string
	before, after *value.Object
}

// SaveState implements [engine.States]. A segment's first change to each state is stored at once, so
// only a workflow that changes it again and again is seen a little late by others.
func (j *Journal) SaveState(ctx context.Context, workflow, key, untrusted string, before, after *value.Object) error {
	save := stateSave{stateKey{workflow, key}, untrusted, before, after}
	if j.postponeSave(save) {
		return nil
	}
	return j.UpdateState(ctx, workflow, key, untrusted, func(stored *value.Object) (*value.Object, error) {
		return value.Rebase(cmp.Or(stored, before), before, after), nil
	})
}

func (j *Journal) postponeSave(save stateSave) bool {
	j.committing.Lock()
	defer j.committing.Unlock()
	isFirst := !j.savedBefore[save.stateKey]
	j.savedBefore[save.stateKey] = true
	if isFirst {
		return false
	}
	j.saves = append(j.saves, save)
	return true
}

// acceptSaves makes the changes of a step that has finished part of the next commit. The caller must hold j.committing.
func (j *Journal) acceptSaves(step *engine.Step) {
	for _, save := range j.saves {
		// It is not in memory if a commit since the step has read it has found it small.
		state := cmp.Or(j.largeStates[save.stateKey], &largeState{stored: save.before, current: save.before})
		j.largeStates[save.stateKey] = state
		state.current = value.Rebase(state.current, save.before, save.after)
		state.untrusted = cmp.Or(save.untrusted, state.untrusted)
		if state.redactor == nil {
			state.redactor = j.redactor.Child()
		}
		state.redactor.Give(step.Redactor.Own()...)
	}
	j.saves = nil
}

// addStateChanges has a commit also store what finished steps have done to large states. The caller must
// hold j.committing.
func (j *Journal) addStateChanges(c *store.Change) {
	// Every execution stores them in the same order, so that no two wait for each other's locks.
	for _, at := range slices.SortedFunc(maps.Keys(j.largeStates), stateKey.compare) {
		if state := j.largeStates[at]; state.hasChanges() {
			c.States = append(c.States, state.change(at))
		}
	}
}

// rereadStates takes in what others have done to the states that a commit has stored. The caller must
// hold j.committing.
func (j *Journal) rereadStates(ctx context.Context, changes []store.StateChange) {
	for _, change := range changes {
		at := stateKey{change.Workflow, change.Key}
		delete(j.largeStates, at)
		_, _, _ = j.readState(ctx, at) // If this fails, the next step that needs the state tries again.
	}
}

// readState returns a state, and keeps it if it is large. The caller must hold j.committing.
func (j *Journal) readState(ctx context.Context, at stateKey) (_ *value.Object, untrusted string, _ error) {
	if kept := j.largeStates[at]; kept.isFresh() {
		return kept.current, kept.untrusted, nil
	}
	delete(j.largeStates, at)
	state, untrusted, err := j.store.State(ctx, at.workflow, at.key)
	if value.IsLarge(state) {
		j.largeStates[at] = &largeState{stored: state, current: state, readAt: time.Now(), untrusted: untrusted}
	}
	return state, untrusted, err
}

func (s *largeState) change(at stateKey) store.StateChange {
	update := func(stored *value.Object) (*value.Object, error) {
		return value.Rebase(cmp.Or(stored, s.stored), s.stored, s.current), nil
	}
	return store.StateChange{Workflow: at.workflow, Key: at.key, Untrusted: s.untrusted, Update: update, Redactor: s.redactor}
}
