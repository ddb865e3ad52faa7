package budget

import (
	"math"
	"strings"
	"testing"
)

func TestEveryListPriceIsWhole(t *testing.T) {
	for line := range strings.Lines(listPrices) {
		fields := strings.Fields(line)
		if fields[0] == "#" {
			continue
		}
		p, ok := listPrice(fields[0])
		isPositive := min(p.Input, p.CacheRead, p.CacheWrite, p.Output) > 0
		hasLongPrices := len(fields) == 8 && p.longOutput > p.Output
		if !ok || !isPositive || len(fields) != 5 && !hasLongPrices {
			t.Errorf("%q gave %+v", line, p)
		}
	}
}

func TestAPriceIsFoundByNameAndNeverByLikeness(t *testing.T) {
	own := Prices{"gpt-5": {Input: 7}, "local": {}}
	for model, want := range map[string]float64{
		"gpt-5": 7, "openai/gpt-5-2025-08-07": 7, "local": 0, "claude-haiku-4-5-20251001": 1, "gpt-4o-2024-05-13": 5,
		"gpt-5-turbo": -1, "claude-haiku-4": -1, "": -1, "#": -1,
	} {
		if p, ok := own.Find(model); ok != (want >= 0) || ok && p.Input != want {
			t.Errorf("%q gave %+v, %v", model, p, ok)
		}
	}
}

func TestANewVersionCountsAsTheDearestOfItsFamily(t *testing.T) {
	for model, want := range map[string]float64{
		"gpt-6.9-astra": 50, "anthropic/claude-opus-9-20300101": 25, "gpt-9": 30, "gpt-5": 10,
		"gpt-9-zenith": 0, "7": 0, "#": 0,
	} {
		if p, ok := (Prices{}).Ceiling(model); p.Output != want || ok != (want > 0) {
			t.Errorf("%q gave %+v, %v", model, p, ok)
		}
	}
}

func TestACallIsPricedWithAllItsExtras(t *testing.T) {
	short := Usage{Input: 100_000}
	for _, c := range []struct {
		Charge
		want float64
	}{
		{Charge{Model: "gpt-5.4", Usage: Usage{Input: 100_000, CacheRead: 100_000, Output: 1000}}, 0.25 + 0.025 + 0.015},
		{Charge{Model: "gpt-5.4", Usage: Usage{Input: 100_000, CacheRead: 200_000, Output: 1000}}, 0.5 + 0.1 + 0.0225},
		{Charge{Model: "claude-haiku-4-5", Usage: Usage{CacheWrite: 2_000_000}, HourCacheWrite: 1_000_000}, 1.25 + 2},
		{Charge{Model: "claude-opus-4-6-20260205", Usage: short, Extras: Extras{Speed: Fast}}, 3},
		{Charge{Model: "claude-opus-5-6", Usage: short, Extras: Extras{Speed: Fast, USOnly: true, WebSearches: 100}}, 0.88 + 1},
		{Charge{Model: "gpt-6.3-astra", Usage: short, Extras: Extras{Speed: Fast}}, 1.6},
		{Charge{Model: "gpt-6.2-sol", Usage: short, Extras: Extras{Speed: Ultrafast}}, 0.6},
		{Charge{Model: "gemini-2.5-flash", Extras: Extras{WebSearches: 3}}, 0.035},
		{Charge{Model: "gemini-3.5-flash", Extras: Extras{WebSearches: 3}}, 0.042},
	} {
		price, _ := Prices{}.Find(c.Model)
		if got := price.ofCall(c.Charge); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%+v costs %v, want %v", c.Charge, got, c.want)
		}
	}
}
