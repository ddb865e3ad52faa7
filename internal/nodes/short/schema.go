package short

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/docgen"
	"github.com/nightherd-dev/nightherd/internal/nodes/control"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Schema returns the JSON Schema of workflow files in either form.
func Schema(types node.Types) *value.Object {
	form := docgen.ShortForm{
		Workflow:  workflowKeys(),
		Input:     control.InputFields(),
		Workspace: optional(slices.Concat(workspaceAction().parameters(types), nodeKeys())),
	}
	// A step that does something itself may also be a loop around that.
	loopKeys := blockKeys()
	for _, block := range blocks() {
		if block.keys != nil {
			loopKeys = append(loopKeys, block.ownKeys()...)
		}
	}
	for _, a := range actions() {
		form.Steps = append(form.Steps, optional(slices.Concat(a.stepKeys(types), loopKeys)))
	}
	for _, block := range blocks() {
		form.Steps = append(form.Steps, block.stepKeys(types))
	}
	for _, a := range triggerActions() {
		form.Triggers = append(form.Triggers, a.ownKeys(triggerKeys(), a.parameters(types)))
	}
	return docgen.SchemaOfBothForms(types, form)
}

// optional returns the first parameter of each name. None is required, since it may be among from_inputs.
func optional(params []node.Param) (unique []node.Param) {
	for _, p := range params {
		if !slices.Contains(names(unique), p.Name) {
			p.Required = false
			unique = append(unique, p)
		}
	}
	return unique
}
