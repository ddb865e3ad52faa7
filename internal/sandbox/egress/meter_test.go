package egress

import (
	"io"
	"math/rand/v2"
	"slices"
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

// stream returns a streamed reply with the given events, each of which may be written on several lines.
func stream(events ...string) string {
	var reply strings.Builder
	for _, event := range events {
		reply.WriteString("event: any\r\ndata: " + strings.Join(strings.Fields(event), " ") + "\r\n\r\n")
	}
	return reply.String()
}

func tokens(input, read, write, output int64) budget.Usage {
	return budget.Usage{Input: input, CacheRead: read, CacheWrite: write, Output: output}
}

func TestUsageIsReadFromEachAPIHoweverTheReplyIsSplit(t *testing.T) {
	const start = `{"message": {"usage": {"input_tokens": 10, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 30,
		"cache_creation": {"ephemeral_1h_input_tokens": 5}, "output_tokens": 1}}}`
	const text = `{"delta": {"text": "a \"usage\": {\"output_tokens\": 999}"}}`
	const search = `{"type": "web_search_call", "action": {"type": "search"}}`
	type charges = []budget.Charge

	for name, c := range map[string]struct {
		reply string
		want  charges
	}{
		"Anthropic": {
			stream(start, text, `{"usage": {"output_tokens": 40}}`),
			charges{{Usage: tokens(10, 20, 30, 40), HourCacheWrite: 5}},
		},
		"broken off": {
			stream(start, text, text),
			charges{{Usage: tokens(10, 20, 30, 3), HourCacheWrite: 5, Estimated: true}},
		},
		"unstreamed": {
			"{\n" + `"usage": {"input_tokens": 10,` + "\n" + `"output_tokens": 40}}`,
			charges{{Usage: tokens(10, 0, 0, 40)}},
		},
		"OpenAI's responses": {
			stream(`{"response": {"usage": null}}`) +
				`data:{"response": {"usage": {"input_tokens": 30, "input_tokens_details": {"cached_tokens": 20}, "output_tokens": 40}}}`,
			charges{{Usage: tokens(10, 20, 0, 40)}},
		},
		"OpenAI's chat": {
			stream(`{"usage": {"prompt_tokens": 30, "prompt_tokens_details": {"cached_tokens": 20}, "completion_tokens": 40}}`, "[DONE]"),
			charges{{Usage: tokens(10, 20, 0, 40)}},
		},
		"Google with two searches": {
			stream(`{"usageMetadata": {"promptTokenCount": 30}}`,
				`{"candidates": [{"finishReason": "STOP", "groundingMetadata": {"webSearchQueries": ["a", "b"]}}], "usageMetadata":
					{"promptTokenCount": 30, "cachedContentTokenCount": 20, "candidatesTokenCount": 15, "thoughtsTokenCount": 25}}`),
			charges{{Usage: tokens(10, 20, 0, 40), Extras: budget.Extras{WebSearches: 2}}},
		},
		"no usage": {
			stream(text, text),
			charges{{Usage: tokens(77, 0, 0, 2), Estimated: true}},
		},
		"negative usage": {
			stream(`{"usage": {"output_tokens": -5}}`),
			charges{{Usage: tokens(77, 0, 0, 1), Estimated: true}},
		},
		"Anthropic's extras": {
			stream(`{"message": {"usage": {"input_tokens": 10, "speed": "fast", "inference_geo": "us"}}}`,
				`{"usage": {"output_tokens": 40, "server_tool_use": {"web_search_requests": 3}}}`),
			charges{{Usage: tokens(10, 0, 0, 40), Extras: budget.Extras{Speed: budget.Fast, USOnly: true, WebSearches: 3}}},
		},
		"Anthropic's reserved capacity, which is no fast mode": {
			stream(`{"usage": {"input_tokens": 10, "service_tier": "priority", "inference_geo": "global"}}`),
			charges{{Usage: tokens(10, 0, 0, 0)}},
		},
		"an advisor": {
			stream(`{"usage": {"input_tokens": 10, "output_tokens": 7, "speed": "fast", "inference_geo": "us", "iterations": [
				{"type": "message", "input_tokens": 10, "output_tokens": 3},
				{"type": "advisor_message", "model": "wise", "input_tokens": 100, "output_tokens": 200, "cache_creation": null},
				{"type": "advisor_message", "model": "wise", "input_tokens": 100, "output_tokens": 200},
				{"type": "message", "input_tokens": 20, "cache_read_input_tokens": 10, "output_tokens": 4}]}}`),
			charges{
				{Usage: tokens(200, 0, 0, 400), Model: "wise", Advisor: true, Extras: budget.Extras{USOnly: true}},
				{Usage: tokens(30, 10, 0, 7), Extras: budget.Extras{Speed: budget.Fast, USOnly: true}},
			},
		},
		"OpenAI's extras, with each search counted once": {
			stream(`{"type": "response.output_item.added", "item": `+search+`}`,
				`{"type": "response.output_item.done", "item": `+search+`}`,
				`{"type": "response.output_item.done", "item": {"type": "web_search_call", "action": {"type": "open_page"}}}`,
				`{"response": {"service_tier": "priority", "output": [`+search+`], "usage": {"input_tokens": 10}}}`),
			charges{{Usage: tokens(10, 0, 0, 0), Extras: budget.Extras{Speed: budget.Fast, WebSearches: 1}}},
		},
	} {
		r := rand.New(rand.NewPCG(4, 4))
		for range 50 {
			var got charges
			report := func(charge budget.Charge) { got = append(got, charge) }
			tap := &tap{ReadCloser: io.NopCloser(pieces{strings.NewReader(c.reply), r}), alive: func() {}, report: report}
			passed, err := io.ReadAll(tap)
			tap.finish(budget.Usage{Input: 77})
			if !slices.Equal(got, c.want) || string(passed) != c.reply || err != nil {
				t.Fatalf("%s: got %+v, want %+v (%v)", name, got, c.want, err)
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
