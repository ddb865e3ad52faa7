package engine

import (
	"context"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// Step is one run of one node. A node runs once for each wire that brings it
// items, and again on each pass of a loop.
type Step struct {
	// Key is the step's place in the execution: "5" for the fifth, and "5/2/1" for the first
	// of the second workflow that the fifth runs.
	Key  string
	Node string
	Run  int // counts this node's steps from 0
	// Attempt counts from 1 how often the step has been started. The journal sets it.
	Attempt int

	// Label is the node's name in events. Like the next four, it is not recorded.
	Label string
	// HasSideEffects marks a step that reaches outside. After a crash it may be begun unasked only
	// as long as it has been begun fewer times than Tries.
	HasSideEffects bool
	Tries          int
	// CallsBegin is [node.Type.CallsBegin].
	CallsBegin bool
	// Place returns where it can run.
	Place func() Placement
	// Redactor masks the execution's secrets, and those that the step has been given. A step that
	// has been restored has none, but the journal sets Secrets to those that its record holds.
	Redactor *secret.Redactor
	Secrets  []string

	// Sources says where the items came from that [value.Item.From] counts: one
	// for each input that had any, then those that the node recalled from its
	// earlier runs. The first step has none.
	Sources []Source
	// Caller is the step that runs this one's workflow as a sub-workflow, or
	// whose failure it handles.
	Caller *Step

	Started, Finished time.Time
	Outputs           node.Outputs
	Error             string // set if the step ended the execution

	input []value.Item
	wired int // how many of Sources are inputs
	// unwired is how many of the last outputs can have no wire.
	unwired   int
	permanent bool // its error
	refused   bool // its error is a guard's refusal
	traces
}

// Items returns what the step gave, on the outputs that can have a wire.
func (s *Step) Items() []value.Item {
	if s == nil {
		return nil
	}
	return slices.Concat(s.Outputs[:len(s.Outputs)-s.unwired]...)
}

// Idle reports whether a finished step had nothing to do. It does not count as a
// run of its node.
func (s *Step) Idle() bool { return s.Outputs == nil && s.Error == "" }

// Journal records steps. It is given them exactly, and must keep their secrets out of what it shows.
// The engine waits for it, and stops if it fails:
// nothing is done that could not be written down first.
type Journal interface {
	// Recorded returns the step with a key, if an earlier leg has finished it.
	Recorded(key string) *Step
	// StepStarted is called before the step can have any effect. It may return a
	// [node.Pause].
	StepStarted(ctx context.Context, step *Step) (node.Checkpoint, error)
	// StepFinished is called before the outputs reach another node, and also
	// when the step failed or was cancelled. It is not called after a pause.
	StepFinished(ctx context.Context, step *Step) error
}

// Memory is a journal that lasts as long as the process. It leaves out the steps
// of other workflows.
type Memory struct {
	Steps []*Step // in the order that they started
}

// Recorded implements [Journal]. There has been no earlier leg.
func (m *Memory) Recorded(string) *Step { return nil }

// StepStarted implements [Journal].
func (m *Memory) StepStarted(_ context.Context, step *Step) (node.Checkpoint, error) {
	if step.Attempt = 1; step.Caller == nil {
		m.Steps = append(m.Steps, step)
	}
	return node.NoCheckpoint{}, nil
}

// StepFinished implements [Journal]. The step is there already.
func (m *Memory) StepFinished(context.Context, *Step) error { return nil }

// Nodes returns the items of every step, as nodes[name][run][output]. A step that
// failed has no outputs.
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

// Files lists the binary data of every step: where in [Memory.Nodes] its item is,
// what it is, and the path of its content.
func (m *Memory) Files(blobs blob.Store) (files []any) {
	for _, step := range m.Steps {
		for output, items := range step.Outputs {
			for i, item := range items {
				for _, f := range item.Binary {
					entry := value.NewObject("node", step.Node, "run", value.Int(step.Run), "output", value.Int(output), "item", value.Int(i), "field", f.Field)
					entry.Merge(f.Describe())
					entry.Set("path", blobs.Path(f.ID))
					files = append(files, entry)
				}
			}
		}
	}
	return files
}
