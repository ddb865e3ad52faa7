package cloudcli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

var errCutShort = errors.New("the stream ended early")

// EventHandler handles one server-sent event, and reports whether it was the last.
type EventHandler func(name string, data *value.Object) (last bool)

// Events calls a route that answers with server-sent events, and passes each to handle until that
// reports the last one. A stream that ends sooner is an error, because these routes send their
// result, or their failure, as an event.
func (c *Client) Events(ctx context.Context, r Request, handle EventHandler) error {
	res, err := c.Send(ctx, r)
	if err != nil {
		return err
	}
	if res.StatusCode != http.StatusOK || mediaType(res) != "text/event-stream" {
		return r.unexpectedResponse(ctx, res)
	}
	defer res.Body.Close()
	if err := readEvents(res.Body, handle); err != nil {
		return r.replyLost(ctx, err)
	}
	return nil
}

// readEvents parses a stream of server-sent events. Each event is some lines of the form
// "field: content", followed by an empty line.
func readEvents(stream io.Reader, handle EventHandler) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, MaxReply)
	lines.Split(scanLinesOnce())
	for {
		name, data, err := readEvent(lines)
		if err != nil {
			return err
		}
		if data == "" {
			continue
		}
		event, err := value.AsObject(data)
		if err != nil {
			// The event cannot be skipped, because it may report a failure.
			return errors.New("an event is not a JSON object")
		}
		if handle(name, event) {
			return nil
		}
	}
}

// readEvent reads up to the next empty line. data is "" if none of the lines held any.
func readEvent(lines *bufio.Scanner) (name, data string, err error) {
	var collected strings.Builder
	for lines.Scan() {
		line := lines.Bytes()
		if len(line) == 0 {
			return name, collected.String(), nil
		}
		field, content, _ := bytes.Cut(line, []byte(":"))
		content = bytes.TrimPrefix(content, []byte(" "))
		switch string(field) {
		case "event":
			name = string(content)
		case "data":
			if collected.Len()+len(content) > MaxReply {
				return "", "", ErrTooLarge
			}
			collected.Write(content)
			collected.WriteByte('\n')
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return "", "", ErrTooLarge
	}
	if lines.Err() != nil {
		return "", "", lines.Err()
	}
	return "", "", errCutShort
}

// scanLinesOnce splits lines as [bufio.ScanLines] does, but remembers how far it has searched.
// ScanLines searches a long line from its start whenever more of it arrives, which takes quadratic time.
func scanLinesOnce() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}
