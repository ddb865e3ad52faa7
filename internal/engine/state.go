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

// States keeps what workflows remember from one execution to the next.
type States interface {
	// State returns what a workflow has under a key, or nil, and the source of any
	// untrusted data in it.
	State(ctx context.Context, workflow, key string) (_ *value.Object, untrusted string, _ error)
	// UpdateState replaces that by what update makes of it, as one atomic change. An
	// empty source leaves the one that there is.
	UpdateState(ctx context.Context, workflow, key, untrusted string, update func(old *value.Object) (*value.Object, error)) error
}

// draft is states whose changes are never stored.
type draft struct {
	stored  States // may be nil
	changed map[[2]string]drafted
}

type drafted struct {
	state     *value.Object
	untrusted string
}

func newDraft(stored States) *draft { return &draft{stored, map[[2]string]drafted{}} }

func (d *draft) State(ctx context.Context, workflow, key string) (*value.Object, string, error) {
	if changed, ok := d.changed[[2]string{workflow, key}]; ok || d.stored == nil {
		return changed.state, changed.untrusted, nil
	}
	return d.stored.State(ctx, workflow, key)
}

func (d *draft) UpdateState(ctx context.Context, workflow, key, untrusted string, update func(*value.Object) (*value.Object, error)) error {
	state, earlier, err := d.State(ctx, workflow, key)
	if err == nil {
		state, err = update(state)
	}
	if err == nil {
		d.changed[[2]string{workflow, key}] = drafted{state, cmp.Or(untrusted, earlier)}
	}
	return err
}

// identity is what makes executions those of the same workflow.
func (p *Plan) identity() string {
	if p.workflow.ID != "" {
		return "id:" + p.workflow.ID
	}
	return "file:" + p.File + "#" + p.workflow.Name
}

// locate says where a place is. The keys of static data are those of n8n's
// staticData, which gives their first content.
func (s *scope) locate(place expr.Place) (states States, workflow, key string, initial *value.Object) {
	e := s.execution
	switch key = string(place); place {
	case expr.CustomData:
		return e.family.custom, e.ID, key, nil
	case expr.NodeSeen:
		key += ":" + cmp.Or(s.node.ID, s.node.Name)
	case expr.NodeData:
		key += ":" + s.node.Name
	}
	initial, _ = e.plan.workflow.StaticData.Get(key).(*value.Object)
	if e.Policy != nil { // its author chose its id, which could be another workflow's
		return e.States, "restricted " + e.plan.File + " " + e.plan.identity(), key, initial
	}
	return e.States, e.plan.identity(), key, initial
}

func (s *scope) State(ctx context.Context, place expr.Place) (*value.Object, error) {
	states, workflow, key, initial := s.locate(place)
	state, untrusted, err := states.State(ctx, workflow, key)
	s.watch.sawState(untrusted)
	return cmp.Or(state, initial), err
}

func (s *scope) UpdateState(ctx context.Context, place expr.Place, update func(*value.Object) (*value.Object, error)) error {
	states, workflow, key, initial := s.locate(place)
	_, origin := s.watch.given(-1)
	return states.UpdateState(ctx, workflow, key, origin.Source(), func(old *value.Object) (*value.Object, error) {
		state, err := update(cmp.Or(old, initial))
		if err != nil {
			return nil, err
		}
		if size := len(value.JSON(state)); size > maxState {
			return nil, fmt.Errorf("the static data would take %.1f MiB, and the limit is %d MiB", float64(size)/(1<<20), maxState>>20)
		}
		return state, nil
	})
}
