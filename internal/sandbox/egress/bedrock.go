package egress

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

// Amazon Bedrock streams Anthropic's events in binary frames. A frame starts with its own
// length, the length of its headers and a checksum. Then come the headers, a JSON payload with
// the event in base64, and another checksum.
const (
	frameStartSize    = 12
	frameChecksumSize = 4
)

func isBedrockStream(reply *http.Response) bool {
	return strings.HasPrefix(reply.Header.Get("Content-Type"), "application/vnd.amazon.eventstream")
}

// bedrockModel returns the model in a path of Bedrock's, under the name that its vendor uses.
func bedrockModel(route string) (model string, found bool) {
	rest, found := strings.CutPrefix(route, "/model/")
	if !found {
		return "", false
	}
	id := rest[:max(0, strings.LastIndexByte(rest, '/'))]
	_, model, isAnthropic := strings.Cut(id, "anthropic.")
	if !isAnthropic {
		return id, true
	}
	model, _, _ = strings.Cut(model, "-v1")
	return model, true
}

// bedrockStream passes a stream on unchanged, and shows the meter its events in the usual form.
type bedrockStream struct {
	io.ReadCloser
	// pending holds the start of a frame that has not all arrived.
	pending []byte
	// events is what the meter reads from.
	events bytes.Buffer
	meter  io.Reader
}

// tapBedrockStream returns the body to pass on. The tap reads decoded events instead of that body.
func tapBedrockStream(t *tap) io.ReadCloser {
	s := &bedrockStream{ReadCloser: t.ReadCloser, meter: t}
	t.ReadCloser = io.NopCloser(&s.events)
	return s
}

func (s *bedrockStream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	s.pending = append(s.pending, p[:n]...)
	for s.decodeFrame() {
	}
	_, _ = io.Copy(io.Discard, s.meter) // reading from a buffer cannot fail
	return n, err
}

// decodeFrame turns the first pending frame into an event. It reports false if there is no whole frame.
func (s *bedrockStream) decodeFrame() bool {
	if len(s.pending) < frameStartSize {
		return false
	}
	size := int(binary.BigEndian.Uint32(s.pending))
	payloadStart := frameStartSize + int(binary.BigEndian.Uint32(s.pending[4:]))
	if size > maxEvent || size < payloadStart+frameChecksumSize {
		s.pending = nil // this is no frame, so the call's usage will be an estimate
		return false
	}
	if len(s.pending) < size {
		return false
	}
	var payload struct{ Bytes []byte }
	_ = json.Unmarshal(s.pending[payloadStart:size-frameChecksumSize], &payload) // an error frame has no event
	s.events.WriteString("data: " + string(payload.Bytes) + "\n")
	s.pending = s.pending[size:]
	return true
}
