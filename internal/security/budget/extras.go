package budget

import "strings"

// The rates in this file have the same sources as prices.txt.

// Extras is what a vendor bills on top of a model's ordinary price. Each is read from the API's reply.
type Extras struct {
	Speed Speed
	// USOnly is set if Anthropic kept the inference within the United States.
	USOnly bool
	// WebSearches counts the searches that the vendor ran for the model.
	WebSearches int64
}

// Speed is how fast the vendor served a call.
type Speed int

// The speeds. Anthropic's fast mode and OpenAI's priority tier are both Fast.
const (
	Standard Speed = iota
	Fast
	Ultrafast
)

// Premium returns the factor by which a charge's extras multiply the price of its tokens.
func (c Charge) Premium() float64 {
	const usOnlyPremium = 1.1
	premium := speedPremium(c.Speed, undated(withoutProvider(c.Model)))
	if c.USOnly {
		premium *= usOnlyPremium
	}
	return premium
}

func speedPremium(speed Speed, model string) float64 {
	switch speed {
	case Fast:
		return fastPremium(model)
	case Ultrafast:
		if model == "gpt-6.2-astra" || model == "gpt-6.2-sol" {
			return 3
		}
		return 6
	default:
		return 1
	}
}

func fastPremium(model string) float64 {
	switch model {
	case "claude-opus-4-6", "claude-opus-4-7":
		return 6
	case "gpt-5.5":
		return 2.5
	default:
		return 2
	}
}

// Fees returns the dollars that a charge's web searches cost. No premium applies to them.
func (c Charge) Fees() float64 {
	model := withoutProvider(c.Model)
	switch {
	case strings.HasPrefix(model, "gemini-2"): // billed once for a call, however often it searches
		return 0.035 * float64(min(c.WebSearches, 1))
	case strings.HasPrefix(model, "gemini-"):
		return 0.014 * float64(c.WebSearches)
	default:
		return 0.01 * float64(c.WebSearches)
	}
}
