package egress

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

const (
	// maxEvent is the size of the largest event, or unstreamed reply, that is read for its
	// usage. A larger one is still passed on.
	maxEvent = 32 << 20

	// bytesPerToken is for estimates.
	bytesPerToken = 4
)

// tap reads a reply's usage as the reply passes. It reports the figures before it hands on
// the event that has them, so they are counted before the client's next request arrives.
type tap struct {
	io.ReadCloser
	alive  func()
	report func(budget.Charge)

	// pending is the event that is being read: one line of a stream, or all of an unstreamed reply.
	pending    []byte
	started    bool
	unstreamed bool
	events     int64
	// searches counts the web searches that a stream has announced one by one.
	searches int64

	charge budget.Charge
	// exact is set once the API has given its final figures.
	exact bool
	// tool is set if the model asks for a tool.
	tool bool
}

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.ReadCloser.Read(p)
	t.alive()
	for line := range bytes.Lines(p[:n]) {
		t.add(line)
	}
	if err == io.EOF {
		t.endEvent()
	}
	return n, err
}

// add takes a line of the reply, or as much of one as has arrived.
func (t *tap) add(line []byte) {
	if text := bytes.TrimSpace(line); !t.started && len(text) > 0 {
		t.started = true
		t.unstreamed = text[0] == '{'
	}
	room := maxEvent - len(t.pending)
	t.pending = append(t.pending, line[:min(len(line), room)]...)
	if !t.unstreamed && line[len(line)-1] == '\n' {
		t.endEvent()
	}
}

func (t *tap) endEvent() {
	data, isData := bytes.CutPrefix(t.pending, []byte("data:"))
	t.pending = t.pending[:0]
	if !isData && !t.unstreamed {
		return
	}
	t.events++
	t.tool = t.tool || asksForTool(data)

	// Most events are pieces of text, and are not worth parsing.
	if !bytes.Contains(data, []byte(`"usage`)) && !bytes.Contains(data, []byte(`"web_search_call"`)) {
		return
	}
	var e event
	_ = json.Unmarshal(data, &e) // a field of another shape is passed over
	if e.Type == "response.output_item.done" && e.Item.isWebSearch() {
		t.searches++
		t.charge.WebSearches = max(t.charge.WebSearches, t.searches)
	}
	if e.counts() != nil {
		t.count(&e)
	}
}

func (t *tap) count(e *event) {
	own, advisors := e.counts().charges()
	own.Extras = e.extras()
	t.update(own)
	for model, advice := range advisors {
		// An advisor runs in the same region as the call, but at standard speed.
		advice.Advisor = true
		advice.Model = model
		advice.USOnly = t.charge.USOnly
		t.report(advice)
	}
	if (t.unstreamed || e.isFinal()) && t.charge.Total() > 0 {
		t.exact = true
		t.report(t.charge)
	}
}

// update takes the latest figures. Each API gives running totals, and may leave out what has not changed.
func (t *tap) update(latest budget.Charge) {
	c := &t.charge
	if latest.Prompt() >= c.Prompt() {
		c.Input, c.CacheRead, c.CacheWrite = latest.Input, latest.CacheRead, latest.CacheWrite
	}
	c.Output = max(c.Output, latest.Output)
	c.HourCacheWrite = max(c.HourCacheWrite, latest.HourCacheWrite)
	c.Speed = max(c.Speed, latest.Speed)
	c.USOnly = c.USOnly || latest.USOnly
	c.WebSearches = max(c.WebSearches, latest.WebSearches)
}

// asksForTool looks for the values with which the APIs say that the model calls a tool.
// The model's own text cannot hold them, since its quotes are escaped.
func asksForTool(data []byte) bool {
	return slices.ContainsFunc([]string{`"tool_use"`, `"tool_calls"`, `"function_call"`}, func(word string) bool {
		return bytes.Contains(data, []byte(":"+word)) || bytes.Contains(data, []byte(": "+word))
	})
}

// finish reports an estimate for a reply that has ended without its final figures.
// It counts one token of output for each event.
func (t *tap) finish(estimate budget.Usage) {
	if t.exact {
		return
	}
	if t.charge.Prompt() == 0 {
		t.charge.Usage = estimate.Plus(t.charge.Usage)
	}
	t.charge.Output = max(t.charge.Output, t.events)
	t.charge.Estimated = true
	t.report(t.charge)
}
