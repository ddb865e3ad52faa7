package egress

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

func bedrockFrame(event string) []byte {
	const headers = "headers"
	payload, _ := json.Marshal(map[string][]byte{"bytes": []byte(event)})
	frame := binary.BigEndian.AppendUint32(nil, uint32(frameStartSize+len(headers)+len(payload)+frameChecksumSize))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(headers)))
	return slices.Concat(frame, []byte("sum."+headers), payload, []byte("sum."))
}

func TestABedrockStreamIsCountedAndPassedOnUnchangedHoweverItIsCut(t *testing.T) {
	stream := slices.Concat(
		bedrockFrame(`{"type": "message_start", "message": {"usage": {"input_tokens": 100, "output_tokens": 1}}}`),
		bedrockFrame(`{"type": "message_delta", "usage": {"output_tokens": 20}}`),
		[]byte("and something that is no frame at all"),
	)
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var pieces []io.Reader
		for piece := range slices.Chunk(stream, 1+random.IntN(len(stream))) {
			pieces = append(pieces, bytes.NewReader(piece))
		}
		var charge budget.Charge
		meter := &tap{ReadCloser: io.NopCloser(io.MultiReader(pieces...)), alive: func() {}, report: func(c budget.Charge) { charge = c }}
		passed, err := io.ReadAll(tapBedrockStream(meter))
		if err != nil || !bytes.Equal(passed, stream) || charge.Input != 100 || charge.Output != 20 {
			t.Fatalf("in %d pieces: %d of %d bytes, %v, %+v", len(pieces), len(passed), len(stream), err, charge)
		}
	}
}

func TestTheModelIsFoundInEachAPIsRequests(t *testing.T) {
	for route, want := range map[string]string{
		"/v1/messages": "in-the-body",
		"/v1beta/models/gemini-3-pro:generateContent":                         "gemini-3-pro",
		"/publishers/anthropic/models/claude-haiku-4-5@20251001:rawPredict":   "claude-haiku-4-5-20251001",
		"/model/us.anthropic.claude-haiku-4-5-20251001-v1:0/invoke":           "claude-haiku-4-5-20251001",
		"/model/arn:aws:bedrock:us-east-1:1:application-profile/heron/invoke": "arn:aws:bedrock:us-east-1:1:application-profile/heron",
	} {
		if got := modelOf(route, []byte(`{"Model": "ignored", "model": "in-the-body"}`)); got != want {
			t.Errorf("%s: got %q, want %q", route, got, want)
		}
	}
}

func TestAWildcardInAPathStandsOnlyForAModel(t *testing.T) {
	g := &Gateway{Paths: []string{"/model/*/invoke"}}
	for route, want := range map[string]bool{
		"/model/claude-v1:0/invoke":                true,
		"/model/arn:aws:profile%2Fheron/invoke":    true,
		"/model/../invoke":                         false,
		"/model/a%2Fb/invoke":                      false,
		"/model/arn:%2F..%2F..%2Fsomewhere/invoke": false,
	} {
		if got := g.Handles(httptest.NewRequest(http.MethodPost, route, nil)); got != want {
			t.Errorf("%s: got %v, want %v", route, got, want)
		}
	}
}
