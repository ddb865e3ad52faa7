package sandbox

import (
	"errors"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/sandbox/gitguard"
)

// ErrRepository is wrapped by the error for a command that has run, but whose changes to a git
// repository could not be kept or checked.
var ErrRepository = errors.New("the command has run, but")

// finishRepositories keeps what a step has committed, once none of its processes is left. It does so
// however the step ended, and returns that result and error with its own added.
func finishRepositories(repositories *gitguard.Guard, result *Result, runErr error) (*Result, error) {
	if repositories == nil {
		return result, runErr
	}
	defer repositories.Close()
	warning, err := repositories.Finish()
	if runErr != nil {
		return nil, runErr
	}
	if err != nil {
		return nil, fmt.Errorf("%w nightherd cannot %w", ErrRepository, err)
	}
	result.GitWarning = warning
	return result, nil
}
