package budget

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"
)

//go:embed prices.txt
var listPrices string

// Price is in dollars for a million tokens.
type Price struct {
	Input, CacheRead, CacheWrite, Output float64

	// A call whose prompt has more than longAbove tokens pays longInput and longOutput instead.
	longAbove             int64
	longInput, longOutput float64
}

func (p Price) ofTokens(u Usage) float64 {
	prompt := float64(u.Input)*p.Input + float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite
	return (prompt + float64(u.Output)*p.Output) / 1e6
}

func (p Price) ofLine(l Line) float64 { return p.ofTokens(l.Weighted) + l.Fees }

func (p Price) ofCall(c Charge) float64 {
	if p.longAbove > 0 && c.Prompt() > p.longAbove {
		p = p.forLongPrompt()
	}
	// Writing to the one-hour cache costs twice the price of input, in place of the usual price for a write.
	hourCacheSurcharge := float64(c.HourCacheWrite) * max(0, 2*p.Input-p.CacheWrite) / 1e6
	return (p.ofTokens(c.Usage)+hourCacheSurcharge)*c.Premium() + c.Fees()
}

func (p Price) forLongPrompt() Price {
	rise := p.longInput / p.Input
	return Price{Input: p.longInput, CacheRead: p.CacheRead * rise, CacheWrite: p.CacheWrite * rise, Output: p.longOutput}
}

// Prices holds the operator's prices by model. They take precedence over the list prices.
type Prices map[string]Price

// Find returns a model's price. A name also matches with a provider before it or a date after it.
// A name that is merely similar never matches: "gpt-5-pro" costs twelve times as much as "gpt-5".
func (ps Prices) Find(model string) (Price, bool) {
	bare := withoutProvider(model)
	names := []string{model, bare, undated(bare)}
	for _, name := range names {
		if price, found := ps[name]; found {
			return price, true
		}
	}
	for _, name := range names {
		if price, found := listPrice(name); found {
			return price, true
		}
	}
	return Price{}, false
}

// Ceiling is [Prices.Find] for a budget, which must go on working when a vendor releases a model.
// A version that has no price yet counts as the dearest listed model of its family, such as "claude-opus".
func (ps Prices) Ceiling(model string) (Price, bool) {
	if price, found := ps.Find(model); found {
		return price, true
	}
	var dearest Price
	for line := range strings.Lines(listPrices) {
		name, _, _ := strings.Cut(line, " ")
		if family(name) != family(model) {
			continue
		}
		if price, found := listPrice(name); found && price.Output > dearest.Output {
			dearest = price
		}
	}
	return dearest, dearest.Output > 0
}

func withoutProvider(model string) string { return model[strings.LastIndexByte(model, '/')+1:] }

// family returns a model's name without its provider and its numbers.
func family(model string) string {
	isNumber := func(word string) bool { return strings.Trim(word, "0123456789.") == "" }
	words := strings.Split(withoutProvider(model), "-")
	return strings.Join(slices.DeleteFunc(words, isNumber), "-")
}

func undated(model string) string {
	for _, layout := range []string{"-20060102", "-2006-01-02"} {
		cut := max(0, len(model)-len(layout))
		if _, err := time.Parse(layout, model[cut:]); err == nil {
			return model[:cut]
		}
	}
	return model
}

func listPrice(model string) (Price, bool) {
	for line := range strings.Lines(listPrices) {
		name, figures, _ := strings.Cut(line, " ")
		if name != model {
			continue
		}
		// Most lines end after the first four figures.
		var p Price
		count, _ := fmt.Sscan(figures, &p.Input, &p.CacheRead, &p.CacheWrite, &p.Output, &p.longAbove, &p.longInput, &p.longOutput)
		return p, count >= 4
	}
	return Price{}, false
}
