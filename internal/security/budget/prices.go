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

	// A call whose prompt has more than longAbove tokens costs more.
	longAbove             int64
	longInput, longOutput float64
}

func (p Price) of(u Usage) float64 {
	return (float64(u.Input)*p.Input + float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite + float64(u.Output)*p.Output) / 1e6
}

func (p Price) ofCall(c Charge) float64 {
	if p.longAbove > 0 && c.Prompt() > p.longAbove {
		rise := p.longInput / p.Input
		p = Price{Input: p.longInput, CacheRead: p.CacheRead * rise, CacheWrite: p.CacheWrite * rise, Output: p.longOutput}
	}
	return p.of(c.Usage) + float64(c.HourCacheWrite)*max(0, 2*p.Input-p.CacheWrite)/1e6
}

// Prices holds the operator's prices by model. They go before the list prices.
type Prices map[string]Price

// Find returns a model's price. A name is also known with a provider before it and a date
// after it, but never by a mere likeness: "gpt-5-pro" costs twelve times "gpt-5".
func (ps Prices) Find(model string) (Price, bool) {
	bare := model[strings.LastIndexByte(model, '/')+1:]
	names := []string{model, bare, undated(bare)}
	for _, name := range names {
		if price, ok := ps[name]; ok {
			return price, true
		}
	}
	for _, name := range names {
		if price, ok := listPrice(name); ok {
			return price, true
		}
	}
	return Price{}, false
}

// Ceiling is [Prices.Find] for a budget, which must go on working when a vendor releases a
// model: a version that has no price yet counts as the dearest that is listed of its family,
// such as "claude-opus".
func (ps Prices) Ceiling(model string) (dearest Price, found bool) {
	if price, ok := ps.Find(model); ok {
		return price, true
	}
	for line := range strings.Lines(listPrices) {
		name, _, _ := strings.Cut(line, " ")
		if family(name) != family(model) {
			continue
		}
		if price, ok := listPrice(name); ok && price.Output > dearest.Output {
			dearest, found = price, true
		}
	}
	return dearest, found
}

// family returns a model's name without its provider and its numbers.
func family(model string) string {
	words := strings.Split(model[strings.LastIndexByte(model, '/')+1:], "-")
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return strings.Trim(word, "0123456789.") == "" }), "-")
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

func listPrice(model string) (p Price, found bool) {
	for line := range strings.Lines(listPrices) {
		if name, figures, _ := strings.Cut(line, " "); name == model {
			n, _ := fmt.Sscan(figures, &p.Input, &p.CacheRead, &p.CacheWrite, &p.Output, &p.longAbove, &p.longInput, &p.longOutput)
			return p, n >= 4
		}
	}
	return p, false
}
