// Package httperror is the one place where the product's errors become HTTP statuses. The API and the
// web page both use it.
package httperror

import (
	"errors"
	"net/http"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
)

// Explain returns the status for an error, and the message that the caller may read. A status of 500 or
// more means that the fault is not the caller's. The message then leaves out the cause, which belongs
// only in the log.
func Explain(err error) (status int, message string) {
	if _, invalid := errors.AsType[*registry.InvalidError](err); invalid {
		return http.StatusUnprocessableEntity, err.Error()
	}
	switch {
	case errors.Is(err, auth.ErrUnknownToken):
		return http.StatusUnauthorized, err.Error()
	case errors.Is(err, store.ErrNotFound):
		return http.StatusNotFound, err.Error()
	case isConflict(err):
		return http.StatusConflict, err.Error()
	case errors.Is(err, execution.ErrBacklog), errors.Is(err, auth.ErrTooManyGuesses):
		return http.StatusTooManyRequests, err.Error()
	case StorageTrouble(err) != "":
		return http.StatusServiceUnavailable, StorageTrouble(err) + "; try again"
	}
	return http.StatusInternalServerError, "the server's log says what went wrong"
}

// NoDatabase is the [StorageTrouble] of a database that cannot be reached.
const NoDatabase = "the database does not answer"

// StorageTrouble says why nothing can be stored, in words that anyone may read. It is "" for any other error.
func StorageTrouble(err error) string {
	switch {
	case errors.Is(err, store.ErrGone):
		return "the server's state has been deleted"
	case store.Full(err):
		return "the disk is full"
	case store.Unreachable(err):
		return NoDatabase
	}
	return ""
}

func isConflict(err error) bool {
	return errors.Is(err, store.ErrExists) ||
		errors.Is(err, store.ErrWrongKey) ||
		errors.Is(err, execution.ErrConflict) ||
		errors.Is(err, execution.ErrDecided) ||
		errors.Is(err, execution.ErrAmbiguous) ||
		errors.Is(err, registry.ErrChanged) ||
		errors.Is(err, registry.ErrInFolder)
}
