package engine

import (
	"errors"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// An execution is resumed by running it again from its start. The order of its steps depends only on
// what they gave, so each has the same key as before, and those that the journal has finished are
// taken from there.

// changes is what a step has changed in its execution, besides giving items. A replay of the step
// makes the same changes. Each field is zero if the step left that alone.
type changes struct {
	// nodeState is the node's [node.Call.State] after the step.
	nodeState *value.Object
	// customData is $execution.customData after the step.
	customData *stateEntry
	// children is how many executions the step started.
	children int
	// These are what the step added to the fields of the same names in the executionTree.
	untrusted      *taint.Origin
	untrustedFiles taint.Places
	writablePaths  []string
}

// snapshot is how an execution stood before a step, so that its changes can be told afterwards.
type snapshot struct {
	customData    stateEntry
	untrusted     *taint.Origin
	childCount    int
	fileCount     int
	writableCount int
}

func (e *execution) snapshot() snapshot {
	return snapshot{
		customData:    e.tree.customData.entries[e.customDataKey()],
		untrusted:     e.tree.untrusted,
		childCount:    e.childCount,
		fileCount:     len(e.tree.untrustedFiles),
		writableCount: len(e.tree.writablePaths),
	}
}

func (e *execution) customDataKey() stateKey {
	return stateKey{workflow: e.ID, key: string(expr.CustomData)}
}

func (e *execution) changesSince(before snapshot, n *planNode) changes {
	c := changes{
		nodeState:      e.nodeStates[n.Name].Clone(),
		children:       e.childCount - before.childCount,
		untrustedFiles: e.tree.untrustedFiles[before.fileCount:],
	}
	c.writablePaths = append(c.writablePaths, e.tree.writablePaths[before.writableCount:]...)
	if now := e.tree.customData.entries[e.customDataKey()]; now != before.customData {
		c.customData = new(now)
	}
	if e.tree.untrusted != before.untrusted {
		c.untrusted = e.tree.untrusted
	}
	return c
}

// replay puts a recorded step in the place of a fresh one that was about to start. It returns the
// error that the step had.
func (e *execution) replay(n *planNode, fresh, recorded *Step) error {
	if recorded.Node != n.Name {
		const message = "the journal has node %q in its place, so the execution cannot be resumed; has a sub-workflow changed?"
		return node.Permanent(fmt.Errorf(message, recorded.Node))
	}
	recorded.Caller = fresh.Caller
	recorded.number = fresh.number
	recorded.input = fresh.input
	recorded.inputSources = fresh.inputSources
	recorded.Redactor = fresh.Redactor
	recorded.Redactor.Give(recorded.Secrets...)

	e.holdAnyway(recorded, recorded.Outputs)
	e.applyChanges(n, recorded.changes)
	e.noteMarks(n, recorded.Outputs)
	e.noteSecretWords(recorded)
	e.remember(recorded)
	return recorded.restoredError()
}

func (e *execution) applyChanges(n *planNode, c changes) {
	e.childCount += c.children
	if c.nodeState != nil {
		e.nodeStates[n.Name] = c.nodeState.Clone()
	}
	if c.customData != nil {
		e.tree.customData.entries[e.customDataKey()] = *c.customData
	}
	if c.untrusted != nil {
		e.tree.untrusted = c.untrusted
	}
	e.tree.untrustedFiles = e.tree.untrustedFiles.Union(c.untrustedFiles)
	for _, path := range c.writablePaths {
		// "/" stands for a step without a sandbox, which no guard holds. Noting it would make the
		// process distrust every program from then on.
		if e.Wrote != nil && path != "/" {
			e.Wrote(path)
		}
	}
}

func (s *Step) restoredError() error {
	if s.Error == "" {
		return nil
	}
	if s.refused {
		return guard.Refuse(errors.New(s.Error))
	}
	return &node.Failure{Err: errors.New(s.Error), Permanent: s.permanent}
}
