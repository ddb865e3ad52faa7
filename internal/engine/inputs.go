package engine

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Inputs describes the inputs that the workflow declares. declared is false if the plan starts at a
// trigger that takes any items.
func (p *Plan) Inputs() (inputs []node.Param, declared bool) {
	if p.start.typ.Inputs == nil || p.start.binding == nil {
		return nil, false
	}
	return p.start.typ.Inputs(p.start.binding.Constants()), true
}

// CheckCall checks the names of the inputs that a step in the short form gives a sub-workflow.
func (p *Plan) CheckCall(call Call, called *Plan) (problems workflow.Problems) {
	source := p.nodes[call.Node].Source
	inputs, declared := called.Inputs()
	if !declared || source == nil || source.Gives == nil {
		return nil
	}
	var names []string
	for _, input := range inputs {
		names = append(names, input.Name)
		if input.Required && !slices.Contains(*source.Gives, input.Name) {
			problems.Errorf(call.Node, "inputs", "%s needs the input %q", filepath.Base(called.File), input.Name)
		}
	}
	for _, name := range *source.Gives {
		if !slices.Contains(names, name) {
			problems.Errorf(call.Node, "inputs", "%s has no input %q%s", filepath.Base(called.File), name, suggest.Hint(name, names))
		}
	}
	return problems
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
