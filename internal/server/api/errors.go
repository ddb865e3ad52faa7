package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/httperror"
)

// explain turns an error into what the caller is told. The cause of one that is not theirs goes
// only to the log.
func explain(ctx context.Context, err error) *huma.ErrorModel {
	if known, ok := errors.AsType[*huma.ErrorModel](err); ok {
		return known
	}
	status, detail := httperror.Explain(err)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		status, detail = http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than the limit of %d bytes", tooLarge.Limit)
	} else if errors.Is(err, errNoRoom) {
		status, detail = http.StatusServiceUnavailable, err.Error()
	} else if status == http.StatusInternalServerError && ctx.Err() != nil {
		status, detail = http.StatusServiceUnavailable, "the request was given up; try again"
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

func permit(ctx context.Context, action auth.Action) error {
	if caller := exchangeOf(ctx).caller; !caller.May(action) {
		return huma.Error403Forbidden(fmt.Sprintf("the role %s may not do this", caller.Role))
	}
	return nil
}
