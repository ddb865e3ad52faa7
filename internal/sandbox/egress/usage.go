package egress

import (
	"cmp"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// event is one event of a streamed reply, or a whole reply. It has the fields of Anthropic's API,
// of OpenAI's two and of Google's, whose names do not clash.
type event struct {
	reply
	Type string

	// Message is in the first event of Anthropic's stream.
	Message struct{ Usage *counts }

	// Response and Item are in OpenAI's stream.
	Response reply
	Item     outputItem

	// UsageMetadata and Candidates are Google's.
	UsageMetadata *counts
	Candidates    []struct {
		FinishReason      string
		GroundingMetadata struct{ WebSearchQueries []string }
	}
}

// reply is what a whole reply has at its top, and OpenAI's stream has under "response".
type reply struct {
	Usage       *counts
	ServiceTier string `json:"service_tier"`
	Output      []outputItem
}

// outputItem is one thing that an OpenAI model has done.
type outputItem struct {
	Type   string
	Action struct{ Type string }
}

// isWebSearch is false for opening or reading a page, which costs only its tokens.
func (i outputItem) isWebSearch() bool {
	return i.Type == "web_search_call" && (i.Action.Type == "" || i.Action.Type == "search")
}

// counts returns the event's usage, or nil.
func (e *event) counts() *counts {
	return cmp.Or(e.Usage, e.UsageMetadata, e.Message.Usage, e.Response.Usage)
}

// isFinal reports whether the usage in a streamed event is the call's last.
func (e *event) isFinal() bool {
	if e.UsageMetadata != nil {
		return len(e.Candidates) > 0 && e.Candidates[0].FinishReason != ""
	}
	return e.Message.Usage == nil
}

// extras returns what the event says is billed on top of the tokens. The event must have counts.
func (e *event) extras() budget.Extras {
	c := e.counts()
	extras := budget.Extras{USOnly: c.InferenceGeo == "us", WebSearches: c.ServerToolUse.WebSearches}
	switch cmp.Or(c.Speed, e.ServiceTier, e.Response.ServiceTier) {
	case "fast", "priority":
		extras.Speed = budget.Fast
	case "ultrafast":
		extras.Speed = budget.Ultrafast
	}
	for _, item := range append(e.Output, e.Response.Output...) {
		if item.isWebSearch() {
			extras.WebSearches++
		}
	}
	for _, candidate := range e.Candidates {
		extras.WebSearches += int64(len(candidate.GroundingMetadata.WebSearchQueries))
	}
	return extras
}

// counts is the usage in a reply of any of the APIs.
type counts struct {
	// Anthropic's API has these. OpenAI's Responses API shares the first two.
	Input         int64 `json:"input_tokens"`
	Output        int64 `json:"output_tokens"`
	CacheRead     int64 `json:"cache_read_input_tokens"`
	CacheWrite    int64 `json:"cache_creation_input_tokens"`
	CacheCreation struct {
		Hour int64 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	Speed         string
	InferenceGeo  string `json:"inference_geo"`
	ServerToolUse struct {
		WebSearches int64 `json:"web_search_requests"`
	} `json:"server_tool_use"`
	Iterations []iteration

	// These are OpenAI's.
	Prompt        int64       `json:"prompt_tokens"`
	Completion    int64       `json:"completion_tokens"`
	InputDetails  cachedShare `json:"input_tokens_details"`
	PromptDetails cachedShare `json:"prompt_tokens_details"`

	// These are Google's.
	PromptTokenCount, ToolUsePromptTokenCount, CachedContentTokenCount int64
	CandidatesTokenCount, ThoughtsTokenCount                           int64
}

// cachedShare counts the prompt's tokens that were cached. Anthropic's cache counts come on top of its input instead.
type cachedShare struct {
	Read  int64 `json:"cached_tokens"`
	Write int64 `json:"cache_write_tokens"`
}

// iteration is one of the times that Anthropic ran a model within a call: to answer, to compact the
// conversation, or to ask an advisor. Each is billed, but the call's own counts leave some of them out.
type iteration struct {
	counts
	Type, Model string
}

const advisorIteration = "advisor_message"

// charge returns the tokens, without those of any iterations. No count is negative.
func (c *counts) charge() budget.Charge {
	read := c.InputDetails.Read + c.PromptDetails.Read + c.CachedContentTokenCount
	written := c.InputDetails.Write + c.PromptDetails.Write
	input := cmp.Or(c.Input, c.Prompt, c.PromptTokenCount+c.ToolUsePromptTokenCount)
	usage := budget.Usage{
		Input:      max(0, input-read-written),
		CacheRead:  max(0, cmp.Or(read, c.CacheRead)),
		CacheWrite: max(0, cmp.Or(written, c.CacheWrite)),
		Output:     max(0, cmp.Or(c.Output, c.Completion, c.CandidatesTokenCount+c.ThoughtsTokenCount)),
	}
	return budget.Charge{Usage: usage, HourCacheWrite: max(0, c.CacheCreation.Hour)}
}

// charges returns the tokens of the model that was called, and those of each advisor by its model's name.
func (c *counts) charges() (own budget.Charge, advisors map[string]budget.Charge) {
	advisors = map[string]budget.Charge{}
	for _, it := range c.Iterations {
		if it.Type == advisorIteration {
			advisors[it.Model] = addTokens(advisors[it.Model], it.charge())
		} else {
			own = addTokens(own, it.charge())
		}
	}
	if overall := c.charge(); overall.Total() >= own.Total() {
		own = overall
	}
	return own, advisors
}

func addTokens(sum, more budget.Charge) budget.Charge {
	sum.Usage = sum.Plus(more.Usage)
	sum.HourCacheWrite += more.HourCacheWrite
	return sum
}
