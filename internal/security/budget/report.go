package budget

import (
	"context"
	"fmt"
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
	f := Figures{
		Calls: t.Calls, Unpriced: t.Unpriced, Estimated: t.Estimated,
		Input: t.Input, CacheRead: t.CacheRead, CacheWrite: t.CacheWrite, Output: t.Output, Tokens: t.Total(),
		Priced: t.USD,
	}
	if t.Unpriced == 0 {
		f.Cost = &t.USD
	}
	return f
}

// Total is the reverse of [Total.Figures].
func (f Figures) Total() Total {
	usage := Usage{Input: f.Input, CacheRead: f.CacheRead, CacheWrite: f.CacheWrite, Output: f.Output}
	return Total{Usage: usage, USD: f.Priced, Calls: f.Calls, Estimated: f.Estimated, Unpriced: f.Unpriced}
}

// Report returns the charges of an execution. If that is "", it returns those of the last days, today included.
func (k *Keeper) Report(ctx context.Context, days int, execution string) ([]Line, error) {
	if execution != "" {
		return k.Lines(ctx, Scope{Execution: execution})
	}
	firstDay := time.Now().In(k.Zone).AddDate(0, 0, 1-days)
	return k.Lines(ctx, Scope{Since: k.Day(firstDay)})
}

// Dollars writes an amount for people: to the cent, unless that would round it to nothing.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", max(usd, 0.0001))
	}
	return fmt.Sprintf("$%.2f", usd)
}
