package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/server/httperror"
)

// problemFor turns an error into what the caller is told. The cause of an error that is not the caller's
// fault goes only to the log. If it is worth trying again, problemFor also sets the header Retry-After.
func problemFor(ctx context.Context, err error) *huma.ErrorModel {
	if problem, ok := errors.AsType[*huma.ErrorModel](err); ok {
		return problem
	}
	status, detail := statusFor(ctx, err)
	if status >= http.StatusInternalServerError {
		addToLog(ctx, "error", err)
	}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		exchangeOf(ctx).Header().Set("Retry-After", "5")
	}
	return &huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: detail}
}

// statusFor is [httperror.Explain] with the errors that come from the request itself.
func statusFor(ctx context.Context, err error) (status int, detail string) {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than the limit of %d bytes", tooLarge.Limit)
	}
	if errors.Is(err, errBodyQuota) {
		return http.StatusServiceUnavailable, err.Error()
	}
	status, detail = httperror.Explain(err)
	if status == http.StatusInternalServerError && ctx.Err() != nil {
		return http.StatusServiceUnavailable, "the request was given up; try again"
	}
	return status, detail
}

// unprocessable marks an error as a mistake in what the caller has sent.
func unprocessable(err error) error { return huma.Error422UnprocessableEntity(err.Error()) }

// writeError answers with an error. It is for the code that does not return its errors to huma.
func writeError(ctx context.Context, w http.ResponseWriter, err error) {
	problem := problemFor(ctx, err)
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.Status)
	_ = json.NewEncoder(w).Encode(problem) // The caller may have gone.
}

// abortResponse cuts the connection, so that the part of a file that has been sent is not taken for all
// of it. It does not return.
func (s *Server) abortResponse(ctx context.Context, err error) {
	s.Log.Warn("send a file", append([]any{"error", err}, exchangeOf(ctx).logFields...)...)
	panic(http.ErrAbortHandler)
}
