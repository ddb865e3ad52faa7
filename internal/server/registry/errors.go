package registry

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// ErrInFolder is wrapped by the error for a change to a workflow that is a file.
var ErrInFolder = errors.New("it is in the server's folder, and changes only there")

// ErrChanged is wrapped by the error for an edit to a version that is no longer the newest.
var ErrChanged = errors.New("somebody has changed or deleted it meanwhile")

// NotFound returns the error for a workflow that does not exist. It wraps [store.ErrNotFound].
func NotFound(id string) error { return fmt.Errorf("workflow %q: %w", id, store.ErrNotFound) }

// InvalidError is the error for a workflow that cannot be served, or for input that it cannot take.
type InvalidError struct{ Problems workflow.Problems }

func (e *InvalidError) Error() string {
	var lines []string
	for _, problem := range e.Problems {
		if !problem.Warning {
			lines = append(lines, problem.String())
		}
	}
	return strings.Join(lines, "\n")
}

// invalid returns an [InvalidError] with one problem. The field may be empty.
func invalid(field string, err error) error {
	return &InvalidError{Problems: workflow.Problems{{Field: field, Message: err.Error()}}}
}
