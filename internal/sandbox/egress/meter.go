package egress

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

const (
	// maxEvent is the size of the largest event, or unstreamed reply, that is read for its
	// usage. A larger one is passed on all the same.
	maxEvent = 32 << 20

	// bytesPerToken is for estimates.
	bytesPerToken = 4
)

// counts is the usage in a reply. It has the fields of Anthropic's API, of OpenAI's two
// and of Google's, whose names do not clash.
type counts struct {
	Input         int64 `json:"input_tokens"`
	Output        int64 `json:"output_tokens"`
	CacheRead     int64 `json:"cache_read_input_tokens"`
	CacheWrite    int64 `json:"cache_creation_input_tokens"`
	CacheCreation struct {
		Hour int64 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`

	Prompt        int64  `json:"prompt_tokens"`
	Completion    int64  `json:"completion_tokens"`
	InputDetails  cached `json:"input_tokens_details"`
	PromptDetails cached `json:"prompt_tokens_details"`

	PromptTokenCount, ToolUsePromptTokenCount, CachedContentTokenCount, CandidatesTokenCount, ThoughtsTokenCount int64
}

// cached is a part of a prompt's tokens, where Anthropic's figures come on top of them.
type cached struct {
	Read  int64 `json:"cached_tokens"`
	Write int64 `json:"cache_write_tokens"`
}

func (c *counts) usage() budget.Usage {
	read, written := c.InputDetails.Read+c.PromptDetails.Read+c.CachedContentTokenCount, c.InputDetails.Write+c.PromptDetails.Write
	return budget.Usage{
		Input:     cmp.Or(c.Input, c.Prompt, c.PromptTokenCount+c.ToolUsePromptTokenCount) - read - written,
		CacheRead: cmp.Or(read, c.CacheRead), CacheWrite: cmp.Or(written, c.CacheWrite),
		Output: cmp.Or(c.Output, c.Completion, c.CandidatesTokenCount+c.ThoughtsTokenCount),
	}
}

// event is one event of a stream, or a whole reply.
type event struct {
	Type                 string
	Usage, UsageMetadata *counts
	Message, Response    struct{ Usage *counts }
	Candidates           []struct{ FinishReason string }
}

// tap reads a reply's usage as the reply passes. It reports the figures before it hands
// on the event that has them, so the client's next request finds them counted.
type tap struct {
	io.ReadCloser
	alive  func()
	report func(budget.Charge)

	charge  budget.Charge
	events  int64
	line    []byte
	started bool
	whole   bool // the reply is one JSON value
	exact   bool
	tool    bool // the model asks for one
}

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.ReadCloser.Read(p)
	t.alive()
	for line := range bytes.Lines(p[:n]) {
		if first := bytes.TrimSpace(line); !t.started && len(first) > 0 {
			t.started, t.whole = true, first[0] == '{'
		}
		t.line = append(t.line, line[:min(len(line), maxEvent-len(t.line))]...)
		if !t.whole && line[len(line)-1] == '\n' {
			t.take()
		}
	}
	if err == io.EOF {
		t.take()
	}
	return n, err
}

func (t *tap) take() {
	data, isData := bytes.CutPrefix(t.line, []byte("data:"))
	if t.line = t.line[:0]; !isData && !t.whole {
		return
	}
	t.tool = t.tool || asksForTool(data)
	if t.events++; !bytes.Contains(data, []byte(`"usage`)) {
		return
	}
	var e event
	_ = json.Unmarshal(data, &e) // a field of another shape is passed over
	c := cmp.Or(e.Usage, e.UsageMetadata, e.Message.Usage, e.Response.Usage)
	if c == nil {
		return
	}
	// Each API gives running totals, and may leave out what has not changed.
	seen, u := &t.charge, c.usage()
	if u.Prompt() > 0 && u.Prompt() >= seen.Prompt() {
		seen.Input, seen.CacheRead, seen.CacheWrite = max(0, u.Input), max(0, u.CacheRead), max(0, u.CacheWrite)
	}
	seen.Output, seen.HourCacheWrite = max(seen.Output, u.Output), max(seen.HourCacheWrite, c.CacheCreation.Hour)
	partial := e.Message.Usage != nil || e.UsageMetadata != nil && !t.whole && (len(e.Candidates) == 0 || e.Candidates[0].FinishReason == "")
	if !partial && seen.Total() > 0 {
		t.exact = true
		t.report(*seen)
	}
}

// asksForTool looks for the values with which the APIs say so. The model's own text cannot
// hold them, since its quotes are escaped.
func asksForTool(data []byte) bool {
	return slices.ContainsFunc([]string{`"tool_use"`, `"tool_calls"`, `"function_call"`}, func(word string) bool {
		return bytes.Contains(data, []byte(":"+word)) || bytes.Contains(data, []byte(": "+word))
	})
}

// finish reports what is known of a reply that ended without its figures. An event holds
// a token at least.
func (t *tap) finish(estimate budget.Usage) {
	if t.exact {
		return
	}
	if t.charge.Prompt() == 0 {
		t.charge.Usage = estimate.Plus(t.charge.Usage)
	}
	t.charge.Output, t.charge.Estimated = max(t.charge.Output, t.events), true
	t.report(t.charge)
}
