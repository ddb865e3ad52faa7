package web

// This file decides which mark a step gets. That a step has finished is not enough for a tick, since a
// workflow may go on after an agent, a command or a check has failed.

import (
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// These are outcomes besides an execution's statuses and a change's verdicts. [badgeFor] takes them all.
const (
	succeeded    = string(execution.Success)
	failed       = "failed"
	partlyFailed = "partly failed"
	// failsBefore is for the run of a check without the change. That it fails is usual, and no fault.
	failsBefore = "fails before the change"
)

// outcomeOf says how a finished step has gone.
func (e *executionView) outcomeOf(step *engine.Step) string {
	// A step has an error only if the execution has ended with it.
	if step.Error != "" && e.Status == execution.Cancelled {
		return string(execution.Cancelled)
	}
	if step.Error != "" {
		return string(execution.Error)
	}
	outcome := succeeded
	for i, item := range step.Items() {
		next := e.outcomeOfItem(step, item)
		switch {
		case i == 0 || next == outcome:
			outcome = next
		case next == succeeded || outcome == succeeded:
			return partlyFailed
		default:
			outcome = failed
		}
	}
	return outcome
}

// outcomeOfItem goes by the node's type, since many nodes pass on the fields of an earlier one's item.
func (e *executionView) outcomeOfItem(step *engine.Step, item value.Item) string {
	nodeType, fields := e.typeOfStep(step), node.Args{Object: item.JSON}
	isRejected := nodeType == "approval" && fields.Nested("approval").Get("approved") == false
	switch {
	case item.Failed:
		return failed
	case nodeType == "verify" || nodeType == "bestOf":
		return outcomeOfCheck(fields)
	case isRejected && fields.Nested("approval").String("comment") != "" && e.rejectionLoopsBack(step.Node):
		return "sent back"
	case isRejected:
		return "rejected"
	case nodeType == "night" && !fields.Bool("passed"):
		return partlyFailed
	case e.startsProcess(nodeType) && hasProcessFailed(fields):
		return failed
	}
	return succeeded
}

func outcomeOfCheck(item node.Args) string {
	verdict := item.String("verdict")
	switch {
	case verdict == "" && item.Nested("before").Get("passed") == false:
		return failsBefore
	case verdict == "" || verdict == string(proof.Passed):
		return succeeded
	}
	return verdict
}

// hasProcessFailed reads the item of an agent or of a command.
func hasProcessFailed(item node.Args) bool {
	return item.Has("error") || item.Has("error_kind") || item.Int("exit_code") != 0 || item.Int("exitCode") != 0
}
