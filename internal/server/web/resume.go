package web

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// hasStoppedShort reports whether an execution has a status from which it can be resumed.
func hasStoppedShort(e execution.Execution) bool {
	return e.Status == execution.Interrupted || e.Status == execution.Error || e.Status == execution.Cancelled
}

// whyResumingIsNoUse says why the button would do nothing for an execution that has stopped short, or returns "".
func (s *Site) whyResumingIsNoUse(ctx context.Context, e *executionView) string {
	switch {
	case e.Origin == execution.FromN8N:
		return "It is a step of n8n's, so run it again there."
	case e.Origin.Local() && !s.Executions.BeganHere(e.Execution):
		return "It began on " + e.Host + ", so resume it there, with nightherd resume."
	case e.hasGivenUp():
		return "The workflow itself has decided to fail, so resuming it would end the same way."
	case hasMetFrozenLimit(e.Detail):
		return "It keeps the limits that it began with, so resuming it would end the same way."
	}
	if _, err := s.Executions.StartFolder(ctx, e.Execution); errors.Is(err, definition.ErrForeignType) {
		return "It has a node type of a Go program's, so only that program can resume it."
	}
	return ""
}

// hasGivenUp reports whether an execution has ended at a node whose only job is to fail. A resumed
// execution repeats no finished step, so it would come to that node again.
func (e *executionView) hasGivenUp() bool {
	last := e.lastStep()
	return e.Status == execution.Error && last != nil && last.Error != "" && e.typeOfStep(last) == "stopAndError"
}

// hasMetFrozenLimit goes by the error's text, since that is all that is stored of it.
func hasMetFrozenLimit(detail string) bool {
	limits := []string{node.NightIsOver, budget.NightBudget, budget.TaskBudget, budget.ExecutionBudget, budget.StepBudget}
	return slices.ContainsFunc(limits, func(limit string) bool { return strings.Contains(detail, limit) })
}
