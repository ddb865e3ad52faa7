package api

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

const (
	// stepsPath takes a body of any size, which goes to the disk as it comes.
	stepsPath = "/steps"
	// uploadTimeout is how long that body may take.
	uploadTimeout = time.Hour
	jsonLines     = "application/x-ndjson"
)

func (s *Server) addStepOperation(r router) {
	register(r, s.postStep, operation{
		id:      "run-step",
		route:   "POST " + stepsPath,
		needs:   auth.Administer,
		summary: "Run one node for n8n's community package",
		streams: jsonLines,
	})
}

func (s *Server) postStep(ctx context.Context, _ *emptyRequest) (*huma.StreamResponse, error) {
	stream := func(c huma.Context) {
		x := exchangeOf(ctx)
		if err := s.streamStep(ctx, x, c.BodyReader()); err != nil {
			writeError(ctx, x, unprocessable(err))
		}
	}
	return &huma.StreamResponse{Body: stream}, nil
}

// streamStep runs a step, and sends its answer as it comes. If it fails, it has sent nothing.
func (s *Server) streamStep(ctx context.Context, x *exchange, request io.Reader) error {
	answer := x.beginStream(jsonLines)
	if err := http.NewResponseController(x).SetReadDeadline(time.Now().Add(uploadTimeout)); err != nil {
		return err
	}
	return s.RunStep(ctx, request, answer)
}
