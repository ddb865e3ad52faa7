package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

const (
	// stepsPath takes a body of any size, which goes to the disk as it comes.
	stepsPath = "/steps"
	jsonLines = "application/x-ndjson"
	// uploadTime is how long that body may take.
	uploadTime = time.Hour
)

func (s *Server) addSteps(to registrar) {
	add(to, operation{id: "run-step", route: "POST " + stepsPath, needs: auth.Administer, gives: jsonLines, summary: "Run one node for n8n's community package"},
		func(ctx context.Context, _ *struct{}) (*huma.StreamResponse, error) {
			return &huma.StreamResponse{Body: func(c huma.Context) {
				x := exchangeOf(ctx)
				x.Header().Set("Content-Type", jsonLines)
				x.Header().Set("X-Accel-Buffering", "no")
				out := flushing{x, http.NewResponseController(x)}
				err := out.SetReadDeadline(time.Now().Add(uploadTime))
				if err == nil {
					err = s.RunStep(ctx, c.BodyReader(), out)
				}
				if err != nil {
					fail(ctx, x, huma.Error422UnprocessableEntity(err.Error()))
				}
			}}, nil
		})
}

// flushing sends what is written at once.
type flushing struct {
	w http.ResponseWriter
	*http.ResponseController
}

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err == nil {
		err = f.Flush()
	}
	return n, err
}
