package budget

import (
	"context"
	"time"
)

// MaxDays is the longest time that a report covers: a century.
const MaxDays = 36500

// Figures is a [Total] as it is printed.
type Figures struct {
	Calls      int64    `json:"calls"`
	Input      int64    `json:"input_tokens"`
	CacheRead  int64    `json:"cache_read_tokens"`
	CacheWrite int64    `json:"cache_write_tokens"`
	Output     int64    `json:"output_tokens"`
	Tokens     int64    `json:"total_tokens"`
	Cost       *float64 `json:"cost_usd" doc:"Null if any call has no price."`
	Priced     float64  `json:"priced_usd"`
	Unpriced   int64    `json:"unpriced_calls"`
	Estimated  int64    `json:"estimated_calls"`
}

// Figures returns t as it is printed.
func (t Total) Figures() Figures {
	f := Figures{t.Calls, t.Input, t.CacheRead, t.CacheWrite, t.Output, t.Total(), nil, t.USD, t.Unpriced, t.Estimated}
	if t.Unpriced == 0 {
		f.Cost = &t.USD
	}
	return f
}

// Total is the reverse of [Total.Figures].
func (f Figures) Total() Total {
	return Total{Usage{f.Input, f.CacheRead, f.CacheWrite, f.Output}, f.Priced, f.Calls, f.Estimated, f.Unpriced}
}

// Report returns the charges of an execution, or if that is "", of the last days with today.
func (k *Keeper) Report(ctx context.Context, days int, execution string) ([]Line, error) {
	if execution != "" {
		return k.Lines(ctx, Scope{Execution: execution})
	}
	return k.Lines(ctx, Scope{Since: k.Day(time.Now().In(k.Zone).AddDate(0, 0, 1-days))})
}
