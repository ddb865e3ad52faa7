package api

// This file sends an execution's log as server-sent events. Each event of the log is one message, whose id
// is the event's number. A caller whose stream breaks off asks again from that number, and loses nothing.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

const (
	eventStream = "text/event-stream"
	// endMessage is the last message of a stream that is complete. A stream that closes without it has broken off.
	endMessage = "event: end\ndata: {}\n\n"
	// heartbeatMessage is a comment, which shows that the stream is alive.
	heartbeatMessage = ": alive\n\n"
	// heartbeatEvery is how often that is sent. The stream's token is checked again just as often.
	heartbeatEvery = 10 * time.Second
)

type eventsRequest struct {
	ID     string `path:"id"`
	After  int64  `query:"after" minimum:"0" doc:"The number of the last event that has been seen."`
	LastID int64  `header:"Last-Event-ID" minimum:"0" doc:"The same, as a browser sends it."`
	Follow bool   `query:"follow" default:"true" doc:"Go on until the execution is neither running nor queued."`
}

func (s *Server) getEvents(ctx context.Context, in *eventsRequest) (*huma.StreamResponse, error) {
	if err := s.checkExecutionVisible(ctx, in.ID); err != nil {
		return nil, err
	}
	stream := func(huma.Context) {
		err := s.streamEvents(ctx, exchangeOf(ctx).beginStream(eventStream), in)
		if err != nil && !errors.Is(err, context.Canceled) {
			addToLog(ctx, "error", err)
		}
	}
	return &huma.StreamResponse{Body: stream}, nil
}

// streamEvents sends events until the log is complete, the token is revoked or the server shuts down.
func (s *Server) streamEvents(ctx context.Context, out io.Writer, in *eventsRequest) error {
	ctx, stop := s.untilShutdown(ctx)
	defer stop()
	lastSent := max(in.After, in.LastID)
	send := func(event execution.Event) error {
		data, _ := json.Marshal(event) // An event has no field that cannot be encoded.
		lastSent = event.Number
		_, err := fmt.Fprintf(out, "id: %d\ndata: %s\n\n", event.Number, data)
		return err
	}
	for {
		if _, err := io.WriteString(out, heartbeatMessage); err != nil {
			return err
		}
		untilHeartbeat, cancel := context.WithTimeout(ctx, heartbeatEvery)
		err := s.Executions.Log(untilHeartbeat, in.ID, lastSent, in.Follow, send)
		heartbeatIsDue := errors.Is(untilHeartbeat.Err(), context.DeadlineExceeded)
		cancel()
		if err == nil {
			_, err := io.WriteString(out, endMessage)
			return err
		}
		if !heartbeatIsDue {
			return err
		}
		if _, err := s.Auth.Identify(ctx, exchangeOf(ctx).token); errors.Is(err, auth.ErrUnknownToken) {
			return err
		}
	}
}
