package api

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

const (
	// maxOutage is how long the client goes on following a log while the server does not answer.
	maxOutage = time.Minute
	// reconnectAfter is the pause before it tries again.
	reconnectAfter = 500 * time.Millisecond
)

// errStreamBroken means that a stream of events has closed before the end of the log.
var errStreamBroken = errors.New("the stream of events has broken off")

// Log calls f with each of an execution's events after the one with the given number. With follow, it goes
// on while the execution runs. Once it has reached the server, it outlasts a restart of the server.
func (c *Client) Log(ctx context.Context, id string, after int64, follow bool, f func(execution.Event) error) error {
	handle := func(event execution.Event) error {
		after = event.Number
		return f(event)
	}
	// This is zero until the server has been reached, so a failure of the first request is final.
	var lastConnected time.Time
	for {
		path := fmt.Sprintf("%s/events?after=%d&follow=%t", resourcePath("executions", id), after, follow)
		stream, err := c.send(ctx, http.MethodGet, path, nil)
		if err != nil && (isCallersFault(err) || time.Since(lastConnected) > maxOutage) {
			return err
		}
		if err == nil {
			if err := readEvents(stream, handle); !errors.Is(err, errStreamBroken) {
				return err
			}
			lastConnected = time.Now()
		}
		select {
		case <-time.After(reconnectAfter):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// isCallersFault reports whether the server has refused a request, so that it is no use to send it again.
func isCallersFault(err error) bool {
	response, ok := errors.AsType[*ResponseError](err)
	return ok && response.Status < http.StatusInternalServerError
}

// readEvents calls f with each event of a stream, and closes the stream. It returns nil at the end of the log.
func readEvents(stream io.ReadCloser, f func(execution.Event) error) error {
	defer stream.Close()
	// The server sends heartbeats, so a stream that stays silent is dead.
	silence := time.AfterFunc(maxOutage, func() { stream.Close() })
	defer silence.Stop()
	lines := bufio.NewReader(stream)
	for {
		silence.Reset(maxOutage)
		line, err := lines.ReadString('\n')
		if err != nil {
			return errStreamBroken
		}
		if strings.HasPrefix(line, "event: end") {
			return nil
		}
		data, isEvent := strings.CutPrefix(line, "data: ")
		if !isEvent {
			continue
		}
		var event execution.Event
		if err := json.Unmarshal([]byte(data), &event); err != nil {
			return fmt.Errorf("read an event: %w", err)
		}
		if err := f(event); err != nil {
			return err
		}
	}
}
