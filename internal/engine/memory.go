package engine

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// Memory is a journal that lasts only as long as the process. It leaves out the steps of
// sub-workflows and error workflows.
type Memory struct {
	// Steps are in the order in which they started.
	Steps []*Step
}

// Recorded implements [Journal]. There has been no earlier segment.
func (m *Memory) Recorded(string) *Step { return nil }

// StepStarted implements [Journal].
func (m *Memory) StepStarted(_ context.Context, step *Step) (node.Checkpoint, error) {
	step.Attempt = 1
	if step.Caller == nil {
		m.Steps = append(m.Steps, step)
	}
	return node.NoCheckpoint{}, nil
}

// StepFinished implements [Journal]. The step has been kept since it started.
func (m *Memory) StepFinished(context.Context, *Step) error { return nil }

// Nodes returns the items of every step, as nodes[name][run][output]. A step that failed has no outputs.
func (m *Memory) Nodes() *value.Object {
	nodes := &value.Object{}
	for _, step := range m.Steps {
		if step.Idle() {
			continue
		}
		outputs := make([]any, len(step.Outputs))
		for i, items := range step.Outputs {
			outputs[i] = value.Bare(items)
		}
		runs, _ := nodes.Get(step.Node).([]any)
		nodes.Set(step.Node, append(runs, outputs))
	}
	return nodes
}

// Files lists the binary data of every step: where in [Memory.Nodes] its item is, what it is, and
// the path of its content.
func (m *Memory) Files(blobs blob.Store) []any {
	var files []any
	for _, step := range m.Steps {
		for output, items := range step.Outputs {
			for index := range items {
				files = append(files, describeFiles(Place{step, output, index}, blobs)...)
			}
		}
	}
	return files
}

func describeFiles(place Place, blobs blob.Store) []any {
	return value.List(place.Item().Binary, func(file value.File) any {
		entry := value.NewObject(
			"node", place.Step.Node,
			"run", value.Int(place.Step.Run),
			"output", value.Int(place.Output),
			"item", value.Int(place.Index),
			"field", file.Field,
		)
		entry.Merge(file.Describe())
		entry.Set("path", blobs.Path(file.ID))
		return entry
	})
}
