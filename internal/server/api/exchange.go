package api

import (
	"context"
	"net/http"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

// exchange is what the server knows of one request, together with the writer of its response. It travels
// in the request's context, because that is all that an operation's handler is given.
type exchange struct {
	http.ResponseWriter
	status int
	body   meteredBody

	// caller and token are empty for a route that needs no token.
	caller auth.Caller
	token  string

	// logFields are keys and values for the request's line in the log.
	logFields []any
}

func (x *exchange) WriteHeader(status int) {
	x.body.endTurn()
	x.status = status
	x.ResponseWriter.WriteHeader(status)
}

// Unwrap is for [http.ResponseController].
func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

// beginStream sets the headers of a response that is sent piece by piece, and returns the writer for it.
func (x *exchange) beginStream(mediaType string) flushingWriter {
	x.Header().Set("Content-Type", mediaType)
	x.Header().Set("X-Accel-Buffering", "no") // Otherwise nginx would hold the pieces back.
	return flushingWriter{x}
}

// flushingWriter sends at once whatever is written to it.
type flushingWriter struct{ response http.ResponseWriter }

func (f flushingWriter) Write(p []byte) (int, error) {
	n, err := f.response.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.response).Flush()
}

type exchangeKey struct{}

func withExchange(ctx context.Context, x *exchange) context.Context {
	return context.WithValue(ctx, exchangeKey{}, x)
}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func callerOf(ctx context.Context) auth.Caller { return exchangeOf(ctx).caller }

// addToLog adds keys and values to the request's line in the log.
func addToLog(ctx context.Context, fields ...any) {
	x := exchangeOf(ctx)
	x.logFields = append(x.logFields, fields...)
}
