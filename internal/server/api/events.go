package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

const (
	eventStream = "text/event-stream"
	// endOfLog is the last message of a stream that is complete. One that closes without it is to be resumed.
	endOfLog = "event: end\ndata: {}\n\n"
	// pulseEvery is how often a stream shows that it is alive, and has its token checked again.
	pulseEvery = 10 * time.Second
)

type eventsRequest struct {
	ID     string `path:"id"`
	After  int64  `query:"after" minimum:"0" doc:"The number of the last event that has been seen."`
	LastID int64  `header:"Last-Event-ID" minimum:"0" doc:"The same, as a browser sends it."`
	Follow bool   `query:"follow" default:"true" doc:"Go on until the execution is neither running nor queued."`
}

// events sends each stored event as a message whose id is its number.
func (s *Server) events(ctx context.Context, in *eventsRequest) (*huma.StreamResponse, error) {
	_, err := s.execution(ctx, in.ID)
	return &huma.StreamResponse{Body: func(huma.Context) {
		x := exchangeOf(ctx)
		x.Header().Set("Content-Type", eventStream)
		x.Header().Set("X-Accel-Buffering", "no") // for nginx
		if err := s.stream(ctx, x, in); err != nil && !errors.Is(err, context.Canceled) {
			note(ctx, "error", err)
		}
	}}, err
}

func (s *Server) stream(ctx context.Context, x *exchange, in *eventsRequest) error {
	ctx, stop := s.patience(ctx)
	defer stop()
	send := func(message string) error {
		if _, err := x.Write([]byte(message)); err != nil {
			return err
		}
		return http.NewResponseController(x).Flush()
	}
	for after := max(in.After, in.LastID); ; {
		if err := send(": alive\n\n"); err != nil {
			return err
		}
		pulse, cancel := context.WithTimeout(ctx, pulseEvery)
		err := s.Executions.Log(pulse, in.ID, after, in.Follow, func(e execution.Event) error {
			data, _ := json.Marshal(e) // nothing in it can fail
			after = e.Number
			return send(fmt.Sprintf("id: %d\ndata: %s\n\n", e.Number, data))
		})
		due := errors.Is(pulse.Err(), context.DeadlineExceeded)
		if cancel(); err == nil {
			return send(endOfLog)
		} else if !due {
			return err
		} else if _, err := s.Auth.Identify(ctx, x.bearer); errors.Is(err, auth.ErrUnknownToken) {
			return err
		}
	}
}
