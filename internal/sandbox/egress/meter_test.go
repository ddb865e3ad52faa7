package egress

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// pieces gives a text in reads of random sizes.
type pieces struct {
	io.Reader
	r *rand.Rand
}

func (p pieces) Read(b []byte) (int, error) { return p.Reader.Read(b[:1+p.r.IntN(min(len(b), 90))]) }

func TestUsageIsReadFromEachAPIHoweverTheReplyIsSplit(t *testing.T) {
	const start = `event: message_start` + "\r\n" + `data: {"type":"message_start","message":{"usage":{"input_tokens":10,"cache_read_input_tokens":20,"cache_creation_input_tokens":30,"cache_creation":{"ephemeral_1h_input_tokens":5},"output_tokens":1}}}` + "\r\n\r\n"
	const text = `data: {"delta":{"text":"a \"usage\": {\"output_tokens\": 999}"}}` + "\n\n"
	estimate := budget.Usage{Input: 77}
	usage := func(input, read, write, output int64) budget.Usage {
		return budget.Usage{Input: input, CacheRead: read, CacheWrite: write, Output: output}
	}
	r := rand.New(rand.NewPCG(4, 4))
	for reply, want := range map[string]budget.Charge{
		start + text + `data: {"type":"message_delta","usage":{"output_tokens":40}}` + "\n\n": {Usage: usage(10, 20, 30, 40), HourCacheWrite: 5},
		start + text + text: {Usage: usage(10, 20, 30, 3), HourCacheWrite: 5, Estimated: true},
		"{\n" + `"usage": {"input_tokens": 10,` + "\n" + `"output_tokens": 40}}`:                                                                                                                                                                  {Usage: usage(10, 0, 0, 40)},
		`data: {"response":{"usage":null}}` + "\n" + `data:{"response":{"usage":{"input_tokens":30,"input_tokens_details":{"cached_tokens":20},"output_tokens":40}}}`:                                                                             {Usage: usage(10, 20, 0, 40)},
		`data: {"usage":{"prompt_tokens":30,"prompt_tokens_details":{"cached_tokens":20},"completion_tokens":40}}` + "\n\ndata: [DONE]\n\n":                                                                                                       {Usage: usage(10, 20, 0, 40)},
		`data: {"usageMetadata":{"promptTokenCount":30}}` + "\n" + `data: {"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":30,"cachedContentTokenCount":20,"candidatesTokenCount":15,"thoughtsTokenCount":25}}` + "\n": {Usage: usage(10, 20, 0, 40)},
		text + text:                              {Usage: usage(77, 0, 0, 2), Estimated: true},
		`data: {"usage":{"output_tokens":-5}}\n`: {Usage: usage(77, 0, 0, 1), Estimated: true},
	} {
		for range 50 {
			var got budget.Charge
			tap := &tap{ReadCloser: io.NopCloser(pieces{strings.NewReader(reply), r}), alive: func() {}, report: func(c budget.Charge) { got = c }}
			passed, err := io.ReadAll(tap)
			if tap.finish(estimate); got != want || string(passed) != reply || err != nil {
				t.Fatalf("%s\ngot %+v, want %+v (%v)", reply, got, want, err)
			}
		}
	}
}

func TestTheModelIsTheOneThatTheAPIWouldUse(t *testing.T) {
	for _, c := range [][3]string{
		{"/v1/messages", `{"model": "dear", "Model": "cheap"}`, "dear"},
		{"/v1beta/models/dear:generateContent", `{"model": "cheap"}`, "dear"},
		{"/responses", `{"model": "a\u001bb"}`, "unknown"},
		{"/responses", "not JSON", "unknown"},
	} {
		if got := modelOf(c[0], []byte(c[1])); got != c[2] {
			t.Errorf("%q gave %q", c, got)
		}
	}
}
