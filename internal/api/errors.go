package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/roster"
	"github.com/nightherd-dev/nightherd/internal/store"
	"github.com/nightherd-dev/nightherd/internal/token"
	"github.com/nightherd-dev/nightherd/internal/worker"
)

// explain turns an error into what the caller is told. The cause of one that is not theirs goes
// only to the log.
func explain(ctx context.Context, err error) *huma.ErrorModel {
	if known, ok := errors.AsType[*huma.ErrorModel](err); ok {
		return known
	}
	status, detail := http.StatusInternalServerError, err.Error()
	tooLarge, _ := errors.AsType[*http.MaxBytesError](err)
	_, invalid := errors.AsType[*roster.Invalid](err)
	switch {
	case tooLarge != nil:
		status, detail = http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than the limit of %d bytes", tooLarge.Limit)
	case invalid:
		status = http.StatusUnprocessableEntity
	case errors.Is(err, token.ErrUnknown):
		status = http.StatusUnauthorized
	case errors.Is(err, store.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, store.ErrExists), errors.Is(err, store.ErrDecided), errors.Is(err, store.ErrAmbiguous),
		errors.Is(err, worker.ErrConflict), errors.Is(err, roster.ErrInFolder):
		status = http.StatusConflict
	case errors.Is(err, worker.ErrBacklog):
		status = http.StatusTooManyRequests
	case store.Unreachable(err) || ctx.Err() != nil:
		status, detail = http.StatusServiceUnavailable, "the database does not answer; try again"
	default:
		detail = "the server's log says what went wrong"
	}
	if status >= http.StatusInternalServerError {
		note(ctx, "error", err)
	}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		exchangeOf(ctx).Header().Set("Retry-After", "5")
	}
	return &huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: detail}
}

// fail answers with an error, where huma does not.
func fail(ctx context.Context, w http.ResponseWriter, err error) {
	problem := explain(ctx, err)
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.Status)
	_ = json.NewEncoder(w).Encode(problem) // the caller may have gone
}

func permit(ctx context.Context, action token.Action) error {
	if caller := exchangeOf(ctx).caller; !caller.May(action) {
		return huma.Error403Forbidden(fmt.Sprintf("the role %s may not do this", caller.Role))
	}
	return nil
}
