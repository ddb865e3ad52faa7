package engine

import (
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Inputs describes the inputs that the workflow declares. declared is false if the plan starts at a
// trigger that takes any items.
func (p *Plan) Inputs() (inputs []node.Param, declared bool) {
	if p.start.typ.Inputs == nil || p.start.binding == nil {
		return nil, false
	}
	return p.start.typ.Inputs(p.start.binding.Constants()), true
}

// CheckInput refuses first items that do not fit the workflow's inputs, so that no execution is
// started for them. Nil stands for one empty item.
func (p *Plan) CheckInput(items []value.Item) error {
	inputs, declared := p.Inputs()
	if !declared {
		return nil
	}
	if items == nil {
		items = []value.Item{{}}
	}
	for i, item := range items {
		_, err := node.ConformInputs(inputs, item.JSON)
		if err != nil && len(items) > 1 {
			return fmt.Errorf("item %d: %w", i, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
