package web

import (
	"errors"
	"net/http"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
)

// Explain returns the status for an error, and what a caller of the page or the API is told. From
// 500 on the error is not theirs, and its cause belongs only in the log.
func Explain(err error) (status int, text string) {
	_, invalid := errors.AsType[*registry.Invalid](err)
	switch {
	case invalid:
		status = http.StatusUnprocessableEntity
	case errors.Is(err, auth.ErrUnknown):
		status = http.StatusUnauthorized
	case errors.Is(err, store.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, store.ErrExists), errors.Is(err, execution.ErrDecided), errors.Is(err, execution.ErrAmbiguous),
		errors.Is(err, execution.ErrConflict), errors.Is(err, registry.ErrInFolder), errors.Is(err, store.ErrWrongKey):
		status = http.StatusConflict
	case errors.Is(err, execution.ErrBacklog), errors.Is(err, auth.ErrGuessing):
		status = http.StatusTooManyRequests
	case store.Unreachable(err):
		return http.StatusServiceUnavailable, "the database does not answer; try again"
	default:
		return http.StatusInternalServerError, "the server's log says what went wrong"
	}
	return status, err.Error()
}
