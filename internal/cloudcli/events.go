package cloudcli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

var errCutShort = errors.New("the stream ended early")

// Events calls a route that answers with server-sent events, and gives each to
// take until that says it was the last. Such routes fail inside the stream, so
// one that ends sooner is an error.
func (c *Client) Events(ctx context.Context, r Request, take func(name string, data *value.Object) (last bool)) error {
	res, err := c.Send(ctx, r)
	if err != nil {
		return err
	}
	if res.StatusCode != http.StatusOK || mediaType(res) != "text/event-stream" {
		return r.unexpected(ctx, res)
	}
	defer res.Body.Close()
	if err := readEvents(res.Body, take); err != nil {
		return r.lost(ctx, err)
	}
	return nil
}

func readEvents(stream io.Reader, take func(name string, data *value.Object) (last bool)) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, MaxReply)
	lines.Split(scanLinesOnce())
	var name string
	var data strings.Builder
	for lines.Scan() {
		field, content, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		switch content = bytes.TrimPrefix(content, []byte(" ")); {
		case string(field) == "event":
			name = string(content)
		case string(field) == "data" && data.Len()+len(content) > MaxReply:
			return ErrTooLarge
		case string(field) == "data":
			data.Write(content)
			data.WriteByte('\n')
		case len(lines.Bytes()) == 0 && data.Len() > 0:
			// Passing over an event could hide a failure.
			event, err := value.AsObject(data.String())
			if err != nil {
				return errors.New("an event is not a JSON object")
			}
			if take(name, event) {
				return nil
			}
			fallthrough
		case len(lines.Bytes()) == 0:
			name = ""
			data.Reset()
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return ErrTooLarge
	}
	return cmp.Or(lines.Err(), errCutShort)
}

// scanLinesOnce is [bufio.ScanLines], except that it does not search the start of a
// long line again with every packet.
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
