package engine

import (
	"context"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Journal records steps. It is given them exactly, and must keep their secrets out of what it shows.
// The engine waits for it, and stops if it fails, so nothing is done that could not be written down first.
type Journal interface {
	// Recorded returns the step with a key, if an earlier segment has finished it.
	Recorded(key string) *Step
	// StepStarted is called before the step can have any effect. It may return a [node.Pause].
	StepStarted(ctx context.Context, step *Step) (node.Checkpoint, error)
	// StepFinished is called before the outputs reach another node, and also when the step failed
	// or was cancelled. It is not called after a pause.
	StepFinished(ctx context.Context, step *Step) error
}

// Step is one run of one node. A node runs once for each wire that brings it items, and again on
// each pass of a loop.
type Step struct {
	// Key is the step's place in the execution: "5" for the fifth, and "5/2/1" for the first step
	// of the second workflow that the fifth runs.
	Key  string
	Node string
	// Run counts this node's steps from 0.
	Run int
	// Attempt counts from 1 how often the step has been started. The journal sets it.
	Attempt int

	// Sources says where the items came from that [value.Item.From] counts. There is one for each
	// input that had items, and then come those that the node recalled from its earlier runs. The
	// first step has none.
	Sources []Source

	Started, Finished time.Time
	Outputs           node.Outputs
	// Error is set if the step failed and its workflow did not go on.
	Error string

	// The fields from here to Caller are not recorded.

	// Label is the node's name in events. In a sub-workflow, the names of its callers come first.
	Label string
	// NewBytes is about the size of the outputs, without what the step has only passed on.
	NewBytes int64
	// HasSideEffects marks a step that reaches outside. After a crash, it is started again without a
	// person's say only if it is Repeatable, or has been started fewer than Tries times.
	HasSideEffects bool
	Repeatable     bool
	Tries          int
	// CallsBegin is [node.Type.CallsBegin].
	CallsBegin bool
	// Place returns where the step can run.
	Place func() Placement
	// Redactor masks the execution's secrets, and those that the step has been given.
	Redactor *secret.Redactor
	// Secrets is set by the journal, for a step that it has restored, to the secrets in its record.
	Secrets []string
	// Caller is the step that runs this one's workflow as a sub-workflow, or whose failure it handles.
	Caller *Step

	// Parallel marks a step beside which others may be under way.
	Parallel bool

	// number counts the steps of its workflow's execution, from 1.
	number int
	// input holds the items of all the node's inputs.
	input []value.Item
	// farAncestors has some of the answers of [Step.ancestor].
	farAncestors map[ancestorKey]Place
	// sizes has the size of each item of Outputs.
	sizes [][]int64
	// inputSources is how many of Sources are inputs.
	inputSources int
	// hiddenOutputs is how many of the last outputs can have no wire, such as a filter's rejects.
	hiddenOutputs int
	// permanent and refused describe the error, as [node.IsPermanent] and [guard.IsRefusal] do.
	permanent, refused bool
	changes            changes
}

// Items returns what the step gave, on the outputs that can have a wire.
func (s *Step) Items() []value.Item {
	if s == nil {
		return nil
	}
	return slices.Concat(s.Outputs[:len(s.Outputs)-s.hiddenOutputs]...)
}

// Idle reports whether a finished step had nothing to do. It does not count as a run of its node.
func (s *Step) Idle() bool { return s.Outputs == nil && s.Error == "" }
