package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxState is the size, as JSON, of what a workflow may remember in one place.
const maxState = 16 << 20

// States keeps what workflows remember from one execution to the next, such as their static data.
type States interface {
	// State returns what a workflow has under a key, or nil, and the source of any untrusted data in it.
	State(ctx context.Context, workflow, key string) (_ *value.Object, untrusted string, _ error)
	// UpdateState replaces that with what update makes of it, as one atomic change. If untrusted is
	// empty, the source that is stored stays.
	UpdateState(ctx context.Context, workflow, key, untrusted string, update func(old *value.Object) (*value.Object, error)) error
	// SaveState stores the keys that differ between a large state as it was read and as a step has left it.
	// It may wait with that until the step is recorded.
	SaveState(ctx context.Context, workflow, key, untrusted string, before, after *value.Object) error

	// SeenHistory and UpdateSeenHistory are State and UpdateState for the history of a removeDuplicates
	// node. See [expr.Scope.UpdateSeenHistory].
	SeenHistory(ctx context.Context, workflow, key string) (*value.Object, error)
	UpdateSeenHistory(ctx context.Context, workflow, key string, hashes []string, update stateUpdate) error
}

// memoryStates is a [States] that keeps its changes in memory, and never stores them.
type memoryStates struct {
	// stored is read where nothing has been changed. It may be nil.
	stored  States
	entries map[stateKey]stateEntry
}

type stateKey struct{ workflow, key string }

type stateEntry struct {
	data *value.Object
	// untrusted is the source of any untrusted data in it.
	untrusted string
}

func newMemoryStates(stored States) *memoryStates {
	return &memoryStates{stored: stored, entries: map[stateKey]stateEntry{}}
}

func (m *memoryStates) State(ctx context.Context, workflow, key string) (*value.Object, string, error) {
	entry, changed := m.entries[stateKey{workflow, key}]
	if changed || m.stored == nil {
		return entry.data, entry.untrusted, nil
	}
	return m.stored.State(ctx, workflow, key)
}

func (m *memoryStates) UpdateState(ctx context.Context, workflow, key, untrusted string, update stateUpdate) error {
	old, oldUntrusted, err := m.State(ctx, workflow, key)
	if err != nil {
		return err
	}
	data, err := update(old)
	if err != nil {
		return err
	}
	m.entries[stateKey{workflow, key}] = stateEntry{data: data, untrusted: cmp.Or(untrusted, oldUntrusted)}
	return nil
}

func (m *memoryStates) SaveState(ctx context.Context, workflow, key, untrusted string, before, after *value.Object) error {
	return m.UpdateState(ctx, workflow, key, untrusted, func(stored *value.Object) (*value.Object, error) {
		return value.Rebase(cmp.Or(stored, before), before, after), nil
	})
}

func (m *memoryStates) SeenHistory(ctx context.Context, workflow, key string) (*value.Object, error) {
	entry, changed := m.entries[stateKey{workflow, key}]
	if changed || m.stored == nil {
		return entry.data, nil
	}
	return m.stored.SeenHistory(ctx, workflow, key)
}

func (m *memoryStates) UpdateSeenHistory(ctx context.Context, workflow, key string, _ []string, update stateUpdate) error {
	old, err := m.SeenHistory(ctx, workflow, key)
	if err != nil {
		return err
	}
	history, err := update(old)
	if err != nil {
		return err
	}
	m.entries[stateKey{workflow, key}] = stateEntry{data: history}
	return nil
}

type stateUpdate = func(old *value.Object) (*value.Object, error)

// stateOwner returns the name under which the workflow's states are stored. This is a stored format.
func (e *execution) stateOwner() string {
	p := e.plan
	owner := "id:" + p.workflow.ID
	if p.workflow.ID == "" {
		owner = "file:" + p.File + "#" + p.workflow.Name
	}
	if e.Policy != nil { // its author chose its id, which could be another workflow's
		return "restricted " + p.File + " " + owner
	}
	return owner
}

// stateLocation is where one of a step's states is kept.
type stateLocation struct {
	states States
	stateKey
	// initial is the state's content until it is first changed. It may be nil.
	initial *value.Object
}

// locate returns where a state is. The keys of static data are those of n8n's staticData in the
// workflow's file, which gives their initial content.
func (s *scope) locate(place expr.Place) stateLocation {
	e := s.execution
	key := string(place)
	switch place {
	case expr.CustomData:
		return stateLocation{states: e.tree.customData, stateKey: e.customDataKey()}
	case expr.NodeSeen:
		key += ":" + cmp.Or(s.node.ID, s.node.Name)
	case expr.NodeData:
		key += ":" + s.node.Name
	}
	initial := asObject(e.plan.workflow.StaticData.Get(key))
	return stateLocation{states: e.States, stateKey: stateKey{e.stateOwner(), key}, initial: initial}
}

func (s *scope) State(ctx context.Context, place expr.Place) (*value.Object, error) {
	at := s.locate(place)
	state, untrusted, err := at.states.State(ctx, at.workflow, at.key)
	s.tracker.noteStateRead(untrusted)
	return cmp.Or(state, at.initial), err
}

func (s *scope) UpdateState(ctx context.Context, place expr.Place, update stateUpdate) error {
	at := s.locate(place)
	_, origin := s.tracker.untrustedParameter(anyItem)
	return at.states.UpdateState(ctx, at.workflow, at.key, origin.Source(), func(old *value.Object) (*value.Object, error) {
		state, err := update(cmp.Or(old, at.initial))
		if err != nil {
			return nil, err
		}
		return state, checkStateSize(state)
	})
}

func (s *scope) UpdateSeenHistory(ctx context.Context, place expr.Place, hashes []string, update stateUpdate) error {
	at := s.locate(place)
	return at.states.UpdateSeenHistory(ctx, at.workflow, at.key, hashes, update)
}

func (s *scope) SaveState(ctx context.Context, place expr.Place, before, after *value.Object) error {
	if err := checkStateSize(after); err != nil {
		return err
	}
	at := s.locate(place)
	_, origin := s.tracker.untrustedParameter(anyItem)
	return at.states.SaveState(ctx, at.workflow, at.key, origin.Source(), before, after)
}

func checkStateSize(state *value.Object) error {
	// An estimate is much quicker, and JSON takes at most six bytes for each that it counts.
	if value.Size(state, maxState) < maxState/6 {
		return nil
	}
	if size := len(value.JSON(state)); size > maxState {
		return fmt.Errorf("the static data would take %.1f MiB, and the limit is %d MiB", float64(size)/(1<<20), maxState>>20)
	}
	return nil
}
