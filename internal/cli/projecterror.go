package cli

import (
	"errors"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/proof/obstacle"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// projectError returns the error of a run that the project's settings, or the lack of one, have stopped
// before any agent. Otherwise it returns nil. It goes by the error's text, since that is all that is stored.
//
// The error does not offer to resume the run, which keeps the settings that it began with.
func projectError(outcome execution.Outcome) error {
	if outcome.Status != execution.Error || outcome.Step == shipped.GiveUpNode {
		return nil
	}
	if start := strings.Index(outcome.Detail, project.ErrBadFile.Error()); start >= 0 {
		return badInput(errors.New(outcome.Detail[start:]))
	}
	if start := strings.Index(outcome.Detail, obstacle.ErrCannotPass.Error()); start >= 0 {
		releaseWorkspaces(outcome.ID)
		return badInput(errors.New(outcome.Detail[start:] + "\nIf the task is to mend that, give --run-anyway."))
	}
	return nil
}
